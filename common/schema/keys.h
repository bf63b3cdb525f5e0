#pragma once

#include <algorithm>
#include <vector>

#include "common/schema/columns.h"

// Works out a table's indexes and foreign keys from those it had and what a statement says.
namespace binlogsync::schema {

// `table` has its new columns, which are those of `drafts`, its engine and its `row_end`. Sets the indexes, makes the
// primary key's columns NOT NULL, and adds to `hidden_columns`.
void SetIndexes(Table& table, const Table& before, const TableSpec& spec, const std::vector<ColumnDraft>& drafts,
                const Dialect& dialect);

// `table` has its new columns and indexes.
void SetForeignKeys(Table& table, const Table& before, const TableSpec& spec, const std::vector<ColumnDraft>& drafts,
                    const Catalog& catalog, const Dialect& dialect);

// Whether the index starts with the parts, which a foreign key needs.
bool Serves(const Index& index, const std::vector<IndexPart>& parts, const Dialect& dialect);

// What a key on a column of `before` is on now; null if it was dropped. A new column of its name takes it over.
const Column* Successor(const std::string& name, const Table& before, const std::vector<ColumnDraft>& drafts);

// The item of that name, in any letter case; null if there is none.
template <class Items>
auto* FindNamed(Items& items, std::string_view name) {
  const auto found = std::ranges::find_if(items, [&](const auto& each) { return SameName(each.name, name); });
  return found == items.end() ? nullptr : &*found;
}

}  // namespace binlogsync::schema
