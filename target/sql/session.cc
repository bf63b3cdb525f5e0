#include "target/sql/session.h"

#include <fmt/core.h>

#include <utility>

#include "common/model/random_name.h"
#include "common/service/failpoint.h"
#include "common/service/vitals.h"

namespace binlogsync::sql {

bool HasOwnName(const std::string& name) { return LowerName(name).starts_with(kOwnPrefix); }

std::string OwnName(const Dialect& dialect, std::string_view purpose) {
  return dialect.ObjectName(fmt::format("{}{}{}", kOwnPrefix, purpose, RandomName()));
}

Place Session::PlaceOf(const Layout& table) const {
  if (const auto found = relocated_.find({table.schema, table.name}); found != relocated_.end()) return found->second;
  const std::string home = driver_->home();
  if (table.schema == kBookkeepingSchema && !home.empty()) {
    return {home, dialect().ObjectName(std::string(kOwnPrefix) + table.name)};
  }
  if (table.schema == kBookkeepingSchema && !HasOwnName(table.name)) {
    return {dialect().ObjectName(table.schema + driver_->own_schema_suffix()), dialect().ObjectName(table.name)};
  }
  if (HasOwnName(table.name)) {
    throw Error(ErrorCode::kTargetConflict,
                fmt::format("{} would get a name that starts with {}, as the bookkeeping's tables do",
                            table.source.ToString(), kOwnPrefix),
                fmt::format("put it in source.exclude, or set tables.{}.target_name", table.source.ToString()));
  }
  return {dialect().ObjectName(table.schema), dialect().ObjectName(table.name)};
}

void Session::Begin() {
  if (std::exchange(in_transaction_, true)) return;
  queued_.push_back({[this] {
    driver_->Begin();
    return 0;
  }});
}

void Session::Queue(std::shared_ptr<const Statement> statement, Rows rows, Sequel sequel) {
  if (rows.empty()) return;
  Begin();
  queued_.push_back({driver_->Prepare(std::move(statement), rows), std::move(sequel)});
}

void Session::RunSteps(std::vector<Step> steps) {
  for (Step& step : steps) {
    try {
      const std::uint64_t rows = std::exchange(step.job, {})();
      if (step.sequel.on_done) step.sequel.on_done(rows, *driver_, tally_);
    } catch (const DriverError& error) {
      if (step.sequel.on_failure) step.sequel.on_failure(error);
      throw;
    }
  }
}

void Session::AwaitRunning() {
  if (!running_.valid()) return;
  const vitals::Waiting waiting("the target");
  running_.get();
}

void Session::Send() {
  if (queued_.empty()) return;
  AwaitRunning();
  running_ = std::async(std::launch::async, &Session::RunSteps, this, std::exchange(queued_, {}));
}

void Session::Commit() {
  touched_.clear();
  relocated_.clear();
  if (!std::exchange(in_transaction_, false)) return;
  queued_.push_back({[this] {
    failpoint::Pass("loader.before_commit");
    driver_->Commit();
    failpoint::Pass("loader.after_commit");
    tally_.Publish();
    return 0;
  }});
  Send();
}

void Session::Rollback() {
  if (running_.valid()) std::exchange(running_, {}).wait();
  queued_.clear();
  touched_.clear();
  in_transaction_ = false;
  driver_->Rollback();
}

Session::Savepoint Session::Save() {
  InTransaction().Run(fmt::format("SAVEPOINT trial{}", ++depth_));
  return {depth_, tally_};
}

void Session::Release(const Savepoint& savepoint) {
  Driver& driver = Settled();
  if (dialect().traits().releases_savepoints) driver.Run(fmt::format("RELEASE SAVEPOINT trial{}", savepoint.depth));
  depth_ = savepoint.depth - 1;
}

void Session::RollBackTo(const Savepoint& savepoint) {
  queued_.clear();
  Settled().Run(fmt::format("ROLLBACK TO SAVEPOINT trial{}", savepoint.depth));
  tally_ = savepoint.tally;
  Release(savepoint);
}

metrics::Tally& Session::SettledTally() {
  Settled();
  return tally_;
}

Driver& Session::Settled() {
  AwaitRunning();
  RunSteps(std::exchange(queued_, {}));
  return *driver_;
}

Driver& Session::InTransaction() {
  Begin();
  return Settled();
}

std::optional<Refusal> AsRefusal(const Error& error) {
  const auto* refused = dynamic_cast<const DriverError*>(&error);
  if (refused == nullptr || error.code() != ErrorCode::kTargetRefused) return std::nullopt;
  const bool is_conflict = refused->fault() == DriverError::Fault::kDuplicate;
  if (!is_conflict && refused->fault() != DriverError::Fault::kRow) return std::nullopt;
  constexpr std::string_view kLead = "target: ";
  const std::string cause = error.what();
  const std::size_t lead = cause.find(kLead);
  return Refusal{cause.substr(lead == std::string::npos ? 0 : lead + kLead.size()), is_conflict};
}

}  // namespace binlogsync::sql
