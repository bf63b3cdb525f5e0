#pragma once

#include "common/postgres/connection.h"
#include "target/read_back.h"

namespace binlogsync::postgres {

std::unique_ptr<ReadBack> OpenPostgresReadBack(const Config& config);

// A cell of that wire type, which is not NULL, as text.
std::string PrintWireCell(Connection& connection, const std::string& type, std::string_view cell);

}  // namespace binlogsync::postgres
