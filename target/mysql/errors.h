#pragma once

#include "common/mysql/connection.h"
#include "target/sql/driver.h"

namespace binlogsync::mysql {

// Whether an error or a warning of that number says that a value or a row was not stored as it was given.
bool IsFaultOfRow(unsigned number);

// The error of a Connection as the target's, without any value that it quotes.
sql::DriverError AsTargetError(const ServerError& error);

template <class Work>
auto OnTarget(const Work& work) try {
  return work();
} catch (const ServerError& error) {
  throw AsTargetError(error);
}

}  // namespace binlogsync::mysql
