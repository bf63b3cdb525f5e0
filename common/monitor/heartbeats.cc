#include "common/monitor/heartbeats.h"

#include <fmt/core.h>

#include "common/monitor/lag_clock.h"
#include "common/staging/tables.h"

namespace binlogsync::monitor {
namespace {

constexpr std::int64_t kSilentAfterMs = 10'000;

// Shared, so that it keeps nobody out. The process number alone could be another session's after a restart.
constexpr std::int64_t kHeartbeatLock = 0x62736862;

void ReadHeartbeats(postgres::Connection& staging, const std::string& pipeline, StagingView& view) {
  const postgres::Result rows = staging.Run(R"(
    SELECT stage, body, greatest(0, extract(epoch FROM clock_timestamp() - written_at) * 1000)::bigint,
      backend IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objid = $2) IS TRUE
    FROM binlogsync.staging_heartbeats WHERE pipeline = $1)",
                                            {pipeline, kHeartbeatLock});
  for (int row = 0; row < rows.rows(); ++row) {
    Heartbeat& heartbeat = rows.Bytes(row, 0) == ToString(vitals::Stage::kMiner) ? view.miner : view.loader;
    heartbeat = ParseHeartbeat(rows.Bytes(row, 1));
    Age(heartbeat, rows.Integer(row, 2), rows.Integer(row, 3) != 0);
  }
}

}  // namespace

void PrepareHeartbeats(postgres::Connection& staging, const std::string& pipeline) {
  staging::EnsurePipeline(staging, pipeline);
  staging.Execute(fmt::format("SELECT pg_advisory_lock_shared({})", kHeartbeatLock));
}

void WriteHeartbeat(postgres::Connection& staging, const std::string& pipeline, vitals::Stage stage,
                    const Heartbeat& heartbeat) {
  const std::string body = Serialize(heartbeat);
  staging.Run(R"(
    INSERT INTO binlogsync.staging_heartbeats VALUES ($1, $2, pg_backend_pid(), clock_timestamp(), $3)
    ON CONFLICT (pipeline, stage) DO UPDATE
      SET backend = excluded.backend, written_at = excluded.written_at, body = excluded.body)",
              {pipeline, ToString(stage), postgres::Param::Binary(body)});
}

StagingView ViewStaging(postgres::Connection& staging, const std::string& pipeline) try {
  StagingView view;
  ReadHeartbeats(staging, pipeline, view);
  const postgres::Result end =
      staging.Run("SELECT epoch, complete_through FROM binlogsync.staging_pipelines WHERE pipeline = $1", {pipeline});
  if (end.rows() == 0) return view;
  view.epoch = end.Integer(0, 0);
  view.complete_through = end.Integer(0, 1);
  // A chunk's size is noted when the next one is opened.
  const postgres::Result size = staging.Run(R"(
    SELECT coalesce(sum(CASE WHEN bytes > 0 THEN bytes
      ELSE pg_total_relation_size(to_regclass('binlogsync.staging_segments_' || id)) END), 0)::bigint
    FROM binlogsync.staging_chunks WHERE pipeline = $1)",
                                            {pipeline});
  view.bytes = size.Integer(0, 0);
  return view;
} catch (const postgres::ServerError& error) {
  if (error.sql_state() != "42P01") throw;
  return {};
}

void Age(Heartbeat& heartbeat, std::int64_t age_ms, bool is_connected) {
  StageReport& stage = heartbeat.stage;
  stage.heartbeat_age_ms = stage.heartbeat_age_ms.value_or(0) + age_ms;
  const std::int64_t total_ms = *stage.heartbeat_age_ms;
  if (heartbeat.source) heartbeat.source->age_ms += age_ms;
  if (stage.lag_ms && (!is_connected || std::chrono::milliseconds(total_ms) > LagClock::kFresh))
    *stage.lag_ms += age_ms;
  if (is_connected && total_ms < kSilentAfterMs) return;
  stage.state = is_connected ? state::kStuck : state::kDead;
  stage.detail = fmt::format("{}; its last heartbeat was {} ago",
                             is_connected ? "it is connected but silent" : "it is not running, or cannot reach staging",
                             ShowDuration(total_ms));
  heartbeat.copies.clear();
}

}  // namespace binlogsync::monitor
