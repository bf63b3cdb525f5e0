#include "target/postgres/session.h"

#include <utility>

#include "common/model/plural.h"
#include "common/service/failpoint.h"
#include "common/service/log.h"
#include "common/service/vitals.h"
#include "target/drift.h"
#include "target/postgres/errors.h"

namespace binlogsync::postgres {
namespace {

void HandleShortfall(Connection& connection, const Step& step, std::uint64_t missing, metrics::Tally* tally) {
  if (step.shortfall == Step::Shortfall::kSuperseded) {
    throw Error(ErrorCode::kSuperseded, "another loader has written this pipeline's state in the target");
  }
  if (step.shortfall == Step::Shortfall::kDrift) NoteDrift(step.table, missing, tally);
  if (!step.repair_sql.empty()) connection.Run(step.repair_sql, step.query.params);
}

void RunCopy(Connection& connection, const Step& step) {
  connection.StartCopy(step.query.sql);
  for (const std::string& data : step.buffers) connection.PutCopyData(data);
  connection.EndCopy();
}

}  // namespace

void Step::BindBuffers() {
  for (const std::string& buffer : buffers) query.params.push_back(Param::Binary(buffer));
}

void RunSteps(Connection& connection, std::span<const Step> steps, metrics::Tally* tally) {
  std::size_t first = 0;
  std::size_t offset = 0;  // From `first`, of the step that a failure belongs to.
  try {
    for (; first < steps.size(); first += std::exchange(offset, 0)) {
      if (steps[first].is_copy) {
        RunCopy(connection, steps[first]);
        offset = 1;
        continue;
      }
      std::vector<Query> queries;
      for (std::size_t at = first; at < steps.size() && !steps[at].is_copy; ++at) queries.push_back(steps[at].query);
      const std::vector<Result> results = connection.RunPipelined(queries, &offset);
      for (; offset < results.size(); ++offset) {
        const Step& step = steps[first + offset];
        if (step.finds_shared_key) RequireNoSharedKey(results[offset], step.table);
        const std::uint64_t affected = results[offset].affected_rows();
        if (affected < step.expected_rows) HandleShortfall(connection, step, step.expected_rows - affected, tally);
      }
    }
  } catch (const ServerError& error) {
    const std::size_t failed = first + offset;
    if (failed >= steps.size() || steps[failed].table.empty()) throw;
    throw Explained(error, steps[failed].table);
  }
}

void Session::Begin() {
  if (!std::exchange(in_transaction_, true)) queued_.push_back({.query = {"BEGIN"}});
}

void Session::Queue(Step step) {
  Begin();
  queued_.push_back(std::move(step));
}

void Session::EndStretch() {
  ++stretch_;
  for (const auto& queue_steps : std::exchange(deferred_, {})) queue_steps();
}

bool Session::CanHaveTemporaryTables() {
  if (!can_have_temporary_tables_) {
    can_have_temporary_tables_ =
        Settled().Run("SELECT has_database_privilege(current_database(), 'TEMP')").Integer(0, 0) != 0;
  }
  return *can_have_temporary_tables_;
}

void Session::AwaitRunning() {
  if (!running_.valid()) return;
  const vitals::Waiting waiting("the target");
  running_.get();
}

void Session::Start(bool commit) {
  AwaitRunning();
  running_ = std::async(std::launch::async, [this, commit, queued = std::exchange(queued_, {})]() mutable {
    const std::vector<Step> steps = std::move(queued);  // So that they are freed when done, not when waited for.
    RunSteps(connection_, steps, &tally_);
    if (!commit) return failpoint::Pass("loader.after_round");
    failpoint::Pass("loader.before_commit");
    connection_.Execute("COMMIT");
    failpoint::Pass("loader.after_commit");
    tally_.Publish();
  });
}

void Session::Send() {
  if (!queued_.empty()) Start(/*commit=*/false);
}

void Session::Commit() {
  EndStretch();
  if (std::exchange(in_transaction_, false)) Start(/*commit=*/true);
}

Session::Savepoint Session::Save() {
  InTransaction().Execute("SAVEPOINT trial");
  return {temporary_tables_, tally_};
}

void Session::Release() { Settled().Execute("RELEASE trial"); }

void Session::RollBackTo(const Savepoint& savepoint) {
  Settled().Execute("ROLLBACK TO trial; RELEASE trial");
  temporary_tables_ = savepoint.temporary_tables;
  tally_ = savepoint.tally;
}

metrics::Tally& Session::SettledTally() {
  Settled();
  return tally_;
}

Connection& Session::Settled() {
  AwaitRunning();
  EndStretch();
  const std::vector<Step> steps = std::exchange(queued_, {});
  RunSteps(connection_, steps, &tally_);
  return connection_;
}

Connection& Session::InTransaction() {
  Begin();
  return Settled();
}

}  // namespace binlogsync::postgres
