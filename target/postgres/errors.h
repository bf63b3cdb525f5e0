#pragma once

#include <string>

#include "common/postgres/connection.h"

namespace binlogsync::postgres {

// The server's refusal of work on a source table's copy, with what to do about it.
Error Explained(const ServerError& error, const std::string& table);

}  // namespace binlogsync::postgres
