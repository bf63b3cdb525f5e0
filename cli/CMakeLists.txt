binlogsync_module(cli loader miner program)

add_executable(binlogsync main.cc)
target_link_libraries(binlogsync PRIVATE cli)
