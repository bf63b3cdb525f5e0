#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/position.h"
#include "snapshot/copy_plan.h"
#include "target/target.h"

// What the loader keeps in the target, written in the same transactions as the rows. Each struct is stored as JSON;
// it may gain members, and keeps the names and meanings of those it has.
namespace binlogsync::loader {

// Kinds of records.
inline constexpr const char* kTableRecords = "table";
inline constexpr const char* kCopyRecords = "copy";
inline constexpr const char* kDatabaseRecords = "database";    // The default collation, as text.
inline constexpr const char* kCollationRecords = "collation";  // A CollationFold.
inline constexpr const char* kResyncRecords = "resync";        // Left by `binlogsync resync`, under a table's name.
inline constexpr const char* kOverlapRecords = "overlap";      // A ResumePoint: see Tables::overlap_end.
inline constexpr const char* kSourceRecords = "source";        // Its settings that DDL depends on, as text.
inline constexpr const char* kDriftRecords = "drift";          // A count as text, under TableName::ToString.
inline constexpr const char* kErrorRecords = "error";          // Why the pipeline is stopped, as text.

// How far staging has been read.
struct StreamCursor {
  std::int64_t segment = 0;
  ResumePoint at;
  // After a rewind to before what was applied: the transactions up to here come again and are passed over.
  std::optional<Position> applied_ahead;

  [[nodiscard]] const Position& applied() const { return applied_ahead ? *applied_ahead : at.position; }
};

struct Checkpoint {
  std::int64_t epoch = 0;  // Of staging, which the cursors' segment numbers belong to.
  StreamCursor stream;
  std::optional<StreamCursor> catch_up;  // Of the finished copies that are being brought level with `stream`.
  Selection selection;
  std::string mapping_fingerprint;
  std::uint64_t stale_tables = 0;
};

// Stored: add at the end only.
enum class TablePhase : std::uint8_t {
  kStale,      // It waits for a copy; its changes in the main stream are passed over.
  kStreaming,  // It equals the source at the checkpoint.
  kRetired,    // It is no longer followed, or the source lacks it.
};

// A selected table, or an ancestor that is kept because its changes cascade into one.
struct TableState {
  TableName name;
  TablePhase phase = TablePhase::kStale;
  std::optional<Table> definition;  // At the checkpoint if it streams; otherwise only a hint at its foreign keys.
  std::optional<StandingTable> target;
  bool filled = false;             // Whether readers have had a whole copy in `target`, which must stay until the next.
  bool dropped_at_source = false;  // Of a retired table that on_drop kept.
  std::string stale_reason;
  std::string last_mismatch;  // How its rows last differed from its definition, if no DDL has come since.
  std::uint64_t estimated_rows = 0;
  std::optional<StandingTable> released;  // Of an ancestor that was once selected: the table that it had then.
  std::optional<TableName> renamed_from;  // A name that it left free.
  std::int64_t renamed_at = 0;            // In Unix microseconds by the source's clock.
};

// A copy whose target tables exist.
struct CopyState {
  std::vector<TableName> names;
  snapshot::CopyPlan plan;
  StreamCursor from;             // At or before the plan's `low`. Staging keeps what follows.
  std::optional<Position> high;  // Set once it has joined the catch-up.
};

std::string Serialize(const Checkpoint& checkpoint);
std::string Serialize(const TableState& table);
std::string Serialize(const CopyState& copy);
Checkpoint ParseCheckpoint(std::string_view stored);
TableState ParseTableState(std::string_view stored);
CopyState ParseCopyState(std::string_view stored);

// Unlike TableName::ToString, distinct for "a.b"."c" and "a"."b.c".
std::string RecordName(const TableName& name);

}  // namespace binlogsync::loader
