#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace binlogsync {

// A host and a TCP port.
struct Endpoint {
  std::string host;
  std::uint16_t port = 0;  // Zero for any free one.

  // "host:port", "[::1]:port", or the host alone. Throws kConfig.
  static Endpoint Parse(const std::string& text, std::uint16_t default_port);
  [[nodiscard]] std::string ToString() const;
};

// An IPv6 address, or an IPv4 one mapped into that space.
using IpAddress = std::array<std::uint8_t, 16>;

// A range of IP addresses.
struct Network {
  IpAddress address{};
  unsigned bits = 128;

  // "10.0.0.0/24", "fd00::/8", or one address. Throws kConfig.
  static Network Parse(const std::string& text);
  [[nodiscard]] bool Contains(const IpAddress& other) const;
};

}  // namespace binlogsync
