#pragma once

#include <future>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/postgres/connection.h"
#include "common/service/metrics.h"
#include "target/postgres/dialect.h"

namespace binlogsync::postgres {

// One statement of a transaction, with the bytes that it sends.
struct Step {
  enum class Shortfall { kDrift, kExpected, kSuperseded };

  Query query;
  std::vector<std::string> buffers;  // What binary parameters borrow, or the data of a COPY.
  bool is_copy = false;
  bool finds_shared_key = false;  // Whether a row in its result is a key that several rows have.
  std::string table;              // The source table, for messages.

  // What it means, and what to run with the same parameters, if fewer rows than this are affected.
  std::uint64_t expected_rows = 0;
  Shortfall shortfall = Shortfall::kDrift;
  std::string repair_sql;

  // Adds a binary parameter for each buffer.
  void BindBuffers();
};

// Runs the steps in as few round trips as they allow. Drift is added to `tally`.
void RunSteps(Connection& connection, std::span<const Step> steps, metrics::Tally* tally = nullptr);

// Runs a connection's writes in the background, so that the next batch is prepared while the server applies this one.
class Session {
 public:
  explicit Session(Connection connection) : connection_(std::move(connection)), dialect_(DialectOf(connection_)) {}

  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] bool in_transaction() const { return in_transaction_; }

  // True once for each name, when the caller is to create that temporary table.
  bool LacksTemporaryTable(const std::string& name) { return temporary_tables_.insert(name).second; }

  // Whether the user may create any.
  bool CanHaveTemporaryTables();

  void Queue(Step step);

  // Calls `queue_steps` when the stretch ends, which is at the next commit or when the connection is next asked for.
  void Defer(std::function<void()> queue_steps) { deferred_.push_back(std::move(queue_steps)); }
  void EndStretch();
  [[nodiscard]] std::uint64_t stretch() const { return stretch_; }

  void Send();
  void Commit();

  // Of the open transaction, once all that was queued is done.
  metrics::Tally& SettledTally();

  // Savepoints nest, and each ends with one of the two calls. RollBackTo also clears a failure.
  struct Savepoint {
    std::set<std::string> temporary_tables;
    metrics::Tally tally;
  };
  Savepoint Save();
  void Release();
  void RollBackTo(const Savepoint& savepoint);

  // The connection, once all that was queued is done.
  Connection& Settled();

  // The same, in the open transaction or a new one.
  Connection& InTransaction();

 private:
  void Begin();
  void AwaitRunning();
  void Start(bool commit);

  Connection connection_;
  const Dialect& dialect_;
  std::set<std::string> temporary_tables_;
  bool in_transaction_ = false;
  std::optional<bool> can_have_temporary_tables_;
  std::vector<Step> queued_;
  std::vector<std::function<void()>> deferred_;
  std::uint64_t stretch_ = 1;
  metrics::Tally tally_;       // Of the open transaction.
  std::future<void> running_;  // Last, so that its thread ends before the connection does.
};

}  // namespace binlogsync::postgres
