#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "common/config/config.h"
#include "common/model/error.h"
#include "target/sql/dialect.h"
#include "target/target.h"

namespace binlogsync::sql {

// What a driver throws. The code is kTargetUnavailable if trying again may help, and else mostly kTargetRefused. The
// cause starts with "target: " and quotes no value but a key.
class DriverError : public Error {
 public:
  enum class Fault {
    kOther,
    kRow,        // A value does not fit, or a constraint or a trigger refuses the row.
    kDuplicate,  // Of a unique index.
    kMissing,    // A table or a column.
    kLocked,     // A lock was not granted.
  };

  DriverError(ErrorCode code, Fault fault, const std::string& cause, std::string remedy = "")
      : Error(code, cause, std::move(remedy)), fault_(fault) {}

  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

// Rows of cells (see cells.h, and Form). No cell that a statement uses is unlogged.
using Rows = std::span<const std::string_view>;

// One connection, which reads committed rows, has run Config::Target::session_sql, and commits each statement outside
// Begin. The core runs DDL only outside, over a connection of its own. For one thread at a time, bar where it says so.
class Driver {
 public:
  virtual ~Driver() = default;

  [[nodiscard]] virtual const Dialect& dialect() const = 0;

  // The schema where the bookkeeping is, in tables named binlogsync_*. Empty for a schema of its own.
  [[nodiscard]] virtual std::string home() const = 0;
  // What follows `binlogsync` in the name of that schema.
  [[nodiscard]] virtual std::string own_schema_suffix() const { return ""; }

  // Whether a job's rows are to fare as in the user's own statements: the server rounds values, its collations decide
  // which keys are equal, and an upsert goes by any unique index.
  [[nodiscard]] virtual bool writes_as_plain_sql() const { return false; }

  virtual void Begin() = 0;
  // For reading alone, with all queries seeing the rows as the first does. `verify` beside a running loader needs that.
  virtual void BeginSnapshot() { Begin(); }
  virtual void Commit() = 0;
  virtual void Rollback() = 0;  // Also where no transaction is open.

  // Any statement with no parameters. Returns its rows as text.
  virtual Target::TextRows Run(const std::string& sql) = 0;

  // Runs a statement for its rows, in order, and returns how many rows it found or added. A value is never cut in
  // silence. After a failure some rows may have been written, and the core rolls back to a savepoint.
  using Job = std::function<std::uint64_t()>;
  // Copies what it needs of the rows, of which there is at least one. It is called while another thread runs an earlier
  // job, so it should do all the work that needs no connection.
  virtual Job Prepare(std::shared_ptr<const Statement> statement, Rows rows) = 0;

  // Runs a query once, with a part for each of the `values`, of which there are none if it has no parameters. It
  // selects Dialect::Selected of each of `columns`. Hands over each row as cells (see AppendRead) without holding them
  // all; `visit` does not use the connection.
  virtual void Select(const Statement& query, Rows values, std::span<const ActualColumn> columns,
                      const std::function<void(std::string_view)>& visit) = 0;

  // Neither may leave a lock behind.
  virtual bool HasSchema(const std::string& name) = 0;
  virtual ActualTable Describe(const Place& place) = 0;
  // For a driver to which finding that out costs much.
  virtual bool HasAttachments(const ActualTable& table) { return table.has_attachments; }
  // The names of the table's triggers, on a server that takes the source's own definitions of them.
  virtual std::vector<std::string> Triggers(const Place& /*place*/) { return {}; }

  // Named locks of the session, unless the dialect has a row_lock_clause. Names are short and ASCII.
  virtual bool TryLock(const std::string& /*name*/) { return false; }
  virtual void Unlock(const std::string& /*name*/) {}
  virtual bool IsLocked(const std::string& /*name*/) { return false; }

  // Whether this is the very server that the config's source is. It may connect to that.
  virtual bool IsSource() { return false; }

  // From another thread: breaks off the current statement.
  virtual void Interrupt() = 0;
};

// The config outlives the driver.
using Connect = std::unique_ptr<Driver> (*)(const Config&);

}  // namespace binlogsync::sql
