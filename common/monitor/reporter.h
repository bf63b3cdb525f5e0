#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "common/config/config.h"
#include "common/monitor/heartbeats.h"
#include "common/monitor/http_server.h"
#include "common/service/metrics.h"

namespace binlogsync::monitor {

inline constexpr std::chrono::milliseconds kBeatInterval{1000};

// Calls `work` again a second after each Error, until it returns or the stop. It logs only at debug level, since the
// work loop meets and reports the same outages.
void KeepTryingQuietly(const std::stop_token& stop, const std::function<void()>& work);

// What a daemon has to tell. Called from several threads at once.
class Subject {
 public:
  virtual ~Subject() = default;

  virtual Heartbeat Assess() = 0;
  virtual void Learn(const StagingView& /*staging*/) {}
  virtual void AddGauges(const Heartbeat& own, std::vector<metrics::Gauge>& gauges) = 0;
  virtual Pages MorePages() { return {}; }
  // Once a second, whichever server is away.
  virtual void Tick(const Heartbeat& /*own*/) {}
};

// Tells how a stage is doing while it lives: by heartbeats, over HTTP, and in the service's status line.
class Reporter {
 public:
  Reporter(const Config& config, std::string staging_connection, vitals::Stage stage, Subject& subject);

 private:
  void Exchange(const std::stop_token& stop);
  void KeepTicking(const std::stop_token& stop);
  [[nodiscard]] Reply Metrics() const;
  [[nodiscard]] Reply Health() const;

  const Config& config_;
  std::string staging_connection_;
  vitals::Stage stage_;
  Subject& subject_;
  bool has_inherited_ = false;
  std::optional<HttpServer> server_;
  std::jthread ticker_;
  std::jthread exchanger_;
};

// The gauges that both stages have, with the label `stage`.
inline constexpr metrics::Metric kStageLag{"binlogsync_stage_lag_seconds", "The stage's share of the replication lag"};
inline constexpr metrics::Metric kUntilPurge{"binlogsync_binlog_retention_left_seconds",
                                             "Time until the source may purge binlog that the stage still needs"};

// Adds kUntilPurge, if it is known.
void AddPurgeGauge(vitals::Stage stage, const Heartbeat& miner, const StageReport& own,
                   std::vector<metrics::Gauge>& gauges);

inline double InSeconds(std::int64_t milliseconds) { return static_cast<double>(milliseconds) / 1000; }

}  // namespace binlogsync::monitor
