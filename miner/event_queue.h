#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "common/model/bytes.h"
#include "common/mysql/connection.h"

namespace binlogsync {

// Reads a dump on a thread of its own, about a megabyte ahead. The client libraries and TLS buffer what they receive,
// so only an empty queue, and not the socket, can tell that the source has nothing more to say.
class EventQueue {
 public:
  // Spends `source` when it is destroyed.
  explicit EventQueue(mysql::Connection& source);

  // Waits until `enough` bytes are queued, or for the deadline or a stop, and takes all there is: pieces of events,
  // which die at the next call. Throws the dump's failure once the pieces before it are taken.
  std::string_view Take(std::size_t enough, std::chrono::steady_clock::time_point deadline,
                        const std::stop_token& stop);

  static mysql::Piece ReadPiece(Cursor& taken);

  [[nodiscard]] bool IsDry();

 private:
  void Read(mysql::Connection& source, const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any filled_;
  std::condition_variable_any drained_;
  std::string queued_;
  std::size_t awaited_ = 0;  // Zero if nobody waits.
  std::exception_ptr failure_;
  std::string taken_;
  std::jthread reader_;
};

}  // namespace binlogsync
