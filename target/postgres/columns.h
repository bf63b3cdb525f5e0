#pragma once

#include <span>
#include <string>

#include "common/postgres/connection.h"
#include "target/postgres/bound_table.h"
#include "target/target.h"

namespace binlogsync::postgres {

// The column as CREATE TABLE lists it.
std::string ColumnDefinition(const LayoutColumn& column, const Layout& layout, const std::string& type);

// Whether a target column stays as it is when its source column changes. A type that the user gave it does.
bool KeepsActualType(const LayoutColumn& was, const LayoutColumn& now, const ActualColumn& actual);

enum class Rows { kPresent, kNone };

// Gives the table of `before` the columns of `after`, and drops the indexes that `after` does not want.
void ChangeColumns(Connection& connection, const Layout& before, const Layout& after,
                   std::span<const ColumnChange> changes, OnDrop on_drop, Rows rows);

// Pairs the columns of two layouts by name.
std::vector<ColumnChange> MatchColumnsByName(const Layout& before, const Layout& after);

}  // namespace binlogsync::postgres
