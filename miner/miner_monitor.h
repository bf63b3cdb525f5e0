#pragma once

#include <mutex>

#include "common/monitor/findings.h"
#include "common/monitor/lag_clock.h"
#include "common/monitor/reporter.h"

namespace binlogsync {

// Runs beside a miner that is a daemon: it checks the source and staging once, looks at the binlog's end each second
// over a connection of its own, and reports.
class MinerMonitor final : monitor::Subject {
 public:
  MinerMonitor(const Config& config, const std::string& staging_connection);

 private:
  monitor::Heartbeat Assess() override;
  void AddGauges(const monitor::Heartbeat& own, std::vector<metrics::Gauge>& gauges) override;
  void WatchSource(mysql::Connection& source, const std::stop_token& stop);

  bool has_host_list_;
  std::mutex mutex_;
  std::string host_;  // Empty unless the one sighted is the one that is read.
  std::optional<monitor::SourceSighting> sighting_;
  monitor::Clock::time_point sighted_at_ = monitor::Clock::now();
  std::optional<std::int64_t> backlog_bytes_;

  monitor::Reporter reporter_;
  std::jthread watcher_;
  std::jthread checker_;
};

}  // namespace binlogsync
