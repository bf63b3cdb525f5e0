binlogsync_module(target_files target monitor mysql_source Boost::json ICU::i18n ZLIB::ZLIB BZip2::BZip2 SQLite::SQLite3)
