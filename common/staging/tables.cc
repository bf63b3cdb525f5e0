#include "common/staging/tables.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <limits>
#include <random>

#include "common/model/json.h"
#include "common/postgres/bookkeeping_lock.h"
#include "common/service/failpoint.h"

namespace binlogsync::staging {

BOOST_DESCRIBE_STRUCT(Filter, (), (selection, also))

namespace {

using postgres::Param;
using postgres::Query;

constexpr std::int64_t kTablesFormat = 1;

// Names and messages are bytea so that the database's encoding does not matter.
constexpr const char* kCreateTables = R"(
  CREATE TABLE binlogsync.staging_format (version integer NOT NULL);
  CREATE TABLE binlogsync.staging_pipelines (
    pipeline text PRIMARY KEY,
    epoch bigint NOT NULL DEFAULT 0,
    filter bytea NOT NULL DEFAULT '',
    checkpoint text NOT NULL DEFAULT '',
    prepared bytea,
    written_through bigint NOT NULL DEFAULT 0,
    complete_through bigint NOT NULL DEFAULT 0,
    reclaimed_through bigint NOT NULL DEFAULT 0,
    miner_error bytea NOT NULL DEFAULT ''
  ) WITH (fillfactor = 20);
  CREATE TABLE binlogsync.staging_chunks (
    id bigserial PRIMARY KEY,
    pipeline text NOT NULL,
    epoch bigint NOT NULL,
    first_segment bigint NOT NULL,
    bytes bigint NOT NULL DEFAULT 0
  );
  CREATE INDEX ON binlogsync.staging_chunks (pipeline, epoch, first_segment, id);
  CREATE TABLE binlogsync.staging_prepared (
    pipeline text,
    epoch bigint,
    branch bigint,
    part bigint,
    payload bytea NOT NULL,
    PRIMARY KEY (pipeline, epoch, branch, part)
  );
  CREATE TABLE binlogsync.staging_heartbeats (
    pipeline text,
    stage text,
    backend integer NOT NULL,
    written_at timestamptz NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (pipeline, stage)
  ) WITH (fillfactor = 20);
  ALTER TABLE binlogsync.staging_prepared ALTER payload SET STORAGE EXTERNAL;
)";

bool HasStagingTables(postgres::Connection& staging) {
  return staging.Run("SELECT 1 FROM pg_tables WHERE schemaname = 'binlogsync' AND tablename = 'staging_format'")
             .rows() > 0;
}

void CreateStagingTables(postgres::Connection& staging) {
  postgres::BeginCreatingBookkeeping(staging);
  if (!HasStagingTables(staging)) {
    // IF NOT EXISTS would still ask for the right to create schemas.
    if (staging.Run("SELECT 1 FROM pg_namespace WHERE nspname = 'binlogsync'").rows() == 0) {
      staging.Execute("CREATE SCHEMA binlogsync");
    }
    staging.Execute(kCreateTables);
    staging.Run("INSERT INTO binlogsync.staging_format VALUES ($1)", {kTablesFormat});
  }
  staging.Execute("COMMIT");
}

std::string Channel(std::string_view purpose, std::string_view pipeline) {
  return fmt::format("binlogsync_{}_{:x}", purpose, XXH3_64bits(pipeline.data(), pipeline.size()));
}

}  // namespace

postgres::Connection ConnectToStaging(const std::string& connection) {
  postgres::Connection staging(connection, postgres::Role::kStaging);
  // A crash may lose the last commits: the target's checkpoint is the truth, and the loader notices. Chunks are never
  // analyzed, so the planner is told to use their index.
  staging.Execute("SET synchronous_commit = off; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off");
  return staging;
}

void EnsurePipeline(postgres::Connection& staging, const std::string& pipeline) {
  if (!HasStagingTables(staging)) CreateStagingTables(staging);
  const std::int64_t format = staging.Run("SELECT max(version) FROM binlogsync.staging_format").Integer(0, 0);
  if (format > kTablesFormat) {
    throw Error(ErrorCode::kNewerFormat,
                fmt::format("staging has format {}, and this release knows only format {}", format, kTablesFormat),
                "upgrade binlogsync, or give it another staging database");
  }
  staging.Run("INSERT INTO binlogsync.staging_pipelines (pipeline) VALUES ($1) ON CONFLICT DO NOTHING", {pipeline});
}

