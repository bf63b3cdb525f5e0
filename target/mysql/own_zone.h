#pragma once

#include <algorithm>

#include "common/config/config.h"

namespace binlogsync::mysql {

// Among the statements for each connection, this one keeps the session in the server's zone in place of UTC. It is for
// a job that reads no TIMESTAMP as one.
inline constexpr const char* kUseOwnZone = "SET time_zone = @@global.time_zone /* for clock times */";

inline bool UsesOwnZone(const Config::Target& target) {
  return std::ranges::count(target.session_sql, kUseOwnZone) != 0;
}

}  // namespace binlogsync::mysql
