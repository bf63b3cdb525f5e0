binlogsync_module(mysql_source model service)
target_link_libraries(mysql_source PRIVATE PkgConfig::mysqlclient OpenSSL::SSL)
