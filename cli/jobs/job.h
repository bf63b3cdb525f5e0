#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/config/config.h"

// What `binlogsync copy` runs, whichever kind of file it was read from.
namespace binlogsync::jobs {

// By name, from the command line.
using Parameters = std::map<std::string, std::string>;

// Statements for the target. The word @table stands for the target table: for its quoted name, or within a string for
// its plain name.
using Statements = std::vector<std::string>;

// A table, a view or a query to read.
struct Source {
  TableName table;  // For a query: its default database, and the name under which Config::tables has its settings.
  std::string query;
  std::optional<mysql::Address> address;  // If it is not the config's source.
};

enum class Mode {
  kInsert,
  kUpsert,    // See WriteMode.
  kReplace,   // Likewise.
  kTruncate,  // The new rows take the place of all old ones.
};

// Rejected rows must exceed neither. With neither set, any number may be rejected.
struct ErrorLimit {
  std::optional<std::uint64_t> rows;
  std::optional<double> fraction;  // Of the rows read, from 0 to 1. It is checked at the end.
};

struct Incremental {
  std::string column;
  std::string start;  // The least value that the first run copies. Empty for all rows.
  // At most one is set, to suit the column's type.
  std::optional<std::chrono::seconds> overlap_time;
  std::optional<std::uint64_t> overlap_count;
};

// The filling of one target table. No two tasks of a job have the same one.
struct Task {
  std::string name;             // For reports and the control query.
  std::vector<Source> sources;  // At least one.

  // These two apply to the sources that are not queries.
  std::vector<std::string> select;  // Column names, bare or in backticks, or expressions. Empty, or "*", for all.
  std::string where;

  bool reads_clock_times = false;  // Whether a TIMESTAMP is read as the DATETIME that it is in the server's own zone.

  bool splits = true;            // Whether a large source is read in parallel ranges: of its key, if it has one.
  std::string split_column;      // For a source with no key. It is of use only if it holds integers.
  std::uint64_t batch_rows = 0;  // The most rows in one range of a key, and in one write. Zero goes by bytes.

  // Exactly as the target spells them. Where one is empty, the config maps the first source's.
  std::string target_schema;
  std::string target_name;
  // The columns that take the source's, by position; just "*" for all of the target table's. Empty matches by name.
  std::vector<std::string> target_columns;
  bool creates_table = true;     // If it is absent. If not, that is a failure.
  std::vector<std::string> key;  // Source columns: the key of a created table, in place of the source's.

  Mode mode = Mode::kInsert;
  bool inserts_if_keyless = false;  // Whether kUpsert and kReplace take a table with no key, as MySQL's statements do.
  bool empty_as_null = false;       // Whether an empty string is NULL in a numeric column of MySQL or PostgreSQL.
  std::optional<Incremental> incremental;
  ErrorLimit error_limit{.rows = 0};

  Statements before;
  Statements after;
  Statements on_failure;  // Once the last retry has failed.
};

struct Job {
  // Servers and the mapping of names and types, with target.session_sql for each connection and snapshot.workers for
  // the ranges that are copied at once. Its name, from JobName, is what the target knows the job's state by.
  Config config;

  std::vector<Task> tasks;
  // If set, each table of the source's selection that no task reads gets a task like this.
  std::optional<Task> for_each_table;

  // If set, ${name} in any SQL of the job is bound to these, or else to the environment. If not, it is left as it is.
  std::optional<Parameters> parameters;

  // A statement with @table runs once for each task. `after` runs only if all tasks succeeded.
  Statements before;
  Statements after;

  // If set, only the tasks run whose names are in the first column of its result.
  std::string control_query;
  bool controlled_by_source = false;  // Where it runs; otherwise in the target.

  bool is_datax = false;  // Whether errors should name its fields in place of the config's keys.

  ErrorLimit total_error_limit;  // For all tasks together, besides each one's own.
  unsigned retries = 0;          // Of each task.
  std::chrono::milliseconds retry_wait{15'000};
};

// Whether its target is standard output.
inline bool PrintsRows(const Job& job) {
  return job.config.target.kind == TargetKind::kFiles && job.config.target.files.directory.empty();
}

}  // namespace binlogsync::jobs
