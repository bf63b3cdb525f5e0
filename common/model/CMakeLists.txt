binlogsync_module(model fmt::fmt Boost::json ICU::uc)
