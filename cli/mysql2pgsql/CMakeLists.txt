binlogsync_module(table_migration snapshot target_postgres config service)

add_executable(mysql2pgsql main.cc)
target_link_libraries(mysql2pgsql PRIVATE table_migration program)
