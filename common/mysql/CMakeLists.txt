binlogsync_module(mysql_source model)
target_link_libraries(mysql_source PRIVATE PkgConfig::mysqlclient)
