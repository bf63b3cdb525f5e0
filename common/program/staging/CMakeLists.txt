add_executable(binlog_staging main.cc)
target_link_libraries(binlog_staging PRIVATE program PkgConfig::systemd)
