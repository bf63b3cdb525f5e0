binlogsync_module(snapshot target mysql_source schema text)
