#pragma once

#include <cstdint>
#include <string>

namespace binlogsync::mysql {

enum class TlsMode { kDisabled, kPreferred, kRequired, kVerifyIdentity };

struct Address {
  std::string host;
  std::uint16_t port = 3306;
  std::string socket;  // A Unix socket, used in place of host and port.
  std::string user;
  std::string password;
  TlsMode tls = TlsMode::kPreferred;
  std::string tls_ca;
};

}  // namespace binlogsync::mysql
