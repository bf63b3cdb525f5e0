#include "miner/miner_monitor.h"

#include "common/config/mapping.h"
#include "common/monitor/server_checks.h"
#include "common/monitor/tracker.h"
#include "common/mysql/history.h"
#include "common/mysql/source.h"
#include "common/service/retry.h"

namespace binlogsync {
namespace {

constexpr metrics::Metric kBacklogBytes{"binlogsync_backlog_bytes", "Binlog that the miner has not staged yet"};

constexpr unsigned kSightingsPerRetentionRead = 30;
constexpr unsigned kSightingsOfAnotherServer = 3;
constexpr std::int64_t kSourceSilentAfterMs = 10'000;

monitor::Tracker& MinerTracker() { return monitor::Tracker::Of(vitals::Stage::kMiner); }

std::optional<std::int64_t> BytesBetween(mysql::Connection& source, const std::optional<Position>& staged,
                                         const Position& end) {
  if (staged && staged->Includes(end)) return 0;
  if (!staged || staged->server != end.server) return std::nullopt;
  std::uint64_t through_end = end.offset;
  if (staged->file != end.file) {
    for (const Position& file : mysql::ListBinlogFiles(source)) {
      const std::uint64_t number = BinlogFileNumber(file.file);
      if (number >= BinlogFileNumber(staged->file) && number < BinlogFileNumber(end.file)) through_end += file.offset;
    }
  }
  return through_end - std::min(through_end, staged->offset);
}

}  // namespace

MinerMonitor::MinerMonitor(const Config& config, const std::string& staging_connection)
    : has_host_list_(!config.source.address.more_hosts.empty()),
      reporter_(config, staging_connection, vitals::Stage::kMiner, *this),
      watcher_([this, &config](const std::stop_token& stop) {
        monitor::KeepTryingQuietly(stop, [&] {
          while (!stop.stop_requested()) {
            monitor::WithSource(
                config.source.address, stop, [&](mysql::Connection& source) { WatchSource(source, stop); },
                MinerTracker().Assess().position.value_or(Position()));
          }
        });
      }),
      checker_(monitor::CheckInBackground([&config](monitor::Findings& findings, const std::stop_token& stop) {
        monitor::WithSource(config.source.address, stop,
                            [&](mysql::Connection& source) { monitor::CheckSource(source, config, findings); });
        if (config.staging.connection.empty()) return;
        monitor::WithPostgres(config.staging.connection, postgres::Role::kStaging, stop,
                              [&](postgres::Connection& staging) {
                                monitor::CheckPostgres(staging, "staging", {std::string(kBookkeepingSchema)}, findings);
                              });
      })) {}

void MinerMonitor::WatchSource(mysql::Connection& source, const std::stop_token& stop) {
  monitor::SourceSighting sighting;
  unsigned count = 0;
  unsigned elsewhere = 0;
  do {
    if (count++ % kSightingsPerRetentionRead == 0) sighting.retention_seconds = monitor::RetentionSeconds(source);
    // Before the question, so that the answer holds all that was committed by then.
    const monitor::Clock::time_point asked_at = monitor::Clock::now();
    sighting.clock_us =
        std::strtoll(source.QueryValue("SELECT CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)").c_str(), nullptr, 10);
    sighting.end = mysql::CurrentPosition(source);
    sighting.age_ms = std::chrono::duration_cast<std::chrono::milliseconds>(monitor::Clock::now() - asked_at).count();
    MinerTracker().Sight(sighting);
    const std::optional<Position> staged = MinerTracker().Assess().position;
    const std::optional<std::int64_t> bytes = BytesBetween(source, staged, sighting.end);
    // This may be a server that a failover has left behind, so the caller chooses again.
    if (staged && staged->server != sighting.end.server) ++elsewhere;
    const std::lock_guard lock(mutex_);
    sighting_ = sighting;
    sighted_at_ = asked_at;
    backlog_bytes_ = bytes;
    host_ = staged && staged->server == sighting.end.server ? source.address().Place() : "";
  } while (SleepFor(monitor::kBeatInterval, stop) && elsewhere < kSightingsOfAnotherServer);
}

monitor::Heartbeat MinerMonitor::Assess() {
  const std::lock_guard lock(mutex_);
  monitor::Heartbeat own{MinerTracker().Assess(), sighting_};
  own.stage.backlog_bytes = own.stage.lag_ms == 0 ? 0 : backlog_bytes_;
  const std::int64_t age_ms =
      std::chrono::duration_cast<std::chrono::milliseconds>(monitor::Clock::now() - sighted_at_).count();
  if (own.source) own.source->age_ms = age_ms;
  // Until the dump times out, a source that is gone looks like one with nothing to say.
  if (own.stage.state == monitor::state::kIdle && age_ms > kSourceSilentAfterMs) {
    own.stage.state = monitor::state::kStuck;
    own.stage.detail = "the source has not answered for " + monitor::ShowDuration(age_ms);
  }
  const bool is_reading = own.stage.state == monitor::state::kIdle || own.stage.state == monitor::state::kWorking;
  if (has_host_list_ && is_reading && own.stage.detail.empty() && !host_.empty()) own.stage.detail = "reads " + host_;
  return own;
}

void MinerMonitor::AddGauges(const monitor::Heartbeat& own, std::vector<metrics::Gauge>& gauges) {
  const monitor::StageReport& stage = own.stage;
  if (stage.lag_ms) gauges.push_back({monitor::kStageLag, {{"stage", "miner"}}, monitor::InSeconds(*stage.lag_ms)});
  if (stage.backlog_bytes) gauges.push_back({kBacklogBytes, {}, static_cast<double>(*stage.backlog_bytes)});
  monitor::AddPurgeGauge(vitals::Stage::kMiner, own, stage, gauges);
}

}  // namespace binlogsync
