binlogsync_module(served_tables snapshot gpfdist config)
