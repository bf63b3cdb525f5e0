binlogsync_module(jobs snapshot config service PkgConfig::xxhash)
