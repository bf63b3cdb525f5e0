#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/model/greenplum_options.h"
#include "common/model/selection.h"
#include "common/mysql/address.h"
#include "common/service/log.h"

namespace binlogsync {

// What to do with a target table that binlogsync did not create and that holds rows.
enum class ExistingTables { kRefuse, kTruncate, kAdopt };

// What to do in the target when the source drops a table or a column.
enum class OnDrop { kDrop, kKeep };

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
  } source;

  struct Staging {
    std::string connection;  // For libpq, password included. Empty means a private PostgreSQL.
    std::uint64_t max_bytes = std::uint64_t{10} << 30;
  } staging;

  struct Target {
    std::string connection;  // For libpq, password included.
    std::string schema;      // Empty means a schema named after each database.
    bool lowercase = false;
    bool indexes = false;
    bool zero_dates_as_null = false;
    ExistingTables existing = ExistingTables::kRefuse;
    OnDrop on_drop = OnDrop::kDrop;
    std::map<std::string, std::string> types;  // From a MySQL type name to a target type.
    // Where these two are unset, the kind of target decides.
    std::optional<std::uint64_t> batch_bytes;
    std::optional<std::chrono::milliseconds> batch_interval;  // The least time between batches that are not full.
    GreenplumOptions greenplum;
  } target;

  struct Snapshot {
    unsigned workers = 4;
  } snapshot;

  std::map<std::string, DatabaseConfig> databases;
  std::map<std::string, TableConfig> tables;  // By "table" or "database.table".
};

}  // namespace binlogsync
