# Moves every table of a database into Dameng DM8, with its indexes. Tables need no key. A table that fails does not
# stop the others, and up to 100 rows of each may be rejected.
#
#   binlogsync copy database-to-dameng.yaml --set source_url=... --set target_url=... --report report.json

parameters:
  source_url: mysql://reader@db1.example.com:3306/test
  target_url: odbc:DSN=dm8
  dialect: dm8

source:
  url: ${source_url}

target:
  url: ${target_url}
  dialect: ${dialect}
  indexes: true
  types:
    mediumint: bigint

copy:
  workers: 4
  defaults:
    mode: truncate
    batch_rows: 100000
    error_limit: 100
