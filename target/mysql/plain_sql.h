#pragma once

#include <algorithm>

#include "common/config/config.h"

namespace binlogsync::mysql {

// Among the statements for each connection, this one asks for sql::Driver::writes_as_plain_sql. The server tells of
// rounding by notes, which are otherwise failures.
inline constexpr const char* kWriteAsPlainSql = "SET sql_notes = 0 /* as plain SQL writes */";

inline bool WritesAsPlainSql(const Config::Target& target) {
  return std::ranges::count(target.session_sql, kWriteAsPlainSql) != 0;
}

}  // namespace binlogsync::mysql
