binlogsync_module(service model spdlog::spdlog Threads::Threads)
