#pragma once

#include <future>
#include <map>
#include <set>

#include "common/service/metrics.h"
#include "target/sql/driver.h"

namespace binlogsync::sql {

// What starts the names of binlogsync's own tables, indexes and columns where they stand among the user's.
inline constexpr std::string_view kOwnPrefix = "binlogsync_";

bool HasOwnName(const std::string& name);

// A new name with that prefix.
std::string OwnName(const Dialect& dialect, std::string_view purpose = "");

// What becomes of a queued statement. Both may run in the background.
struct Sequel {
  std::function<void(std::uint64_t rows, Driver&, metrics::Tally&)> on_done;
  std::function<void(const DriverError&)> on_failure;  // May throw a better error.
};

// A connection whose writes run in the background, so that the next batch is prepared while the server applies this
// one.
class Session {
 public:
  Session(const Config& config, Connect connect) : config_(config), connect_(connect), driver_(connect(config_)) {}

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Dialect& dialect() const { return driver_->dialect(); }
  [[nodiscard]] std::unique_ptr<Driver> ConnectAgain() const { return connect_(config_); }

  // Where a layout's table is. Those in kBookkeepingSchema are beside the bookkeeping, unless they were relocated.
  [[nodiscard]] Place PlaceOf(const Layout& table) const;
  // Until the commit.
  void Relocate(const Layout& table, Place place) { relocated_[{table.schema, table.name}] = std::move(place); }

  // The tables that the transaction has used, on which another connection's DDL would wait for ever.
  void Touch(const Place& place) { touched_.insert(place); }
  [[nodiscard]] bool HasTouched(const Place& place) const { return touched_.contains(place); }

  void Queue(std::shared_ptr<const Statement> statement, Rows rows, Sequel sequel = {});
  void Send();
  void Commit();
  // Forgets what is queued, and waits.
  void Rollback();

  // Of the open transaction, once all that was queued is done.
  metrics::Tally& SettledTally();

  // Savepoints nest, and each ends with one of the two calls, as do those within it. RollBackTo also clears a failure.
  struct Savepoint {
    std::size_t depth = 0;
    metrics::Tally tally;
  };
  Savepoint Save();
  void Release(const Savepoint& savepoint);
  void RollBackTo(const Savepoint& savepoint);
  [[nodiscard]] bool has_savepoint() const { return depth_ > 0; }

  // The driver, once all that was queued is done.
  Driver& Settled();
  // The same, in the open transaction or a new one.
  Driver& InTransaction();

  void Interrupt() { driver_->Interrupt(); }

 private:
  struct Step {
    Driver::Job job;
    Sequel sequel;
  };

  void Begin();
  void RunSteps(std::vector<Step> steps);
  void AwaitRunning();

  Config config_;
  Connect connect_;
  std::unique_ptr<Driver> driver_;
  std::map<Place, Place> relocated_;
  std::set<Place> touched_;
  bool in_transaction_ = false;
  std::size_t depth_ = 0;
  std::vector<Step> queued_;
  metrics::Tally tally_;       // Of the open transaction.
  std::future<void> running_;  // Last, so that its thread ends before the connection does.
};

// Says why, if the error is the refusal of a row.
std::optional<Refusal> AsRefusal(const Error& error);

}  // namespace binlogsync::sql
