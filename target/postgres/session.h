#pragma once

#include <future>
#include <optional>
#include <string>
#include <vector>

#include "common/postgres/connection.h"
#include "common/service/metrics.h"

namespace binlogsync::postgres {

// One statement of a transaction, with the bytes that it sends.
struct Step {
  enum class Shortfall { kDrift, kExpected, kSuperseded };

  Query query;
  std::vector<std::string> buffers;  // What binary parameters borrow, or the data of a COPY.
  bool is_copy = false;
  std::string table;  // The source table, for messages.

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
  explicit Session(Connection connection) : connection_(std::move(connection)) {}

  void Queue(Step step);
  void Send();
  void Commit();

  // The connection, once all that was queued is done.
  Connection& Settled();

  // The same, in the open transaction or a new one.
  Connection& InTransaction();

 private:
  void Begin();
  void AwaitRunning();
  void Start(bool commit);

  Connection connection_;
  bool in_transaction_ = false;
  std::vector<Step> queued_;
  metrics::Tally tally_;       // Of the open transaction.
  std::future<void> running_;  // Last, so that its thread ends before the connection does.
};

}  // namespace binlogsync::postgres
