#pragma once

#include <map>
#include <set>
#include <string>

#include "common/config/config.h"
#include "common/mysql/connection.h"
#include "loader/state.h"
#include "loader/table_index.h"
#include "loader/telemetry.h"
#include "target/careful_writer.h"

namespace binlogsync::loader {

// The tables that a pipeline follows, and the target tables that it owns for them. Changes are queued in the target's
// open transaction, so they commit with the checkpoint.
class Tables {
 public:
  // Loads the stored state.
  Tables(const Config& config, Target& target);

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] Target& target() const { return target_; }

  [[nodiscard]] RejectPolicy& reject_policy() { return reject_policy_; }
  [[nodiscard]] Telemetry& telemetry() { return telemetry_; }

  // A new connection each time: the loader needs the source rarely, and an idle one would time out.
  [[nodiscard]] mysql::Connection ConnectToSource() const;
  // Tells which of a list of hosts are of use. The cursor must outlive this.
  void Follow(const StreamCursor& stream) { stream_ = &stream; }

  [[nodiscard]] std::map<TableName, TableState>& all() { return tables_; }
  [[nodiscard]] TableState* Find(const TableName& name);
  // Null for a retired table too.
  [[nodiscard]] TableState* FindFollowed(const TableName& name);
  [[nodiscard]] bool IsSelected(const TableName& name) const { return config_.source.selection.Contains(name); }
  [[nodiscard]] std::uint64_t stale_count() const { return index_.stale().size(); }

  // Of the tables as they were last saved.
  [[nodiscard]] TableIndex& index() { return index_; }

  // Counts the changes to any table's state, for those who derive something from it.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  // Makes a state if there is none. Save it.
  TableState& Ensure(const TableName& name);
  void Save(const TableState& table);
  void Erase(const TableName& name);

  // Has the table copied again, or for the first time.
  void MarkStale(const TableName& name, const std::string& reason);

  // How the table should be in the target: as the config says, or keys alone for an unselected ancestor.
  Layout WantedLayout(const Table& definition);

  // Throws kTargetConflict unless the layout's name is free, or has a table of the user's that may be taken over.
  Occupancy CheckClaim(const Layout& layout);

  // Gives a table with no target one: a new one without indexes, or the user's. Returns what stood there.
  Occupancy Claim(TableState& table, const Layout& layout);

  // Lets go of the table's target if the user has put another in its place. Call it before any DDL on that.
  void ConfirmOwnership(TableState& table);

  // Gives a name back the views and grants that it lost to a rename a short while before `time`, as it is about to get
  // a table again.
  void RecallFromRename(const TableName& name, std::int64_t time);

  // Gives the table an empty target with this layout, and with none of binlogsync's indexes.
  void MakeEmpty(TableState& table, const Layout& layout);

  // Follows the config or a new name: a streaming table whose columns are now mapped differently goes stale.
  void Remap(TableState& table);

  // The source no longer has the table.
  void Drop(const TableName& name);

  // Defines in the target the collations that the layout's lookups go by.
  void LearnCollations(const Layout& layout);
  [[nodiscard]] const CollationFold& Fold(const std::string& collation) const { return folds_.at(collation); }

  [[nodiscard]] std::string DatabaseCollation(const std::string& database) const;
  void SetDatabaseCollation(const std::string& database, const std::string& collation);

  // While the binlog from source.start_at is replayed: the target's tables may hold the effects of the transactions
  // up to here, and the definitions are those of this point. Otherwise null.
  [[nodiscard]] const Position* overlap_end() const { return overlap_end_ ? &*overlap_end_ : nullptr; }
  void SetOverlapEnd(std::optional<Position> end);
  // Of a table that is created without naming one.
  [[nodiscard]] const std::string& default_engine() const { return default_engine_; }
  void SetDefaultEngine(const std::string& engine);

 private:
  TableState* OwnerOf(const Layout& place);

  const Config& config_;
  Target& target_;
  const StreamCursor* stream_ = nullptr;
  RejectPolicy reject_policy_{config_.target.reject_limit};
  std::map<TableName, TableState> tables_;
  TableIndex index_{config_.source.selection};
  std::map<std::string, std::string> database_collations_;
  std::string default_engine_;
  std::map<std::string, CollationFold> folds_;
  std::optional<Position> overlap_end_;
  std::uint64_t revision_ = 0;
  Telemetry telemetry_;
};

// The same columns under a new name among the bookkeeping.
Layout Scratch(Layout layout, std::string_view prefix);

ExistingTables ExistingPolicy(const Config& config, const Layout& layout);

// Throws kTargetConflict unless the user's table in the layout's place may be taken over.
void RequireTakeable(const Config& config, TableEditor& editor, const Layout& layout, Occupancy occupancy);
[[noreturn]] void ThrowSharedPlace(const TableName& owner, const Layout& layout);

bool SamePlace(const Layout& one, const Layout& other);

}  // namespace binlogsync::loader
