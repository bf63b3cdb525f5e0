#pragma once

#include "common/mysql/address.h"
#include "target/sql/driver.h"

namespace binlogsync::sql {

// Whether a driver whose named locks are GET_LOCK's is connected to that very server.
bool IsConnectedTo(Driver& driver, const mysql::Address& server);

}  // namespace binlogsync::sql
