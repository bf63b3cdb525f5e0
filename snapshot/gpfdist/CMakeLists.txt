binlogsync_module(gpfdist target target_postgres config service)
