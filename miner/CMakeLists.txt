add_subdirectory(binlog)
binlogsync_module(miner binlog monitor mysql_source service staging)

add_executable(binlog_miner main.cc)
target_link_libraries(binlog_miner PRIVATE miner program)
