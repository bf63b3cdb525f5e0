binlogsync_module(binlog model schema staging)
target_link_libraries(binlog PRIVATE ZLIB::ZLIB PkgConfig::zstd)
