#pragma once

#include <mysql.h>

#include <functional>
#include <optional>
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

}  // namespace binlogsync::mysql::library
