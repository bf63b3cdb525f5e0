#pragma once

#include "target/sql/session.h"

namespace binlogsync::sql {

// The column that binlogsync makes for the layout's.
ActualColumn DeclaredColumn(const Dialect& dialect, const Layout& layout, std::uint32_t place);

// Null if the table lacks it.
const ActualColumn* FindColumn(const Dialect& dialect, const ActualTable& table, const LayoutColumn& column);

// Whether binlogsync made it.
bool IsOwnIndex(const ActualTable& table, const ActualIndex& index);

// Whether the index allows no two rows with the same values in just these columns.
bool IsUniqueOn(const ActualIndex& index, const std::vector<std::string>& columns);

// A layout, and the table that takes its rows.
struct BoundTable {
  // Throws kTargetConflict if the table or one of the columns is missing.
  BoundTable(const Dialect& dialect, const Layout& layout, ActualTable table);

  std::string source_name;
  ActualTable actual;
  std::vector<ActualColumn> columns;  // For each of the layout's.
  std::vector<Field> written;         // Those that are not generated, in whole rows.
  std::vector<Field> key_in_row;
  std::vector<Field> key_alone;
  std::vector<ActualColumn> extras;  // The columns that no source column maps to, bar generated ones.
  bool has_unique_key = false;
  bool has_other_unique_index = false;
  bool has_users_unique_index = false;

  // Has a failure name the table.
  [[nodiscard]] Sequel Explaining() const;
};

// Throws the error with the table's name and the next step. Only binlogsync's own key refuses duplicates unless
// `has_users_unique_index`.
[[noreturn]] void ThrowExplained(const DriverError& error, const std::string& table, bool has_users_unique_index);

std::string SelectFrom(const Dialect& dialect, const Place& place, std::span<const ActualColumn> columns);

// `lead`, and a WHERE for the rows whose cells are those of `by`.
Statement Where(const Dialect& dialect, const std::string& lead, Fields by, bool is_exact = false);

// It is run for each row. `also` is any further assignments, each led by a comma.
Statement UpdateStatement(const Dialect& dialect, const Place& place, Fields set, Fields by,
                          const std::string& also = "");

// Cuts values, each for so many parameters, into pieces for Driver::Select.
void ForEachMatchable(const Dialect& dialect, Rows values, std::size_t parameters,
                      const std::function<void(Rows)>& visit);

inline std::shared_ptr<const Statement> Shared(Statement statement) {
  return std::make_shared<const Statement>(std::move(statement));
}

// Throws kConfig if the target is the source and rows written to `table` would change what is read. With
// `is_followed`, that is so for any selected table.
void RefuseSource(Driver& driver, const Config& config, const Layout& table, const Place& place, bool is_followed);

}  // namespace binlogsync::sql
