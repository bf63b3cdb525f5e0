#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "common/model/position.h"

// How a pipeline is doing. The members' names are the keys of `binlogsync status --json`.
namespace binlogsync::monitor {

// Of a stage or a pipeline, from best to worst.
namespace state {
inline constexpr const char* kIdle = "idle";
inline constexpr const char* kWorking = "working";
inline constexpr const char* kStandby = "standby";
inline constexpr const char* kPaused = "paused";
inline constexpr const char* kCopying = "copying";
inline constexpr const char* kStarting = "starting";
inline constexpr const char* kRetrying = "retrying";
inline constexpr const char* kUnknown = "unknown";
inline constexpr const char* kStuck = "stuck";
inline constexpr const char* kDead = "dead";
inline constexpr const char* kStopped = "stopped";
}  // namespace state

const std::vector<std::string_view>& AllStates();
bool IsHealthy(std::string_view state);

struct Trouble {
  std::string code;
  std::string cause;
  std::string remedy;

  // Gives an error that has no remedy the general one for its code.
  static Trouble Of(const Error& error);
};

struct StageReport {
  std::string state = state::kDead;
  std::string detail;  // Why, for people.
  std::optional<Trouble> error;
  std::optional<Position> position;              // How far it has staged, or applied.
  std::optional<std::int64_t> lag_ms;            // Behind the source.
  std::optional<std::int64_t> backlog_bytes;     // The miner's: binlog that is not staged.
  std::optional<std::int64_t> backlog_segments;  // The loader's: staged and not applied.
  std::optional<std::int64_t> heartbeat_age_ms;
  std::string process;  // "host:pid".
};

namespace table_state {
inline constexpr const char* kWaiting = "waiting";
inline constexpr const char* kCopying = "copying";
inline constexpr const char* kCatchingUp = "catching_up";
inline constexpr const char* kStreaming = "streaming";
}  // namespace table_state

struct TableReport {
  std::string name;
  std::string target;
  std::string state;
  std::string reason;  // Why it does not stream.
  std::optional<Trouble> error;
  std::optional<std::int64_t> lag_ms;
  std::optional<std::int64_t> copied_percent;
  std::uint64_t drift_rows = 0;     // Since its last copy.
  std::uint64_t rejected_rows = 0;  // Those that are set aside now.
};

// The source as the miner last saw it.
struct SourceSighting {
  Position end;
  std::int64_t age_ms = 0;
  std::int64_t clock_us = 0;           // The source's own Unix time then.
  std::int64_t retention_seconds = 0;  // Zero if binlogs do not expire.
};

// What a daemon leaves in staging each second.
struct Heartbeat {
  StageReport stage;
  std::optional<SourceSighting> source;  // The miner's.
  std::vector<TableReport> copies;       // The loader's tables that are being copied.
};

struct PipelineReport {
  std::string pipeline;
  std::string state;
  bool healthy = false;
  std::optional<std::int64_t> lag_ms;
  std::optional<Position> source_position;
  std::optional<std::int64_t> staging_bytes;
  std::optional<std::int64_t> seconds_until_purge;
  StageReport miner;
  StageReport loader;
  std::vector<TableReport> tables;
  std::vector<Trouble> unreachable;  // What kept the report from being whole.
};

// One second of a plot.
struct HistoryPoint {
  std::optional<std::int64_t> lag_ms;
  std::uint64_t streamed_rows = 0;
  std::uint64_t copied_rows = 0;
};

struct PageReport {
  PipelineReport status;
  std::vector<HistoryPoint> history;  // The last is now.
  std::uint64_t tables_left_out = 0;
};

// Works out the members that follow from the two stages' heartbeats.
PipelineReport Combine(std::string pipeline, const Heartbeat& miner, const Heartbeat& loader,
                       std::vector<TableReport> tables);

// The least time that the binlog which a stage still needs will be kept. Empty if it does not expire, or is not known.
std::optional<std::int64_t> SecondsUntilPurge(const Heartbeat& miner, const StageReport& stage);

// "working, 2.0 s behind, at bin.000003:154".
std::string Summary(const StageReport& stage);
std::string ShowDuration(std::int64_t milliseconds);

std::string Serialize(const Heartbeat& heartbeat);
std::string Serialize(const PipelineReport& report);
std::string Serialize(const PageReport& report);
Heartbeat ParseHeartbeat(std::string_view stored);

}  // namespace binlogsync::monitor
