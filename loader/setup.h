#pragma once

#include "loader/copies.h"
#include "loader/tables.h"

// Brings the stored state in line with the config and with what the user has asked for.
namespace binlogsync::loader {

// With no table streaming, nothing before now matters: starts at the source's position, with all its selected tables.
void StartAfresh(Tables& tables, Checkpoint& checkpoint);

// The same for a new pipeline, which goes back to source.start_at if that is set.
void StartFirst(Tables& tables, Checkpoint& checkpoint);

// Follows the tables that the config has gained, leaves those that it has lost, and maps the others anew.
void FollowConfig(Tables& tables, Copies& copies, Checkpoint& checkpoint);

// Marks stale the tables that `binlogsync resync` has named.
void TakeResyncRequests(Tables& tables, Copies& copies, const std::map<std::string, std::string>& requests);

// Gives each table that has none an empty target table with its indexes, committing as it goes.
void CreateTargetTables(Tables& tables);

}  // namespace binlogsync::loader
