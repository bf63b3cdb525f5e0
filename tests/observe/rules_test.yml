# For `promtool test rules`. Each alert is silent for the pipeline `well`, and before its time.
rule_files: [../../config/prometheus-rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="binlogsync", instance="a:9761"}', values: 0x400}
      - {series: 'up{job="binlogsync", instance="b:9761"}', values: 1x400}
      - {series: 'binlogsync_state{pipeline="ill", stage="loader", state="stopped"}', values: 1x400}
      - {series: 'binlogsync_current_error{pipeline="ill", stage="loader", code="target_refused"}', values: 1x400}
      - {series: 'binlogsync_state{pipeline="ill", stage="miner", state="stopped"}', values: 0x400}
      - {series: 'binlogsync_state{pipeline="ill", stage="miner", state="retrying"}', values: 1x400}
      - {series: 'binlogsync_current_error{pipeline="ill", stage="miner", code="source_unavailable"}', values: 1x400}
      - {series: 'binlogsync_state{pipeline="well", stage="miner", state="stuck"}', values: 0x400}
      - {series: 'binlogsync_state{pipeline="well", stage="miner", state="idle"}', values: 1x400}
      - {series: 'binlogsync_replication_lag_seconds{pipeline="ill"}', values: 0+60x400}
      - {series: 'binlogsync_replication_lag_seconds{pipeline="well"}', values: 0x400}
      - {series: 'binlogsync_binlog_retention_left_seconds{pipeline="ill", stage="loader"}', values: 3600-60x60}
      - {series: 'binlogsync_binlog_retention_left_seconds{pipeline="well", stage="loader"}', values: 3600x400}
      - {series: 'binlogsync_staging_bytes{pipeline="ill"}', values: 90x400}
      - {series: 'binlogsync_staging_max_bytes{pipeline="ill"}', values: 100x400}
      - {series: 'binlogsync_staging_bytes{pipeline="well"}', values: 30x400}
      - {series: 'binlogsync_staging_max_bytes{pipeline="well"}', values: 100x400}
      - {series: 'binlogsync_tables{pipeline="ill", state="copying"}', values: 2x400}
      - {series: 'binlogsync_tables{pipeline="well", state="streaming"}', values: 9x400}
      - {series: 'binlogsync_unrepaired_drift_rows{pipeline="ill"}', values: 0 3x9 0x9}
      - {series: 'binlogsync_unrepaired_drift_rows{pipeline="well"}', values: 0x400}
      - {series: 'binlogsync_set_aside_rows{pipeline="ill", table="shop.t"}', values: 2x5 stale}
      - {series: 'binlogsync_altered_values_total{pipeline="ill", table="shop.t"}', values: 1x99 2x99}
    alert_rule_test:
      - {alertname: BinlogsyncDown, eval_time: 1m}
      - alertname: BinlogsyncDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: binlogsync, instance: 'a:9761'}
            exp_annotations: {summary: 'The daemon at a:9761 does not answer'}
      - alertname: BinlogsyncStopped
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: ill, stage: loader, code: target_refused}
            exp_annotations: {summary: The loader of ill is stopped on target_refused}
      - {alertname: BinlogsyncStuck, eval_time: 4m}
      - alertname: BinlogsyncStuck
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: ill, stage: miner}
            exp_annotations: {summary: The miner of ill is not moving}
      - {alertname: BinlogsyncLagHigh, eval_time: 9m}
      - alertname: BinlogsyncLagHigh
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: ill}
            exp_annotations: {summary: ill is 12m 0s behind}
      - {alertname: BinlogsyncPurgeNear, eval_time: 29m}
      - alertname: BinlogsyncPurgeNear
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: ill}
            exp_annotations: {summary: The source may purge binlog that ill needs in 25m 0s}
      - alertname: BinlogsyncStagingFull
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: ill}
            exp_annotations: {summary: The staging of ill is 90% full}
      - {alertname: BinlogsyncCopyLong, eval_time: 5h}
      - alertname: BinlogsyncCopyLong
        eval_time: 6h1m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: ill}
            exp_annotations: {summary: 2 tables of ill are not streaming}
      - alertname: BinlogsyncDrift
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: ill}
            exp_annotations: {summary: 3 rows that ill had to change were missing in the target}
      - {alertname: BinlogsyncDrift, eval_time: 15m}
      - alertname: BinlogsyncRowsSetAside
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: ill, table: shop.t}
            exp_annotations: {summary: The target lacks rows of shop.t that it rejected (2)}
      - {alertname: BinlogsyncRowsSetAside, eval_time: 15m}
      - alertname: BinlogsyncValuesAltered
        eval_time: 1m
        exp_alerts: &altered
          - exp_labels: {severity: info, pipeline: ill, table: shop.t}
            exp_annotations: {summary: The target cannot hold some values of shop.t}
      - {alertname: BinlogsyncValuesAltered, eval_time: 90m}
      - {alertname: BinlogsyncValuesAltered, eval_time: 110m, exp_alerts: *altered}
