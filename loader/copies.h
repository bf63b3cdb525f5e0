#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "common/service/retry.h"
#include "loader/progress.h"
#include "loader/routes.h"
#include "loader/tables.h"
#include "snapshot/copier.h"

namespace binlogsync::loader {

// Takes stale tables back into the stream. A copy is planned, given target tables, filled in the background, brought
// level with the main stream by the catch-up, and published. Changes are queued in the target's open transaction.
class Copies {
 public:
  // Loads the stored copies, and resumes those that can be.
  Copies(Tables& tables, Persistence persistence, CopyProgress& progress);

  // Whether Advance has anything to do.
  [[nodiscard]] bool HasNews();

  // Starts copies for the stale tables and takes the copier's reports. Call it between two transactions of the main
  // stream, which is at `stream`; then commit, and call StartPrepared.
  void Advance(const StreamCursor& stream);
  void StartPrepared();

  [[nodiscard]] bool empty() const { return copies_.empty(); }
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  // One of monitor::table_state, for a stale table.
  [[nodiscard]] const char* StateOf(const TableName& name) const;

  // Gives up the copy of this table's group, if there is one. The tables stay stale.
  void Cancel(const TableName& name);

  // The same, and the next copy of the table reads it at one position.
  void CancelAsInexact(const TableName& name);

  // Whether the table has a copy under way that will give it this layout.
  [[nodiscard]] bool CopiesAs(const TableName& name, const Layout& layout) const;

  // Whether the table's copy holds the effects of this transaction.
  [[nodiscard]] bool Includes(const TableName& name, const TransactionId& transaction) const;

  // The definition that the table is being copied with, if it holds just before this transaction.
  [[nodiscard]] const Table* DefinitionBefore(const TableName& name, const TransactionId& transaction) const;

  // The earliest cursor that a copy outside the catch-up will need.
  [[nodiscard]] std::optional<StreamCursor> EarliestNeed() const;
  void Rewind(const ResumePoint& start);

  // Puts the finished copies in a new catch-up, and returns where it starts.
  std::optional<StreamCursor> FormCatchUp();
  [[nodiscard]] bool catching_up() const;
  [[nodiscard]] Routes CatchUpRoutes() const;

  // With the catch-up level with the main stream: publishes copies that are whole there.
  bool Publish(const StreamCursor& stream);

 private:
  enum class Phase { kPlanning, kPrepared, kCopying, kFinished, kCatchingUp };

  struct Copy {
    Phase phase = Phase::kPlanning;
    CopyState state;
    std::optional<Position> high;  // While it is finished and waits for a catch-up.
    std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
    unsigned refusals = 0;  // Of its rows, when they were to replace the table's.
    std::chrono::steady_clock::time_point next_try;
    bool has_failed = false;
  };

  void Resume(const std::string& id, CopyState state);
  void Schedule(const StreamCursor& stream);
  const Copy& Request(const std::vector<TableName>& group, const StreamCursor& stream);
  void ExpectRowsOfWaiting();
  void TakePlan(Copy& copy, snapshot::CopyPlan plan);
  void Prepare(const std::string& id, Copy& copy);
  void TakeFailure(const std::string& id, const snapshot::CopyFailed& failure);
  void ReportFailure(const std::string& id, const Error& error, unsigned failures);
  std::set<std::string> ConfirmOtherServers(const Position& stream);
  bool ReplaceRows(const std::string& id, Copy& copy);
  void PutOff(const std::string& id, Copy& copy, const StreamCursor& stream);
  void PublishCopy(const Copy& copy);
  void Save(const std::string& id, const Copy& copy);
  void Discard(const std::string& id);
  void Forget(const std::string& id);
  [[nodiscard]] const Copy* CopyOf(const TableName& name) const;
  [[nodiscard]] const snapshot::TableCopy* PreparedCopyOf(const TableName& name) const;

  Tables& tables_;
  Persistence persistence_;
  CopyProgress& progress_;
  std::map<std::string, Copy> copies_;
  std::map<TableName, std::string> copy_ids_;
  std::set<TableName> expected_ahead_;  // They wait for a copy, and the progress counts their rows already.
  std::set<TableName> must_be_exact_;
  std::map<TableName, unsigned> failures_;
  std::chrono::steady_clock::time_point next_confirmation_;
  std::uint64_t revision_ = 0;
  std::optional<std::uint64_t> scheduled_at_;  // The sum of the tables' revision and this one.
  snapshot::Copier copier_;
};

}  // namespace binlogsync::loader
