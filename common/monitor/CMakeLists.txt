binlogsync_module(monitor config mysql_source service staging Boost::json)
