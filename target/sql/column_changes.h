#pragma once

#include "target/sql/journal.h"

namespace binlogsync::sql {

// Follows an ALTER on a table with rows. Added and renamed columns are journalled. The rest is not undone, since doing
// it again changes nothing, and the checkpoint stands right before the statement.
void AlterColumns(Journal& journal, const Place& place, const Layout& before, const Layout& after,
                  std::span<const ColumnChange> changes, OnDrop on_drop);

// What an emptied table is to be for `after`: the layout's columns, then the others that stay, and the key if the
// dialect builds that first.
ActualTable ShapeAfterReset(const Dialect& dialect, const ActualTable& table, const Layout& before, const Layout& after,
                            OnDrop on_drop);

// The user's unique indexes on the key of `before`, if `after` has another.
std::vector<Edit> DropOutdatedKey(const Dialect& dialect, const ActualTable& table, const Layout& before,
                                  const Layout& after, std::span<const ColumnChange> changes);

}  // namespace binlogsync::sql
