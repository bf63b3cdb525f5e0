# Alerts for binlogsync; docs/runbook.md has an entry for each. They expect the scrape job to be named binlogsync.
groups:
  - name: binlogsync
    rules:
      - alert: BinlogsyncDown
        expr: up{job="binlogsync"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The daemon at {{ $labels.instance }} does not answer
      - alert: BinlogsyncStopped
        expr: binlogsync_current_error and on (instance, pipeline, stage) binlogsync_state{state="stopped"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} of {{ $labels.pipeline }} is stopped on {{ $labels.code }}
      - alert: BinlogsyncStuck
        expr: sum by (pipeline, stage) (binlogsync_state{state=~"stuck|retrying"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} of {{ $labels.pipeline }} is not moving
      - alert: BinlogsyncLagHigh
        expr: max by (pipeline) (binlogsync_replication_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind'
      # Less time is left than has been lost, whatever the source's retention is.
      - alert: BinlogsyncPurgeNear
        expr: >-
          min by (pipeline) (binlogsync_binlog_retention_left_seconds)
          <= max by (pipeline) (binlogsync_replication_lag_seconds or binlogsync_stage_lag_seconds)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The source may purge binlog that {{ $labels.pipeline }} needs in {{ $value | humanizeDuration }}
      - alert: BinlogsyncStagingFull
        expr: max by (pipeline) (binlogsync_staging_bytes / binlogsync_staging_max_bytes) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The staging of {{ $labels.pipeline }} is {{ $value | humanizePercentage }} full
      - alert: BinlogsyncCopyLong
        expr: sum by (pipeline) (binlogsync_tables{state!="streaming"}) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} tables of {{ $labels.pipeline }} are not streaming'
      - alert: BinlogsyncDrift
        expr: max by (pipeline) (binlogsync_unrepaired_drift_rows) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} rows that {{ $labels.pipeline }} had to change were missing in the target'
      - alert: BinlogsyncRowsSetAside
        expr: max by (pipeline, table) (binlogsync_set_aside_rows) > 0
        labels: {severity: warning}
        annotations:
          summary: The target lacks rows of {{ $labels.table }} that it rejected ({{ $value }})
      # The second half catches a table's first such value, with which its counter appears.
      - alert: BinlogsyncValuesAltered
        expr: >-
          sum by (pipeline, table) (increase(binlogsync_altered_values_total[1h]) > 0
          or (binlogsync_altered_values_total unless binlogsync_altered_values_total offset 1h))
        labels: {severity: info}
        annotations:
          summary: The target cannot hold some values of {{ $labels.table }}