std::string ChunkTable(std::int64_t chunk) { return fmt::format("binlogsync.staging_segments_{}", chunk); }

std::string ChunkHolding(std::string_view segment) {
  return fmt::format(
      "(SELECT id FROM binlogsync.staging_chunks WHERE pipeline = $1 AND epoch = $2 AND first_segment <= {}"
      " ORDER BY first_segment DESC, id DESC LIMIT 1)",
      segment);
}

void DropSpentChunks(postgres::Connection& staging, const std::string& pipeline) {
  const Query find{R"(
    SELECT c.id FROM binlogsync.staging_chunks c JOIN binlogsync.staging_pipelines p USING (pipeline)
    WHERE pipeline = $1 AND (c.epoch <> p.epoch OR c.id < (
      SELECT max(id) FROM binlogsync.staging_chunks
      WHERE pipeline = $1 AND epoch = p.epoch AND first_segment <= p.reclaimed_through + 1)))",
                   {pipeline}};
  const postgres::Result spent = std::move(RunInEpoch(staging, {&find, 1})[0]);
  for (int row = 0; row < spent.rows(); ++row) {
    const std::int64_t chunk = spent.Integer(row, 0);
    try {
      staging.Execute(
          fmt::format("SET LOCAL lock_timeout = '50ms'; DROP TABLE IF EXISTS {}; DELETE FROM binlogsync.staging_chunks "
                      "WHERE id = {}",
                      ChunkTable(chunk), chunk));
      failpoint::Pass("loader.after_chunk_drop");
    } catch (const postgres::ServerError& error) {
      if (error.sql_state() != "55P03") throw;
      return;  // A backup is reading it. The next call tries again.
    }
  }
}

std::vector<postgres::Result> RunInEpoch(postgres::Connection& staging, std::span<const Query> queries) {
  try {
    return staging.RunPipelined(queries);
  } catch (const postgres::ServerError& error) {
    if (error.sql_state() == "42P01" || error.sql_state() == "3F000") ThrowSuperseded();
    throw;
  }
}

void ThrowSuperseded() { throw Error(ErrorCode::kSuperseded, "staging was rewound, restored or emptied"); }

std::string StagedChannel(std::string_view pipeline) { return Channel("staged", pipeline); }

std::string RewindChannel(std::string_view pipeline) { return Channel("rewind", pipeline); }

std::int64_t OpenEpoch(postgres::Connection& staging, const std::string& pipeline, const ResumePoint& start,
                       const Filter& filter, bool only_first) {
  std::random_device random;
  const auto epoch = std::uniform_int_distribution<std::int64_t>(1, std::numeric_limits<std::int64_t>::max())(random);
  const std::string filter_json = ToJson(filter);
  staging.Run(R"(
    UPDATE binlogsync.staging_pipelines SET epoch = $2, filter = $3, checkpoint = $4, prepared = NULL,
      written_through = 0, complete_through = 0, reclaimed_through = 0, miner_error = ''
    WHERE pipeline = $1 AND (epoch = 0 OR NOT $5)
    RETURNING pg_notify($6, ''))",
              {pipeline, epoch, Param::Binary(filter_json), start.Serialize(), only_first ? "true" : "false",
               only_first ? StagedChannel(pipeline) : RewindChannel(pipeline)});
  return epoch;
}

Contents ReadContents(postgres::Connection& staging, const std::string& pipeline) {
  const Query read{
      "SELECT epoch, filter, reclaimed_through, complete_through, miner_error, checkpoint"
      " FROM binlogsync.staging_pipelines WHERE pipeline = $1",
      {pipeline}};
  const postgres::Result row = std::move(RunInEpoch(staging, {&read, 1})[0]);
  if (row.rows() == 0) ThrowSuperseded();
  if (row.Integer(0, 0) == 0) return {.miner_error = row.Text(0, 4)};
  return {row.Integer(0, 0), FromJson<Filter>(row.Bytes(0, 1)),  row.Integer(0, 2), row.Integer(0, 3),
          row.Text(0, 4),    ResumePoint::Parse(row.Bytes(0, 5))};
}

}  // namespace binlogsync::staging
