add_subdirectory(gpfdist)
add_subdirectory(mysql2pgsql)
binlogsync_module(cli served_tables loader miner program)

add_executable(binlogsync main.cc)
target_link_libraries(binlogsync PRIVATE cli)
