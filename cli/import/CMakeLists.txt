binlogsync_module(datax jobs Boost::json Boost::url)
