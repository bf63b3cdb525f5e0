#pragma once

#include <mysql.h>

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "common/mysql/connection.h"

// All that differs between MariaDB Connector/C and Oracle's libmysqlclient. Failures are left in the handle.
namespace binlogsync::mysql::library {

// With a `ca` file the server's certificate must be signed by it, in any mode that uses TLS.
void SetSecurity(MYSQL* handle, TlsMode mode, const std::string& ca);

// Runs `log_in`, which connects a handle. Returns false if it was broken off, with nothing sent, because `mode` needs
// TLS and the server offers none.
bool LogInUnlessExposed(TlsMode mode, const std::function<void()>& log_in);

int SocketOf(MYSQL* handle);

bool StartDump(MYSQL* handle, const DumpRequest& request, unsigned flags);

// The dump's next packet, joined if it was split, and led by its status byte. Empty on a failure or at the end.
std::string_view ReadDumpPacket(MYSQL* handle);

// Whether Receive works: it needs the library's TLS session, if there is one, to be within reach and OpenSSL's.
bool CanReceive(MYSQL* handle);

// Reads the server's bytes past the library, which must have none buffered. Returns zero on a failure or at the end.
std::size_t Receive(MYSQL* handle, std::span<char> room);

}  // namespace binlogsync::mysql::library
