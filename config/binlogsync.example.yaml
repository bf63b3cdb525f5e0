# Only the two URLs are needed. docs/configuration.md describes every key.
# Percent-encode a password in a URL (@ is %40), or keep it in a file of its own and name that as password_file.
# The commented lines show a key's default, or an example where they say so.

# name: default
# log_level: info

source:
  url: mysql://cdc:PASSWORD@127.0.0.1:3306/shop
  # databases: [crm, "shop_*"]        # Example: more databases.
  # exclude: ["*_old", crm.sessions]  # Example.

target:
  url: postgresql://etl@127.0.0.1:5432/warehouse
  # lowercase: false
  # indexes: false
  # zero_dates: -infinity
  # existing: refuse
  # on_drop: drop
  # batch_size: 16MB
  # types: {json: text}               # Example.

# staging:
#   url: postgresql://cdc@127.0.0.1:5432/staging  # Example. Without it, binlogsync runs a private PostgreSQL.
#   max_size: 10GB

# snapshot:
#   workers: 4

# databases:                          # Example.
#   crm: {target_schema: sales, actual_charset: gbk}

# tables:                             # Example.
#   shop.users:
#     target_name: customers
#     exclude_columns: [password_hash]
#     columns:
#       is_active: {type: integer}
