binlogsync_module(batch model)
