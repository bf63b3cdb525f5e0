binlogsync_module(postgres model service PkgConfig::libpq)
