binlogsync_module(target_files target mysql Boost::json ICU::i18n ZLIB::ZLIB BZip2::BZip2 SQLite::SQLite3)
