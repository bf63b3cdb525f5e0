#pragma once

#include <map>
#include <optional>
#include <string>

#include "cli/jobs/bound_sql.h"
#include "cli/jobs/job.h"
#include "cli/jobs/state.h"
#include "target/target.h"

namespace binlogsync::jobs {

// Binds and runs one of the user's statements. A failure names it.
void RunStatement(Target& target, const Job& job, const std::string& statement, const NamedTable* table = nullptr);

// A task's target table, and the records that the job keeps about it. Changes join the given Target's transaction.
//
// The target takes every table that binlogsync made for a pipeline's, so a job gives up those that it makes, and knows
// them by a record of its own.
class Destination {
 public:
  // Borrows both.
  Destination(const Job& job, const Task& task);

  // Just its schema and name.
  [[nodiscard]] const Layout& place() const { return place_; }
  [[nodiscard]] std::string name() const { return place_.schema + "." + place_.name; }

  // Reads the table's state and its records, for the calls below. `rows` is what is to go into it. Throws
  // kTargetConflict if the table is a pipeline's.
  void Look(Target& target, const Layout& rows);
  [[nodiscard]] Occupancy occupancy() const { return occupancy_; }
  [[nodiscard]] const TableFacts& facts() const { return facts_; }
  // The source places of the columns in which the task takes an empty string for NULL.
  [[nodiscard]] std::vector<std::uint32_t> NullIfEmpty(const Layout& rows) const;
  [[nodiscard]] const std::optional<CreatedTable>& created() const { return created_; }

  [[nodiscard]] const std::map<std::string, std::string>& records() const { return records_; }
  void Put(Target& target, const std::string& name, const std::string& body);
  void Erase(Target& target, const std::string& name);

  void RunHooks(Target& target, const Statements& statements) const;

  // Gives a source's layout the table's name, and the names of the columns that its own go into. `first` is that of
  // the task's first source. Throws kConfig if their numbers differ.
  void Match(Layout& rows, const Layout& first) const;

  // With no key or index yet.
  void Create(Target& target, const Layout& rows);
  [[nodiscard]] bool lacks_indexes() const { return created_ && !created_->is_indexed; }
  void BuildIndexes(Target& target);
  void NoteIndexed(Target& target);  // After a BulkLoader has built them.

  // The shadow holds the rows that are to replace the table's, out of its readers' sight.
  [[nodiscard]] Layout Shadow(const Layout& rows) const;
  void CreateShadow(Target& target, const Layout& rows) const;
  void DropShadow(Target& target) const;
  [[nodiscard]] bool is_users() const { return occupancy_ != Occupancy::kAbsent && !created_; }

  // Gives the table the shadow's rows. With `may_reject`, that many of them may be left out for the table's
  // constraints.
  void Publish(Target& target, const Layout& rows, std::optional<std::uint64_t> may_reject, const std::string& origin);

 private:
  [[nodiscard]] StandingTable Standing(const Layout& rows) const;
  void Change(Target& target, const std::optional<CreatedTable>& result, const std::function<void()>& change);

  const Job& job_;
  const Task& task_;
  Layout place_;
  std::string kind_;  // Of its records.

  Occupancy occupancy_ = Occupancy::kAbsent;
  TableFacts facts_;
  Target::TextRows numeric_columns_;
  std::map<std::string, std::string> records_;
  std::optional<CreatedTable> created_;
};

}  // namespace binlogsync::jobs
