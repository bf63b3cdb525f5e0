#pragma once

#include <string>
#include <vector>

#include "common/model/layout.h"
#include "target/postgres/bound_table.h"

// The indexes that binlogsync builds are named "binlogsync_<what it holds>_<random>". The first part tells whether one
// is still wanted; the second lets a table move to any name or schema without a clash.
namespace binlogsync::postgres {

// Builds those that the layout wants and the table lacks. An index of the user's on the key serves as well.
// Where no index can enforce the key, throws kKeyCollision if rows share one.
void CreateMissingIndexes(Connection& connection, const Layout& layout);

// The same for a table that has just got its rows, with statistics where the server gathers none by itself.
void FinishFilling(Connection& connection, const Layout& layout);

// Drops every index that involves the column. Returns the statements that make the user's again.
std::vector<std::string> DropIndexesOn(Connection& connection, const Layout& layout, int column_number);

// The index on StoredRowHash is made when it is needed, and goes with any change to the table's columns or indexes.
std::string RowHashIndexPrefix(const BoundTable& table);
void DropRowHashIndex(Connection& connection, const Layout& layout);

bool HasUsersUniqueIndex(Connection& connection, const Layout& layout);

// Drops binlogsync's indexes that the layout does not want.
void DropUnwantedIndexes(Connection& connection, const Layout& layout);

void DropOwnIndexes(Connection& connection, const Layout& layout);

// Drops a primary key of the user's that stands for the layout's key.
void DropAdoptedKey(Connection& connection, const Layout& layout);

}  // namespace binlogsync::postgres
