# Moves the tables of a Kettle table list from a latin1 MySQL, whose columns really hold Chinese text, into YashanDB.
# Each run replaces the target tables' rows, so a failed one can simply be run again.
#
#   binlogsync copy latin1-to-yashandb.yaml --set source_url=... --set target_url=...

parameters:
  source_url: mysql://reader@db1.example.com:3306/test
  target_url: odbc:DSN=yashandb
  dialect: yashandb

source:
  url: ${source_url}

target:
  url: ${target_url}
  dialect: ${dialect}

databases:
  test:
    actual_charset: utf8   # What the application wrote into the latin1 columns; often gbk.

copy:
  table_list: tablelist.csv
  defaults:
    mode: truncate
