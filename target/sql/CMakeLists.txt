binlogsync_module(target_sql target config mysql_source Boost::json PkgConfig::xxhash ZLIB::ZLIB)
