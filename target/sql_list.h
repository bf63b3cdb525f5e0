#pragma once

#include <string>
#include <string_view>

namespace binlogsync {

// The texts that `write` makes of the items, with `separator` between them.
template <class Items, class Write>
std::string Listed(const Items& items, Write write, std::string_view separator = ", ") {
  std::string list;
  for (const auto& item : items) {
    if (!list.empty()) list += separator;
    list += write(item);
  }
  return list;
}

}  // namespace binlogsync
