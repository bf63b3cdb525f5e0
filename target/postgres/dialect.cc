#include "target/postgres/dialect.h"

namespace binlogsync::postgres {
namespace {

constexpr Dialect kPostgres{
    .batching = {.bytes = std::uint64_t{16} << 20},
    .settings = "('jit', 'off')",
    .plan_by_probing =
        "SELECT set_config('enable_seqscan', 'off', false), set_config('enable_hashjoin', 'off', false), "
        "set_config('enable_mergejoin', 'off', false), set_config('enable_bitmapscan', 'off', false)",
    .plan_freely =
        "SELECT set_config('enable_seqscan', 'on', false), set_config('enable_hashjoin', 'on', false), "
        "set_config('enable_mergejoin', 'on', false), set_config('enable_bitmapscan', 'on', false)",
    .create_bookkeeping = R"(
  CREATE TABLE binlogsync.target_format (version integer NOT NULL);
  CREATE TABLE binlogsync.checkpoint (pipeline text PRIMARY KEY, revision bigint NOT NULL, body bytea NOT NULL);
  CREATE TABLE binlogsync.target_records (
    pipeline text, kind text, name text, body bytea NOT NULL, PRIMARY KEY (pipeline, kind, name));
  CREATE TABLE binlogsync.altered_values (
    pipeline text NOT NULL, table_name text NOT NULL, key text NOT NULL, column_name text NOT NULL,
    bytes bytea NOT NULL, recorded_at timestamptz NOT NULL DEFAULT now());
  CREATE INDEX ON binlogsync.altered_values (pipeline, table_name);
  CREATE TABLE binlogsync.owned_tables (relation regclass NOT NULL);
  CREATE INDEX ON binlogsync.owned_tables (relation);)",
    .load_records = "SELECT name, body FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2",
    .insert_record =
        "INSERT INTO binlogsync.target_records SELECT $1::text, $2::text, $3::text, $4::bytea WHERE NOT EXISTS "
        "(SELECT FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2 AND name = $3)",
    .overwrite_record = nullptr,
    .erase_record = "DELETE FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2 AND name = $3",
    .erase_records = "DELETE FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2",
    .forget_altered = "DELETE FROM binlogsync.altered_values WHERE pipeline = $1 AND table_name = $2",
    .load_checkpoint = "SELECT revision, body FROM binlogsync.checkpoint WHERE pipeline = $1",
    .first_checkpoint =
        "INSERT INTO binlogsync.checkpoint SELECT $1::text, $2::bigint + 1, $3::bytea "
        "WHERE NOT EXISTS (SELECT FROM binlogsync.checkpoint WHERE pipeline = $1)",
    .next_checkpoint =
        "UPDATE binlogsync.checkpoint SET revision = revision + 1, body = $3 WHERE pipeline = $1 AND revision = $2",
};

constexpr const char* kAppendCheckpoint =
    "INSERT INTO binlogsync.checkpoint SELECT $1::text, $2::bigint + 1, $3::bytea FROM binlogsync.checkpoint "
    "WHERE pipeline = $1 HAVING coalesce(max(revision), 0) = $2";

// UPDATE and DELETE lock a whole table against all other writers until the commit, and loaders, copies and commands of
// every pipeline share these tables. So they only insert: the highest version of a record counts, and of two that
// raced, the one that is not an erasure. Upkeep removes the rest when nobody is writing.
constexpr Dialect kGreenplum{
    .is_greenplum = true,
    .batching = {.bytes = std::uint64_t{24} << 20, .interval = std::chrono::seconds(1)},
    // GPORCA ignores the planner settings below. Automatic statistics would have parallel copies wait for each other.
    .settings = "('jit', 'off'), ('optimizer', 'off'), ('gp_autostats_mode', 'none'), ('enable_mergejoin', 'off')",
    .plan_by_probing =
        "SELECT set_config('enable_seqscan', 'off', false), set_config('enable_hashjoin', 'off', false), "
        "set_config('enable_nestloop', 'on', false), set_config('enable_bitmapscan', 'off', false)",
    .plan_freely =
        "SELECT set_config('enable_seqscan', 'on', false), set_config('enable_hashjoin', 'on', false), "
        "set_config('enable_nestloop', 'off', false), set_config('enable_bitmapscan', 'on', false)",
    .create_bookkeeping = R"(
  CREATE TABLE binlogsync.target_format (version integer NOT NULL) WITH (appendonly = false) DISTRIBUTED BY (version);
  CREATE TABLE binlogsync.checkpoint (
    pipeline text, revision bigint, body bytea NOT NULL, PRIMARY KEY (pipeline, revision))
    WITH (appendonly = false) DISTRIBUTED BY (pipeline);
  CREATE TABLE binlogsync.target_records (
    pipeline text, kind text, name text, version bigint, erased boolean, body bytea NOT NULL,
    PRIMARY KEY (pipeline, kind, name, version, erased)) WITH (appendonly = false) DISTRIBUTED BY (pipeline);
  CREATE TABLE binlogsync.altered_values (
    pipeline text NOT NULL, table_name text NOT NULL, key text NOT NULL, column_name text NOT NULL,
    bytes bytea NOT NULL, recorded_at timestamptz NOT NULL DEFAULT now())
    WITH (appendonly = false) DISTRIBUTED RANDOMLY;
  CREATE INDEX ON binlogsync.altered_values (pipeline, table_name);
  CREATE TABLE binlogsync.owned_tables (relation regclass NOT NULL) WITH (appendonly = false) DISTRIBUTED RANDOMLY;
  CREATE TABLE binlogsync.altered_values_outdated (pipeline text, table_name text, through timestamptz)
    WITH (appendonly = false) DISTRIBUTED BY (pipeline);)",
    .load_records =
        "SELECT name, body FROM (SELECT DISTINCT ON (name) name, erased, body FROM binlogsync.target_records "
        "WHERE pipeline = $1 AND kind = $2 ORDER BY name, version DESC, erased) latest WHERE NOT erased",
    .insert_record =
        "INSERT INTO binlogsync.target_records SELECT $1::text, $2::text, $3::text, coalesce(max(version), 0) + 1, "
        "false, $4::bytea FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2 AND name = $3 "
        "HAVING (max(CASE WHEN NOT erased THEN version END) = max(version)) IS NOT TRUE",
    .overwrite_record =
        "INSERT INTO binlogsync.target_records SELECT $1::text, $2::text, $3::text, coalesce(max(version), 0) + 1, "
        "false, $4::bytea FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2 AND name = $3",
    .erase_record =
        "INSERT INTO binlogsync.target_records SELECT pipeline, kind, name, max(version) + 1, true, ''::bytea "
        "FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2 AND name = $3 GROUP BY 1, 2, 3 "
        "HAVING max(CASE WHEN NOT erased THEN version END) = max(version)",
    .erase_records =
        "INSERT INTO binlogsync.target_records SELECT pipeline, kind, name, max(version) + 1, true, ''::bytea "
        "FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2 GROUP BY 1, 2, 3 "
        "HAVING max(CASE WHEN NOT erased THEN version END) = max(version)",
    .forget_altered =
        "INSERT INTO binlogsync.altered_values_outdated SELECT pipeline, table_name, max(recorded_at) "
        "FROM binlogsync.altered_values WHERE pipeline = $1 AND table_name = $2 GROUP BY 1, 2",
    .load_checkpoint =
        "SELECT revision, body FROM binlogsync.checkpoint WHERE pipeline = $1 ORDER BY revision DESC LIMIT 1",
    .first_checkpoint = kAppendCheckpoint,
    .next_checkpoint = kAppendCheckpoint,
};

}  // namespace

const Dialect& DialectOf(const Connection& connection) {
  return connection.ServerParameter("gp_server_version").empty() ? kPostgres : kGreenplum;
}

}  // namespace binlogsync::postgres
