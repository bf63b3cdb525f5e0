#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/schema/syntax.h"

// Works out a table's columns from those it had and what a statement says.
namespace binlogsync::schema {

// The collation that `spec` gives within a table or a database that has `inherited`. Empty if that is needed and empty.
std::string ResolveCollation(const CharsetSpec& spec, const std::string& inherited, const Dialect& dialect);

struct ColumnDraft {
  Column column;
  std::optional<std::size_t> place_before;
  const ColumnSpec* spec = nullptr;  // Null for a column that the statement does not define.
  bool has_new_default = false;
  std::optional<Literal> new_default;  // Nothing for the implicit one.
};

// In their new order, complete but for defaults. `converted_collation` is that of CONVERT TO, or empty.
std::vector<ColumnDraft> DraftColumns(const Table& before, const TableSpec& spec, const std::string& table_collation,
                                      const std::string& converted_collation, const Dialect& dialect);

// Sets Column::default_value, once the primary key has had its say on NULL.
void SettleDefault(ColumnDraft& draft, const Dialect& dialect);

// What existing rows get in a new column whose default is settled. Empty if it is not known.
std::string FillOf(const ColumnDraft& draft, const Dialect& dialect);

}  // namespace binlogsync::schema
