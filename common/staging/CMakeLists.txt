binlogsync_module(staging model postgres service)
target_link_libraries(staging PRIVATE PkgConfig::lz4 PkgConfig::xxhash)
