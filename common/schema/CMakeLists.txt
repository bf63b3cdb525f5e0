binlogsync_module(schema model text)
