#pragma once

#include "common/model/layout.h"
#include "common/postgres/connection.h"

// The indexes that binlogsync builds are named "binlogsync_<what it holds>_<random>". The first part tells whether one
// is still wanted; the second lets a table move to any name or schema without a clash.
namespace binlogsync::postgres {

// Builds those that the layout wants and the table lacks. An index of the user's on the key serves as well.
void CreateMissingIndexes(Connection& connection, const Layout& layout);

// Drops binlogsync's indexes that the layout does not want.
void DropUnwantedIndexes(Connection& connection, const Layout& layout);

void DropOwnIndexes(Connection& connection, const Layout& layout);

// Drops a primary key of the user's that stands for the layout's key.
void DropAdoptedKey(Connection& connection, const Layout& layout);

}  // namespace binlogsync::postgres
