#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace binlogsync {

// "1 row", "2 rows".
inline std::string Plural(std::uint64_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace binlogsync
