#pragma once

#include "target/sql/driver.h"

namespace binlogsync::mysql {

std::unique_ptr<sql::Driver> ConnectToTarget(const Config& config);

}  // namespace binlogsync::mysql
