binlogsync_module(target model service text)
add_subdirectory(files)
add_subdirectory(odbc)
add_subdirectory(postgres)
add_subdirectory(sql)
add_subdirectory(mysql)
# target.cc picks the kind, so the two link each other.
target_link_libraries(target PRIVATE target_files target_postgres target_mysql target_odbc)
