binlogsync_module(service model spdlog::spdlog Threads::Threads)
target_link_libraries(service PRIVATE PkgConfig::prometheus PkgConfig::systemd)
