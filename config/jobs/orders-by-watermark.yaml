# Keeps ods.order_detail and others up to date by their updated_at, with no binlog. A control table switches tables on
# and off, each table's start and end go into a log table, and a failed table is tried once more.
#
#   CREATE TABLE etl.control_table (task_name VARCHAR(255), run_flag INT, updated_at DATETIME);
#   CREATE TABLE etl.task_log (id INT PRIMARY KEY AUTO_INCREMENT, task_name VARCHAR(50), status VARCHAR(50),
#                              log_time DATETIME);
#
#   binlogsync copy orders-by-watermark.yaml --set source_url=... --set target_url=...

parameters:
  source_url: mysql://reader@db1.example.com:3306/test
  target_url: mysql://etl@warehouse.example.com:3306/ods
  wait: 15s

source:
  url: ${source_url}

target:
  url: ${target_url}

copy:
  control_query: SELECT task_name FROM etl.control_table WHERE run_flag = 1
  retries: 1
  retry_wait: ${wait}
  defaults:
    incremental: {column: updated_at, overlap: 10min}
    before: INSERT INTO etl.task_log (task_name, status, log_time) VALUES ('@table', 'START', NOW())
    after:
      - INSERT INTO etl.task_log (task_name, status, log_time) VALUES ('@table', 'SUCCESS', NOW())
      - UPDATE etl.control_table SET updated_at = NOW() WHERE task_name = '@table'
    on_failure: INSERT INTO etl.task_log (task_name, status, log_time) VALUES ('@table', 'FAIL', NOW())
  tables:
    # The source's tables have no keys, so each names what identifies a row.
    order_detail: {key: id}
    customer: {key: user_id}
    product: {key: id}
