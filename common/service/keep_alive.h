#pragma once

namespace binlogsync {

// Finds a dead peer within 25 seconds. The TCP options fail harmlessly on a Unix socket.
void KeepAlive(int socket);

}  // namespace binlogsync
