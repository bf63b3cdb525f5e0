add_subdirectory(batch)
binlogsync_module(loader batch snapshot target staging schema config service)

add_executable(binlog_loader main.cc)
target_link_libraries(binlog_loader PRIVATE loader program)
