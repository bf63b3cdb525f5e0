#pragma once

#include <map>

#include "common/model/layout.h"
#include "common/model/position.h"

namespace binlogsync::loader {

// Where one table's changes go. It borrows from the state of the tables or of the copies.
struct Route {
  const Table* definition = nullptr;
  const Layout* layout = nullptr;
  const Position* holds = nullptr;     // Of a copy: it has the effects of the transactions up to here.
  const Position* may_hold = nullptr;  // Unless the rows are exact: it has some effects of those up to here.
};

using Routes = std::map<TableName, Route>;

}  // namespace binlogsync::loader
