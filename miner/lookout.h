#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "common/model/position.h"
#include "common/mysql/connection.h"

namespace binlogsync {

// A former primary that stays up looks like an idle source. So while a dump is idle, this asks every few seconds
// whether the address now leads to a server that has gone on without it, be that one fit to follow or not.
class Lookout {
 public:
  // Connects to the best host that could be followed from a position. It may outlive the lookout.
  using Connect = std::function<mysql::Connection(const Position&)>;

  explicit Lookout(Connect connect);

  void IdleAt(const Position& position);

  [[nodiscard]] bool has_found_successor() const { return has_found_successor_; }

 private:
  void Watch(const std::stop_token& stop);

  Connect connect_;
  std::mutex mutex_;
  std::optional<Position> idle_at_;
  std::atomic<bool> has_found_successor_ = false;
  std::jthread thread_;
};

}  // namespace binlogsync
