#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "cli/jobs/destination.h"
#include "cli/jobs/piece_copy.h"
#include "cli/jobs/run_context.h"

namespace binlogsync::jobs {

// The steps of one task. An attempt is Prepare, then Copy for each piece that it returns, then Finish; after a failure
// another attempt carries on from what is committed. Only calls of Copy may overlap.
class TableCopy {
 public:
  // Borrows both.
  TableCopy(RunContext& run, const Task& task);

  [[nodiscard]] const Destination& destination() const { return destination_; }
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }
  [[nodiscard]] bool can_be_retried() const { return destination_.facts().can_roll_back; }

  // Whether rows of an earlier run are in the table, for this one to add the rest.
  bool WillResume(Target& target);

  std::vector<std::size_t> Prepare(Sessions& sessions);
  void Copy(Sessions& sessions, std::size_t piece, const std::atomic<bool>& is_cancelled);
  void Finish(Sessions& sessions);

  // In place of another attempt. With no error the run was stopped. It throws nothing.
  void GiveUp(Sessions& sessions, const std::optional<Error>& error);

  // At the run's end: erases what the next run must not carry on from.
  void Close(Target& target, bool is_job_complete);

 private:
  [[nodiscard]] const Layout& rows() const { return readings_.front().layout(); }
  [[nodiscard]] bool matches_rows() const { return mode_ == Mode::kUpsert || mode_ == Mode::kReplace; }
  [[nodiscard]] std::string ProgressRecord() const;
  [[nodiscard]] std::string WatermarkRecord(const Source& source) const;
  [[nodiscard]] std::vector<std::string> IdentityOf(const Source& source) const;
  [[nodiscard]] std::uint64_t RowsRead() const;
  [[nodiscard]] std::map<std::string, std::uint64_t> Substitutions() const;  // By column.

  [[nodiscard]] bool ChoosesRowsByClock() const;
  [[nodiscard]] bool CleansUpFirst() const;

  void ChooseMode();
  void MatchColumns();
  std::optional<Progress> FindProgress(Target& target) const;
  void Plan(Sessions& sessions);
  std::string LastWatermark(const Source& source) const;
  void Start(Target& target);
  void CreateTable(Target& target);
  void ProvideTable(Target& target);
  void ForgetEarlierRuns(Target& target, bool was_empty);
  void Discard(Target& target, const std::string& record);
  void LoadReceipts(Target& target);
  void Publish(Sessions& sessions);
  void Conclude(Target& target);
  void Count(const std::string& status);

  RunContext& run_;
  const Task& task_;
  Destination destination_;
  Rejections rejections_;
  Outcome outcome_;

  Mode mode_;
  std::vector<Reading> readings_;  // For each source.
  Progress progress_;
  std::vector<PieceTally> tallies_;
  std::uint64_t rejected_at_publishing_ = 0;
};

}  // namespace binlogsync::jobs
