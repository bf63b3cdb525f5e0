#pragma once

#include <algorithm>
#include <string>

namespace binlogsync::cli {

// Users' names may hold control characters, which a terminal would obey.
inline std::string Printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' || byte == '\x7f'; }, '?');
  return text;
}

}  // namespace binlogsync::cli
