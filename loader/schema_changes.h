#pragma once

#include "common/model/change.h"
#include "loader/copies.h"
#include "loader/tables.h"

namespace binlogsync::loader {

// Does in the target what the statement did in the source, and marks stale the tables where that cannot be done.
void FollowStatement(Tables& tables, Copies& copies, const Statement& statement, const TransactionId& transaction);

// The transaction changed the table in a way that only a copy made after it can show.
void Invalidate(Tables& tables, Copies& copies, const TableName& name, const TransactionId& transaction,
                const std::string& reason);

}  // namespace binlogsync::loader
