add_subdirectory(gpfdist)
binlogsync_module(snapshot gpfdist target mysql_source schema text)
