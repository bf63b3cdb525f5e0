#pragma once

#include <set>

#include "common/mysql/connection.h"
#include "target/target.h"

namespace binlogsync::cli {

// Of the tables that the loader follows or that the source has now, those that match a pattern; with none, all. Throws
// kConfig for a pattern that matches nothing.
std::set<TableName> ChooseTables(Target& target, mysql::Connection& source, const Selection& selection,
                                 const std::vector<std::string>& patterns);

// Asks the loader to copy the tables again.
void RequestResync(Target& target, const std::set<TableName>& names);

}  // namespace binlogsync::cli
