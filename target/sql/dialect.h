#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/model/layout.h"
#include "target/sql/catalog.h"

namespace binlogsync::sql {

// A marker in a Statement, and the cell of a row that it stands for.
struct Parameter {
  std::string before;  // The text that leads up to it.
  std::uint32_t cell = 0;
  ActualColumn column;
  bool is_compared = false;  // Rather than stored. Then the cell is never NULL.
};

// SQL for many rows: `head`, a part for each row with `separator` between them, and `tail`. A row's part is each
// parameter's text and marker, and then `after`. Running it once for each row has the same effect, and is the only way
// if there is no separator.
struct Statement {
  std::string head;
  std::vector<Parameter> parameters;
  std::string after;
  std::string separator;
  std::string tail;
  std::vector<std::uint32_t> distinct_cells;  // If any: rows that agree in all of them may not share one text.
  std::optional<Place> adds_to;               // Of an INSERT. With no `tail`, it adds every row.

  // With "?" for each marker.
  [[nodiscard]] std::string Text(std::size_t rows = 1) const;
};

// A column, and where rows have their cell for it.
struct Field {
  ActualColumn column;
  std::uint32_t cell = 0;
};

using Fields = std::span<const Field>;

// One change to a table.
struct Edit {
  enum class Kind { kDropIndex, kDropColumn, kRenameColumn, kChangeColumn, kAddColumn, kAddIndex };

  Kind kind = Kind::kAddColumn;
  ActualColumn was;  // Of a column that is dropped, renamed or changed.
  ActualColumn now;  // Of one that is renamed, changed (in type, NOT NULL or place) or added.
  // The column to put it after; an empty name for the first place. Only for a dialect that `orders_columns`.
  std::optional<std::string> after;
  std::string fill;  // A Literal for the rows that an added column finds. It must not stay as a default.
  ActualIndex index;
};

struct Traits {
  bool builds_key_first = false;      // CreateTable is given the key, because rows are stored in its order.
  bool orders_columns = false;        // See Edit::after.
  bool moves_across_schemas = false;  // Whether RenameTables can.
  bool changes_types = true;          // Of columns with values. If not, or if CanRetype says no, the table is copied.
  bool releases_savepoints = true;
  bool upsert_counts_inserts = false;  // Whether running an Upsert returns how many rows were new. Else UPDATE is used.
  std::size_t most_matched_rows = 200;  // In one Driver::Select.
  std::size_t most_parameters = 2000;   // Likewise.
  // Where sessions have no named locks: what ends a SELECT so that it locks its rows or fails at once. A lock is then a
  // row that a connection of its own keeps locked.
  std::string row_lock_clause;
};

// The SQL of one kind of database. It does no I/O, and is used from several threads. What has a default is standard
// SQL.
class Dialect {
 public:
  virtual ~Dialect() = default;

  [[nodiscard]] virtual const Traits& traits() const = 0;

  // A configured name as the catalogue is to have it: in its letter case, and short enough. It must be idempotent.
  [[nodiscard]] virtual std::string ObjectName(const std::string& name) const = 0;  // Of schemas and indexes too.
  [[nodiscard]] virtual std::string ColumnName(const std::string& name) const { return ObjectName(name); }
  [[nodiscard]] virtual std::string Quote(const std::string& name) const;
  [[nodiscard]] virtual std::string Qualified(const Place& place) const;

  // The column that a layout's is to become, minding `type_override`. The core sets its name, and `not_null` unless
  // `empty_is_null` forbids that. Without an override, `type` must be what Driver::Describe then gives, or the column
  // passes for one that the user retyped. Bookkeeping tables are declared this way too.
  [[nodiscard]] virtual ActualColumn Declare(const LayoutColumn& column, bool in_key) const = 0;
  [[nodiscard]] virtual bool CanRetype(const ActualColumn& /*was*/, const ActualColumn& /*now*/) const {
    return traits().changes_types;
  }

