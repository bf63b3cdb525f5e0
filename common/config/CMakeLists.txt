binlogsync_module(config model service postgres text yaml-cpp Boost::url PkgConfig::xxhash)
