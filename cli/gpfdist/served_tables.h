#pragma once

#include <atomic>
#include <iosfwd>
#include <list>
#include <thread>

#include "common/config/config.h"
#include "snapshot/gpfdist/feed.h"
#include "snapshot/gpfdist/request.h"

namespace binlogsync::cli {

// Reads the selected tables for Greenplum, each scan in one statement on a thread and a connection of its own.
class ServedTables {
 public:
  explicit ServedTables(const Config& config) : config_(config) {}

  // A gpfdist::Opener. Its feeds must have ended or failed before this dies.
  std::shared_ptr<gpfdist::Feed> Open(const gpfdist::Request& request);

 private:
  struct Reader {
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  const Config& config_;
  std::list<Reader> readers_;
};

// A CREATE EXTERNAL TABLE for each selected table.
void PrintExternalTables(Config config, std::ostream& out);

}  // namespace binlogsync::cli