  // The index to build on these columns, less its name; for a key, a unique one if that can be had. None if none can.
  // `may_be_primary` says that the table is marked.
  [[nodiscard]] virtual std::optional<ActualIndex> PlanIndex(std::span<const ActualColumn> columns, bool is_key,
                                                             bool may_be_primary) const;

  // Whether `=` on the column holds equal just what that collation of the source does. If not, cascades scan the table.
  [[nodiscard]] virtual bool ComparesAs(const ActualColumn& /*column*/, const std::string& /*collation*/) const {
    return false;
  }

  // DDL, as statements to run in order.
  using Script = std::vector<std::string>;
  [[nodiscard]] virtual Script CreateSchema(const std::string& name) const;
  [[nodiscard]] virtual Script CreateTable(const ActualTable& table) const;  // With its indexes.
  [[nodiscard]] virtual Script DropTable(const Place& place) const;
  [[nodiscard]] virtual Script Truncate(const Place& place) const;
  // In order, and all at once if that can be.
  [[nodiscard]] virtual Script RenameTables(std::span<const std::pair<Place, Place>> moves) const;
  // The edits come in the order of their kinds, but changed and added columns in that of the table. None takes a name
  // that another frees.
  [[nodiscard]] virtual Script AlterTable(const Place& place, std::span<const Edit> edits) const;

  // For Edit::fill. With none, the column is added as nullable and filled by an UPDATE.
  [[nodiscard]] virtual std::optional<std::string> Literal(const ActualColumn& /*column*/,
                                                           std::string_view /*cell*/) const {
    return std::nullopt;
  }

  // A query that gives a row if the table has one, and stops there.
  [[nodiscard]] virtual std::string SelectAnyRow(const Place& place) const;
  // The expression by which Driver::Select reads a column.
  [[nodiscard]] virtual std::string Selected(const ActualColumn& column) const { return Quote(column.name); }
  // A condition, with no WHERE, for the rows that have these values. It may hold for more, as a collation does, unless
  // `is_exact` is asked of a dialect with a DeleteLimit. There is at least one field, and each is comparable.
  [[nodiscard]] virtual Statement Match(Fields fields, bool is_exact) const;
  // What follows a DELETE's condition so that at most so many rows go. Empty if there is no such thing.
  [[nodiscard]] virtual std::string DeleteLimit(std::uint64_t /*rows*/) const { return ""; }

  [[nodiscard]] virtual Statement Insert(const Place& place, Fields fields) const;
  // Sets `set` in the rows with these keys, which are distinct. With none, a plain UPDATE is run for each row.
  [[nodiscard]] virtual std::optional<Statement> UpdateMany(const Place& /*place*/, Fields /*set*/,
                                                            Fields /*key*/) const {
    return std::nullopt;
  }
  // Sets `fields`, which include those of `key`, in the row with that key, or adds one. The last row for a key wins.
  [[nodiscard]] virtual Statement Upsert(const Place& place, Fields fields, Fields key) const = 0;
  // Where any unique index sets off an Upsert's ON DUPLICATE KEY UPDATE: how that names a new value. Otherwise empty.
  [[nodiscard]] virtual std::string NewValue(const ActualColumn& /*column*/) const { return ""; }
  // As Upsert, for whole rows. With none, they are deleted and inserted.
  [[nodiscard]] virtual std::optional<Statement> Replace(const Place& /*place*/, Fields /*fields*/) const {
    return std::nullopt;
  }

 protected:
  // Name, type, the default if one is given, and NOT NULL.
  [[nodiscard]] std::string Definition(const ActualColumn& column, const std::string& fill = "") const;
  // The default AlterTable runs these in turn.
  [[nodiscard]] virtual Script Apply(const Place& place, const Edit& edit) const;
};

// `name` if it has at most `most_bytes`; else its start, "_" and its CRC-32 in hex.
std::string Shortened(const std::string& name, std::size_t most_bytes);

}  // namespace binlogsync::sql
