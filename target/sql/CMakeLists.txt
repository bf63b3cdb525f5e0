binlogsync_module(target_sql target config Boost::json PkgConfig::xxhash ZLIB::ZLIB)
