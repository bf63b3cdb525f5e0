binlogsync_module(verify loader PkgConfig::xxhash)
