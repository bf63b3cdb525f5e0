#pragma once

#include <map>
#include <mutex>

#include "common/monitor/lag_clock.h"
#include "common/monitor/report.h"
#include "common/service/metrics.h"
#include "loader/state.h"

namespace binlogsync::loader {

class Copies;
class Tables;

// A followed table as its stored state shows it.
monitor::TableReport ReportOf(const TableState& table, const std::map<std::string, std::string>& drift_records,
                              const std::map<TableName, std::uint64_t>& rejected_rows);

// What this process's loader shows to its monitor. It outlasts the loader's attempts. Thread-safe.
class Board {
 public:
  static Board& Get();

  void SetTables(std::vector<monitor::TableReport> tables);
  void SetApplied(std::int64_t epoch, std::int64_t segment);
  void CopyStarted(const std::string& table, std::uint64_t estimated_rows, double share_done);
  void CopyFailed(const std::string& table, const Error& error);

  struct Overview {
    std::int64_t epoch = 0;
    std::int64_t segment = 0;
    std::uint64_t tables = 0;
    std::map<std::string, std::uint64_t> tables_by_state;
    std::uint64_t drift_rows = 0;
    std::map<std::string, std::uint64_t> rejected_rows;  // Of the tables that have any.
    std::vector<monitor::TableReport> copies;            // Those under way or failing.
    std::optional<monitor::Trouble> lasting_failure;
  };

  // Its cost does not grow with the number of streaming tables.
  Overview Look();

  // The first `most`, with those that need attention in front.
  std::vector<monitor::TableReport> ListTables(std::size_t most);

 private:
  struct Progress {
    std::uint64_t estimated_rows = 0;
    std::uint64_t counted_before = 0;
    double share_done = 0;  // By earlier processes.
  };

  struct Failure {
    Error error;
    monitor::Clock::time_point at;
  };

  [[nodiscard]] monitor::TableReport Live(monitor::TableReport table) const;

  std::mutex mutex_;
  Overview overview_;
  std::vector<monitor::TableReport> tables_;
  std::map<std::string, Progress> progress_;
  std::map<std::string, Failure> failures_;
};

// Takes note of what one attempt of the loader does. Rows and positions count once their commit is durable.
class Telemetry {
 public:
  void BeginBatch() { open_.began = monitor::Clock::now(); }

  // Of the main stream, with the source's time.
  void SawTransaction(std::int64_t time) {
    if (open_.oldest == 0) HoldFirst(time);
  }

  [[nodiscard]] metrics::Tally& tally() { return open_.tally; }

  // After Target::Commit and Target::Settle.
  void Committed(const Checkpoint& checkpoint);
  void Settled();

  // Between transactions: adds new drift to that stored in the target, and shows the tables.
  void Publish(Tables& tables, const Copies& copies);

 private:
  struct Batch {
    monitor::Clock::time_point began;
    std::int64_t oldest = 0;
    metrics::Tally tally;
    std::int64_t epoch = 0;
    std::int64_t segment = 0;
    Position end;
  };

  void HoldFirst(std::int64_t time);
  bool StoreDrift(Target& target);
  bool CountRejected(Tables& tables);

  Batch open_;
  std::optional<Batch> committing_;
  std::optional<std::map<std::string, std::string>> drift_;
  std::map<TableName, std::uint64_t> rejected_;
  std::optional<monitor::Clock::time_point> rejected_counted_at_;
  std::optional<std::uint64_t> shown_revision_;
  monitor::Clock::time_point next_showing_;
};

// For the board, as a copy starts or resumes.
void NoteCopyStarted(Tables& tables, const snapshot::CopyPlan& plan,
                     const std::map<std::string, std::string>& receipts);
void NoteCopyFailed(const std::vector<TableName>& names, const Error& error);

}  // namespace binlogsync::loader
