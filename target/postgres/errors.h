#pragma once

#include <string>

#include "common/postgres/connection.h"

namespace binlogsync::postgres {

// The server's refusal of work on a source table's copy, with what to do about it.
Error Explained(const ServerError& error, const std::string& table);

// Throws kKeyCollision if the result of a search for keys that several rows have is not empty.
void RequireNoSharedKey(const Result& shared, const std::string& table);

}  // namespace binlogsync::postgres
