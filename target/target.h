#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/config/mapping.h"
#include "common/model/collation_fold.h"
#include "common/model/delta.h"
#include "common/model/layout.h"
#include "target/reject_store.h"
#include "target/row_encoder.h"

// What the loader and the snapshot need of a database that they fill. A Layout names a table in it.
namespace binlogsync {

struct Position;

// A free name for a table or a column that outlived the source's, which now uses its name again.
std::string NameForKept(const std::string& name);

struct RowLookup {
  std::vector<std::uint32_t> by;         // The layout's key, or one of its `lookups`. Empty for all rows.
  bool by_collation = false;             // Whether text in `values` is folded, and matches by the source's collation.
  std::vector<std::string_view> values;  // Distinct; each has a cell for every column of `by`.
  std::vector<std::uint32_t> wanted;     // Ascending. The cells of other columns come back as not logged.
};

// Changes and reads one table in its Target's transaction. It dies before any DDL on the table.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  virtual RowEncoder& encoder() = 0;

  // Whether the table has columns that no source column maps to.
  [[nodiscard]] virtual bool HasColumnsOfItsOwn() const = 0;

  // Cells of two columns compare only if this is the same for both. It is "text" where lookups can go by collation.
  [[nodiscard]] virtual std::string CellFormat(std::size_t column) const = 0;

  // Whether the target has the rows, as completing a partial one takes. If not, it will after the next copy.
  virtual bool RequireRows() { return true; }

  // Queues the changes; they need not outlive the call. Call Target::Send before the table's next delta.
  virtual void Apply(const TableDelta& delta) = 0;

  // Hands over the matching rows as they were at the call, in pages, until `visit` returns false. `visit` may write.
  virtual void Lookup(const RowLookup& lookup, const std::function<bool(std::vector<std::string>&)>& visit) = 0;
};

// What a BulkLoader does with a row whose key the table has: refuses it, sets the layout's columns in the row that is
// there, or puts it in that row's place. The key is the target table's own, and the last row for a key wins.
enum class WriteMode { kInsert, kUpsert, kReplace };

// Fills tables that no reader relies on yet, over a connection of its own.
class BulkLoader {
 public:
  virtual ~BulkLoader() = default;

  // Starts a transaction that adds rows to `into` and leaves the record `receipt` of kind `kind`. Throws kSuperseded if
  // that record exists. The encoder lives until Commit.
  virtual RowEncoder& Begin(const Layout& into, const std::string& kind, const std::string& receipt) = 0;
  virtual void Write(std::span<const std::string_view> rows) = 0;
  // Writes and waits. If the target rejects one of the rows, undoes them all, says why, and the transaction goes on.
  virtual std::optional<Refusal> TryWrite(std::span<const std::string_view> rows) = 0;
  virtual void RecordAltered(std::span<const AlteredValue> altered) = 0;
  virtual void Commit() = 0;

  // Builds the key and the indexes that the table still lacks.
  virtual void BuildIndexes(const Layout& table) = 0;

  // From another thread: breaks off the current statement.
  virtual void Interrupt() = 0;
};

enum class Occupancy { kAbsent, kEmpty, kHasRows };

// For each column after an ALTER: where it was in the layout before, or else what existing rows hold in it.
struct ColumnChange {
  std::optional<std::uint32_t> place_before;
  Value fill;
};

// A table that exists in the target.
struct StandingTable {
  Layout layout;
  bool adopted = false;  // Made by the user.

  bool operator==(const StandingTable&) const = default;
};

// What a copy job has to know of a table that it may not have made.
struct TableFacts {
  std::string sql_name;  // Qualified and quoted, for the user's own statements. Set for an absent table too.
  std::vector<std::string> columns;  // In order. Empty if the table is absent, or takes any columns, as a file does.
  bool has_key = false;              // A primary or unique key for kUpsert to go by.
  bool can_roll_back = true;         // Whether rows that a BulkLoader did not commit are gone. Not so with MyISAM.
};

// Creates, changes and drops tables in its Target's transaction. What the user attached to a table stays, or the change
// fails with kTargetConflict and names it.
class TableEditor {
 public:
  virtual ~TableEditor() = default;

  virtual Occupancy Examine(const Layout& table) = 0;
  virtual TableFacts FactsOf(const Layout& table) = 0;

  // With no key or index yet. A column takes its type from `like` if it is mapped there as it is here.
  virtual void Create(const Layout& table, const StandingTable* like) = 0;
  virtual void BuildIndexes(const Layout& table) = 0;

