#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace binlogsync::mysql {

enum class TlsMode { kDisabled, kPreferred, kRequired, kVerifyIdentity };

struct Host {
  std::string name;
  std::uint16_t port = 3306;
};

struct Address {
  std::string host;
  std::uint16_t port = 3306;
  std::string socket;  // A Unix socket, used in place of host and port.
  std::string user;
  std::string password;
  TlsMode tls = TlsMode::kPreferred;
  std::string tls_ca;
  std::vector<Host> more_hosts;  // The rest of a list of servers that replicate one another.

  // An address of its own for each host, in the list's order.
  [[nodiscard]] std::vector<Address> EachHost() const {
    Address first = *this;
    first.more_hosts.clear();
    std::vector<Address> each(more_hosts.size() + 1, first);
    for (std::size_t place = 0; place < more_hosts.size(); ++place) {
      each[place + 1].host = more_hosts[place].name;
      each[place + 1].port = more_hosts[place].port;
    }
    return each;
  }

  // For people: "db1:3306", or the socket.
  [[nodiscard]] std::string Place() const {
    if (!socket.empty()) return socket;
    return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' + std::to_string(port);
  }
};

}  // namespace binlogsync::mysql
