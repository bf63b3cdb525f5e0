#pragma once

#include <deque>
#include <mutex>

#include "common/monitor/findings.h"
#include "common/monitor/lag_clock.h"
#include "common/monitor/reporter.h"

namespace binlogsync::loader {

// Runs beside a loader that is a daemon: it checks the tables and the target once, and reports on the whole pipeline.
// It sees the source only through the miner's heartbeat, so the lag grows unless every part is alive.
class LoaderMonitor final : monitor::Subject {
 public:
  LoaderMonitor(const Config& config, const std::string& staging_connection);

 private:
  monitor::Heartbeat Assess() override;
  void Learn(const monitor::StagingView& staging) override;
  void AddGauges(const monitor::Heartbeat& own, std::vector<metrics::Gauge>& gauges) override;
  monitor::Pages MorePages() override;
  void Tick(const monitor::Heartbeat& own) override;

  // As last seen, with the miner's heartbeat aged since.
  std::optional<monitor::StagingView> Staging();
  monitor::PageReport PageReport();

  std::string pipeline_;
  std::uint64_t staging_cap_;

  std::mutex mutex_;
  std::optional<monitor::StagingView> staging_;
  monitor::Clock::time_point viewed_at_;
  std::deque<monitor::HistoryPoint> history_;
  monitor::HistoryPoint totals_;

  monitor::Reporter reporter_;
  std::jthread checker_;
};

}  // namespace binlogsync::loader
