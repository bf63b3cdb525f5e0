#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/config/network.h"
#include "common/model/file_options.h"
#include "common/model/greenplum_options.h"
#include "common/model/selection.h"
#include "common/mysql/address.h"
#include "common/service/log.h"

namespace binlogsync {

// What to do with a target table that binlogsync did not create and that holds rows.
enum class ExistingTables { kRefuse, kTruncate, kAdopt };

// What to do in the target when the source drops a table or a column.
enum class OnDrop { kDrop, kKeep };

enum class TargetKind { kPostgres, kMysql, kOdbc, kFiles };

struct ColumnConfig {
  std::string type;
  std::string actual_charset;
};

struct TableConfig {
  std::string target_schema;
  std::string target_name;
  std::vector<std::string> exclude_columns;
  std::map<std::string, ColumnConfig> columns;
  std::string actual_charset;
  std::optional<bool> indexes;
  std::optional<ExistingTables> existing;
  GreenplumOptions greenplum;
};

struct DatabaseConfig {
  std::string target_schema;
  std::string actual_charset;
};

struct Config {
  std::string name = "default";  // Of the pipeline; several can share a staging and a target.
  std::filesystem::path state_directory;
  log::Level log_level = log::Level::kInfo;

  struct Source {
    mysql::Address address;
    std::uint32_t server_id = 0;  // Zero picks one that is unlikely to be in use.
    Selection selection;

    // Where a new pipeline begins, with the target's tables as they are and no copy.
    struct Start {
      std::string file;
      std::uint64_t offset = 0;
    };
    std::optional<Start> start_at;
  } source;

  struct Staging {
    std::string connection;  // For libpq, password included. Empty means a private PostgreSQL.
    std::uint64_t max_bytes = std::uint64_t{10} << 30;
  } staging;

  struct Target {
    TargetKind kind = TargetKind::kPostgres;
    std::string connection;                // For libpq or ODBC, password included.
    mysql::Address address;                // Of a MySQL target.
    std::string database;                  // Likewise: where its bookkeeping is, if the URL names one.
    std::string dialect;                   // Of an ODBC target. Empty asks the driver.
    std::vector<std::string> session_sql;  // The user's statements for each new connection.
    std::string schema;                    // Empty means a schema named after each database.
    bool lowercase = false;
    bool indexes = false;
    bool zero_dates_as_null = false;
    ExistingTables existing = ExistingTables::kRefuse;
    OnDrop on_drop = OnDrop::kDrop;
    std::map<std::string, std::string> types;  // From a MySQL type name to a target type.
    std::uint64_t reject_limit = 0;            // How many rows that the target rejects may be set aside at a time.
    // Where these two are unset, the kind of target decides.
    std::optional<std::uint64_t> batch_bytes;
    std::optional<std::chrono::milliseconds> batch_interval;  // The least time between batches that are not full.
    GreenplumOptions greenplum;
    FileOptions files;
  } target;

  struct Snapshot {
    unsigned workers = 4;
    std::optional<Endpoint> gpfdist;  // Where Greenplum's segments pull the rows from, in place of COPY.
  } snapshot;

  struct Serve {
    Endpoint listen{"127.0.0.1", 8080};
    std::vector<Network> allow;  // Empty means loopback alone.
    std::string encoding;        // As Greenplum names it. Empty leaves it to each request.
    unsigned timeout_seconds = 600;
  } serve;

  // Where the daemons serve HTTP, if at all.
  struct Metrics {
    std::optional<Endpoint> miner = Endpoint{"127.0.0.1", 9761};
    std::optional<Endpoint> loader = Endpoint{"127.0.0.1", 9762};
  } metrics;

  struct Timeouts {
    std::chrono::milliseconds silence{30'000};  // Of a server that is waited for.
    std::chrono::milliseconds takeover{3'000};  // The silence of a miner or loader after which a standby takes over.
  } timeouts;

  struct Mysql2pgsql {
    std::uint64_t ignored_errors = 0;  // Rows of each table that may be refused.
  } mysql2pgsql;

  std::map<std::string, DatabaseConfig> databases;
  std::map<std::string, TableConfig> tables;  // By "table" or "database.table".
};

}  // namespace binlogsync
