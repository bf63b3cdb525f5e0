#pragma once

#include <functional>
#include <optional>

namespace binlogsync::odbc {

// ODBC has no deadline for a network that goes silent, and no way to ask for a driver's socket. This tells the socket
// from the process's others by the bytes that it carries: `send` makes a round trip with about that many. None is found
// for a driver that compresses, or does not use TCP. The one that is found gets TCP's keepalive.
std::optional<int> FindDriverSocket(const std::function<void(std::size_t)>& send);

}  // namespace binlogsync::odbc
