#pragma once

#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "common/postgres/connection.h"

namespace binlogsync::staging {

// Listens for rewinds on a connection and a thread of its own, so that a miner notices one whatever it is waiting for.
class RewindWatch {
 public:
  RewindWatch(const std::string& connection, const std::string& pipeline);

  // A source that is told to stop at the next rewind, or when staging is lost. Throws the error if it already is.
  std::stop_source Arm();

 private:
  void Listen(const std::stop_token& stop);

  postgres::Connection connection_;
  std::mutex mutex_;
  std::stop_source armed_;
  std::exception_ptr failure_;
  std::jthread listener_;
};

}  // namespace binlogsync::staging
