binlogsync_module(config model service postgres text yaml-cpp Boost::url ICU::uc PkgConfig::xxhash)
