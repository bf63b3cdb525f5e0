#pragma once

#include <map>

#include "common/model/layout.h"
#include "common/mysql/version.h"
#include "target/sql/catalog.h"

namespace binlogsync::mysql {

struct ServerFacts {
  ServerVersion version;
  bool lowers_table_names = false;
  std::map<std::string, std::string> collations;  // From the canonical name to the server's.

  [[nodiscard]] bool IsAtLeast(std::uint32_t mysql, std::uint32_t mariadb) const {
    return version.number >= (version.is_mariadb ? mariadb : mysql);
  }
};

inline constexpr std::uint32_t kNever = UINT32_MAX;  // As a version.

// "varchar" of "varchar(20)".
std::string_view BaseType(const sql::ActualColumn& column);

// Whether it is of a TEXT or BLOB kind.
bool IsLarge(const sql::ActualColumn& column);

// A column of a type as the catalogue prints it. `size` is the bytes that it takes in an index at most.
sql::ActualColumn ColumnOfType(std::string type, const std::string& charset, const std::string& collation);

// The source's own type, or the nearest that this server has and that keeps every value, and every key apart.
sql::ActualColumn MapColumn(const ServerFacts& server, const LayoutColumn& mapped, bool in_key);

}  // namespace binlogsync::mysql
