#pragma once

#include "common/schema/catalog.h"
#include "loader/copies.h"
#include "loader/tables.h"

namespace binlogsync::loader {

// Follows one statement's renames as a whole, so that a name that is left and taken again keeps its views and grants.
void FollowRenames(Tables& tables, Copies& copies, const schema::TablesRenamed& renamed, std::int64_t time);

}  // namespace binlogsync::loader
