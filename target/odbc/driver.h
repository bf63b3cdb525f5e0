#pragma once

#include "target/sql/driver.h"

namespace binlogsync::odbc {

std::unique_ptr<sql::Driver> ConnectDriver(const Config& config);

}  // namespace binlogsync::odbc
