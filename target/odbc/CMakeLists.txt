binlogsync_module(target_odbc target_sql monitor PkgConfig::odbc)
