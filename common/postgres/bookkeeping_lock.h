#pragma once

#include "common/postgres/connection.h"

namespace binlogsync::postgres {

// Begins a transaction that is alone in creating the bookkeeping schema. The server ends it if this process freezes.
void BeginCreatingBookkeeping(Connection& connection);

}  // namespace binlogsync::postgres
