#pragma once

#include <string>
#include <string_view>

namespace binlogsync {

// Users' names may hold control characters, which a terminal would obey and which would forge lines in a log. Each
// becomes a question mark.
inline std::string Printable(std::string_view text) {
  std::string shown;
  for (const unsigned char byte : text) {
    const bool ends_wide_control = byte >= 0x80 && byte < 0xA0 && shown.ends_with('\xC2');
    if (ends_wide_control) shown.pop_back();
    shown += byte < ' ' || byte == 0x7F || ends_wide_control ? '?' : static_cast<char>(byte);
  }
  return shown;
}

}  // namespace binlogsync
