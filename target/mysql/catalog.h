#pragma once

#include "common/mysql/connection.h"
#include "target/mysql/types.h"

// What information_schema says of a target. Failures throw ServerError.
namespace binlogsync::mysql {

ServerFacts ReadServerFacts(Connection& server);

// All but `has_attachments`.
sql::ActualTable ReadActualTable(Connection& server, const sql::Place& place);

// Whether the table has a trigger, a constraint, an option, a default or a comment that binlogsync did not give it.
bool HasAttachments(Connection& server, const sql::Place& place);

// Those that the account may see.
std::vector<std::string> ReadTriggers(Connection& server, const sql::Place& place);

}  // namespace binlogsync::mysql
