#include "common/monitor/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/model/json.h"

namespace binlogsync::monitor {

BOOST_DESCRIBE_STRUCT(Trouble, (), (code, cause, remedy))
BOOST_DESCRIBE_STRUCT(StageReport, (),
                      (state, detail, error, position, lag_ms, backlog_bytes, backlog_segments, heartbeat_age_ms,
                       process))
BOOST_DESCRIBE_STRUCT(TableReport, (),
                      (name, target, state, reason, error, lag_ms, copied_percent, drift_rows, rejected_rows))
BOOST_DESCRIBE_STRUCT(SourceSighting, (), (end, age_ms, clock_us, retention_seconds))
BOOST_DESCRIBE_STRUCT(Heartbeat, (), (stage, source, copies))
BOOST_DESCRIBE_STRUCT(PipelineReport, (),
                      (pipeline, state, healthy, lag_ms, source_position, staging_bytes, seconds_until_purge, miner,
                       loader, tables, unreachable))
BOOST_DESCRIBE_STRUCT(HistoryPoint, (), (lag_ms, streamed_rows, copied_rows))
BOOST_DESCRIBE_STRUCT(PageReport, (), (status, history, tables_left_out))

namespace {

std::ptrdiff_t Badness(std::string_view state) { return std::ranges::find(AllStates(), state) - AllStates().begin(); }

}  // namespace

const std::vector<std::string_view>& AllStates() {
  static const std::vector<std::string_view> kStates{
      state::kIdle,     state::kWorking, state::kStandby, state::kPaused, state::kCopying, state::kStarting,
      state::kRetrying, state::kUnknown, state::kStuck,   state::kDead,   state::kStopped};
  return kStates;
}

bool IsHealthy(std::string_view state) { return Badness(state) < Badness(state::kRetrying); }

Trouble Trouble::Of(const Error& error) {
  Trouble trouble{std::string(ToString(error.code())), error.what(), error.remedy()};
  if (trouble.remedy.empty()) {
    trouble.remedy = fmt::format("{}see {} in the runbook",
                                 IsTransient(error.code()) ? "it is tried again; if it lasts, " : "", trouble.code);
  }
  return trouble;
}

PipelineReport Combine(std::string pipeline, const Heartbeat& miner, const Heartbeat& loader,
                       std::vector<TableReport> tables) {
  PipelineReport report{.pipeline = std::move(pipeline),
                        .state = std::ranges::max(miner.stage.state, loader.stage.state, {}, Badness),
                        .lag_ms = loader.stage.lag_ms,
                        .seconds_until_purge = SecondsUntilPurge(miner, loader.stage),
                        .miner = miner.stage,
                        .loader = loader.stage,
                        .tables = std::move(tables)};
  report.healthy = IsHealthy(report.state);
  if (miner.source) report.source_position = miner.source->end;
  for (TableReport& table : report.tables) {
    if (table.state == table_state::kStreaming) table.lag_ms = report.lag_ms;
  }
  return report;
}

std::optional<std::int64_t> SecondsUntilPurge(const Heartbeat& miner, const StageReport& stage) {
  if (miner.stage.error && miner.stage.error->code == ToString(ErrorCode::kBinlogPurged)) return 0;
  if (!miner.source || miner.source->retention_seconds == 0 || !stage.lag_ms) return std::nullopt;
  // A file expires by the time of its last write, which is no earlier than that of the oldest change still needed.
  return std::max<std::int64_t>(0, miner.source->retention_seconds - *stage.lag_ms / 1000);
}

std::string Summary(const StageReport& stage) {
  std::string line = stage.state;
  if (!stage.detail.empty()) line += fmt::format(" ({})", stage.detail);
  if (stage.lag_ms) line += fmt::format(", {} behind", ShowDuration(*stage.lag_ms));
  if (stage.position) line += fmt::format(", at {}:{}", stage.position->file, stage.position->offset);
  return line;
}

std::string ShowDuration(std::int64_t milliseconds) {
  const double seconds = static_cast<double>(milliseconds) / 1000;
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 2 * 3600) return fmt::format("{:.0f} min", seconds / 60);
  return seconds < 48 * 3600 ? fmt::format("{:.1f} h", seconds / 3600) : fmt::format("{:.1f} days", seconds / 86400);
}

std::string Serialize(const Heartbeat& heartbeat) { return ToJson(heartbeat); }
std::string Serialize(const PipelineReport& report) { return ToJson(report); }
std::string Serialize(const PageReport& report) { return ToJson(report); }
Heartbeat ParseHeartbeat(std::string_view stored) { return FromJson<Heartbeat>(stored); }

}  // namespace binlogsync::monitor
