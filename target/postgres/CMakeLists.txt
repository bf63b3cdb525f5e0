binlogsync_module(target_postgres target postgres ZLIB::ZLIB)
