add_subdirectory(gpfdist)
add_subdirectory(import)
add_subdirectory(jobs)
add_subdirectory(mysql2pgsql)
add_subdirectory(verify)
binlogsync_module(cli datax jobs verify served_tables loader miner program)

add_executable(binlogsync main.cc)
target_link_libraries(binlogsync PRIVATE cli)
