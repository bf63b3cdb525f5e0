#pragma once

#include <vector>

#include "loader/tables.h"

// Tables linked by foreign key actions are followed, go stale and are copied together.
namespace binlogsync::loader {

// Follows the unselected ancestors that are needed and no others, and makes stale every table linked with a stale one.
void ReconcileCascadeGroups(Tables& tables);

// Drops the keys that were kept of an ancestor, and gives it back any table that it had when it was selected.
void DropAncestorCopy(Tables& tables, TableState& table);

// A followed table and those linked with it, sorted.
std::vector<TableName> GroupOf(Tables& tables, const TableName& name);

}  // namespace binlogsync::loader
