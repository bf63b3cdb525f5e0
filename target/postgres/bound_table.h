#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/layout.h"
#include "common/postgres/connection.h"
#include "target/postgres/placement.h"
#include "target/postgres/types.h"

namespace binlogsync::postgres {

// A column as the target's catalogue has it.
struct ActualColumn {
  std::string name;
  int number = 0;
  std::string base_type;  // Without a modifier.
  std::string type;
  bool not_null = false;
};

// A table as the target's catalogue has it.
struct ActualTable {
  std::string sql_name;
  std::vector<ActualColumn> columns;  // Empty if there is no such table.
  std::int64_t oid = 0;

  // By the name that the column would get here, or else by that name in another letter case.
  [[nodiscard]] const ActualColumn* Find(const LayoutColumn& column) const;
};

ActualTable ReadActualTable(Connection& connection, const Layout& layout);

struct BoundColumn {
  std::string sql_name;
  ActualColumn actual;
  Wire wire;
  bool digested = false;      // A key column that is too long for an index, which holds its digest.
  std::string fold_function;  // Of a text column: brings it to one spelling of its source collation.
  // Set if two source values can become one here: what the cell of such a value contains.
  std::optional<std::string_view> merge_mark;

  [[nodiscard]] bool needs_cast() const { return wire.type != actual.base_type; }
};

// A layout matched with the table that stands in the target.
struct BoundTable {
  std::string source_name;
  std::string sql_name;
  std::vector<BoundColumn> columns;  // As in the layout.
  std::vector<std::uint32_t> key;
  std::vector<ActualColumn> extra_columns;  // The user's.
  bool has_other_unique_index = false;
  std::int64_t oid = 0;
  Placement placement;
  std::string given_in;  // The table from which statements take their rows. Empty if those are parameters.

  [[nodiscard]] std::vector<int> key_numbers() const;
  // Whether the server can have a unique index on the key.
  [[nodiscard]] bool can_enforce_key() const;
  // Whether it cannot, and the source's own check is not enough.
  [[nodiscard]] bool needs_key_check() const;

  [[nodiscard]] std::vector<Wire> wires() const;
};

// Throws kTargetConflict if the table or one of its columns is missing.
BoundTable Bind(Connection& connection, const Layout& layout);

// Schema and table, quoted.
std::string SqlName(const Layout& layout);

std::string FoldFunctionName(const std::string& collation);

// Whether an index entry could outgrow what a B-tree takes.
bool IsTooLongToIndex(const Layout& layout, const std::vector<std::uint32_t>& places);

// Whether the column is one of those that make it so.
bool IsLongColumn(const LayoutColumn& column);

}  // namespace binlogsync::postgres
