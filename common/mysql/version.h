#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

namespace binlogsync::mysql {

struct ServerVersion {
  bool is_mariadb = false;
  std::uint32_t number = 0;  // 80402, 101114.

  // From a handshake or a binlog's format description: "8.4.2", "5.5.5-10.11.14-MariaDB-log".
  static ServerVersion Parse(std::string_view text) {
    ServerVersion version{.is_mariadb = text.find("MariaDB") != std::string_view::npos};
    if (constexpr std::string_view kDecoy = "5.5.5-"; text.starts_with(kDecoy)) text.remove_prefix(kDecoy.size());
    for (int place = 0; place < 3; ++place) {
      std::uint32_t part = 0;
      text = {std::from_chars(text.begin(), text.end(), part).ptr, text.end()};
      if (text.starts_with('.')) text.remove_prefix(1);
      version.number = version.number * 100 + part;
    }
    return version;
  }
};

}  // namespace binlogsync::mysql
