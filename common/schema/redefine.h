#pragma once

#include <string>
#include <vector>

#include "common/schema/syntax.h"

namespace binlogsync::schema {

struct Redefinition {
  Table table;
  std::vector<ColumnOrigin> origins;  // A new column's fill is empty if it is not known.
};

// The table that `spec` makes of `before`, under its old name. Throws if that cannot be told.
Redefinition Redefine(const Table& before, TableSpec spec, const Catalog& catalog, const Dialect& dialect);

// The same for CREATE TABLE.
Table Define(TableSpec spec, const Catalog& catalog, const Dialect& dialect);

}  // namespace binlogsync::schema