  // Throws kTargetConflict unless the user's table can take the rows.
  virtual void CheckAdoptable(const Layout& table) = 0;
  virtual void Adopt(const Layout& table) = 0;
  // Makes a table that was created or adopted foreign.
  virtual void Disown(const Layout& table) = 0;

  // Whether the name is that of a table which was neither created nor adopted here.
  virtual bool IsForeign(const Layout& table) = 0;

  // Whether Alter can do it. If not, the table is copied again.
  virtual bool CanAlter(const Layout& /*before*/, const Layout& /*after*/, std::span<const ColumnChange> /*changes*/) {
    return true;
  }
  // Keeps the rows.
  virtual void Alter(const Layout& before, const Layout& after, std::span<const ColumnChange> changes) = 0;
  // Removes the rows and binlogsync's indexes, ready for a BulkLoader.
  virtual void Reset(const Layout& before, const Layout& after) = 0;
  virtual void Truncate(const Layout& table) = 0;
  virtual void Drop(const Layout& table) = 0;
  virtual void Move(const Layout& from, const Layout& to) = 0;

  // Puts the rows under the name `aside`, leaving the views and grants with a table that is about to be replaced.
  virtual void SetAside(const StandingTable& table, const Layout& aside) = 0;

  // Gives `table` the rows and the columns of `incoming`, which goes away. Views and grants stay.
  virtual void Replace(const StandingTable& table, const Layout& incoming) = 0;

  // Needed before a table with a lookup by text of this collation is indexed.
  virtual void DefineCollation(const std::string& name, const CollationFold& fold) = 0;
};

// When a batch ends, and when the next may start if that one was not full.
struct Batching {
  std::uint64_t bytes = 0;
  std::chrono::milliseconds interval{0};
  std::uint64_t locks = 1000;  // One for each table and each of its indexes.
};

// One pipeline's session with a transactional target. Writes join one transaction that Commit ends. They run in the
// background, so a failure may surface in any later call; after one, drop the Target and start from what is stored.
class Target {
 public:
  virtual ~Target() = default;

  // Makes this the pipeline's only loader, unless there is one.
  virtual bool TryLock() = 0;
  // Whether another session is that.
  virtual bool HasLoader() = 0;

  // As configured, or else as suits the target.
  [[nodiscard]] virtual Batching batching() const = 0;

  // Bookkeeping: opaque records by kind and name.
  virtual std::map<std::string, std::string> Load(const std::string& kind) = 0;
  virtual void Put(const std::string& kind, const std::string& name, std::string body) = 0;
  virtual void Erase(const std::string& kind, const std::string& name) = 0;
  virtual void EraseAll(const std::string& kind) = 0;

  virtual std::optional<std::string> LoadCheckpoint() = 0;

  virtual TableEditor& editor() = 0;
  virtual RejectStore& rejects() = 0;
  virtual std::unique_ptr<TableWriter> Open(const Layout& table) = 0;
  virtual void RecordAltered(const TableName& table, std::span<const AlteredValue> altered) = 0;
  virtual void ForgetAltered(const TableName& table) = 0;

  // Runs a statement of the user's after the queued writes, and returns its rows as text.
  using TextRows = std::vector<std::vector<std::optional<std::string>>>;
  virtual TextRows RunSql(const std::string& statement) = 0;

  // Starts on the queued writes once the earlier ones are done.
  virtual void Send() = 0;

  // Tells where the source stands at the next Commit, for a target that shows it to readers.
  virtual void NotePosition(const Position& /*position*/) {}

  // Sends, and commits with the checkpoint, if one is given. Fails with kSuperseded if the stored checkpoint is no
  // longer the one that this session last loaded or wrote. When it returns, the commit before it is durable.
  virtual void Commit(std::optional<std::string> checkpoint) = 0;

  // Sends, and waits until all is done.
  virtual void Settle() = 0;

  // Between transactions: does the upkeep that is due and that the server does not do by itself. Cheap to call often.
  // `is_last` says that the session is about to end.
  virtual void Maintain(bool is_last) = 0;
};

// Creates the bookkeeping if it is missing.
std::unique_ptr<Target> OpenTarget(const Config& config);

std::unique_ptr<BulkLoader> OpenBulkLoader(const Config& config, WriteMode mode = WriteMode::kInsert);

}  // namespace binlogsync
