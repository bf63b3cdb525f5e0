binlogsync_module(target_postgres target postgres monitor ZLIB::ZLIB)
