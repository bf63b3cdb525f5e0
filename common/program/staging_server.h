#pragma once

#include <memory>
#include <string>

#include "common/config/config.h"

namespace binlogsync {

// The staging database: the configured one, or else a private PostgreSQL under the state directory.
//
// Any number of processes share the private one. The first starts it, any of them restarts it if it dies or makes it
// anew if it is removed, and it stops when the last is gone, however that one ended. The constructor throws kConfig if
// it can never run, and otherwise returns once it answers, or has failed to start and is being tried again.
//
// Where BINLOGSYNC_STAGING_UNIT names a systemd unit that keeps the server, this process only connects to it.
class StagingServer {
 public:
  explicit StagingServer(const Config& config);
  StagingServer(const StagingServer&) = delete;
  StagingServer& operator=(const StagingServer&) = delete;
  ~StagingServer();

  // For libpq, in this process, while this object lives.
  [[nodiscard]] const std::string& connection() const { return connection_; }

 private:
  class Private;

  std::string connection_;
  std::unique_ptr<Private> private_;
};

// Neither starts nor creates anything. The first throws kConfig if a private staging could not run.
void CheckPrivateStaging(const Config& config);
bool IsPrivateStagingDown(const Config& config);

}  // namespace binlogsync
