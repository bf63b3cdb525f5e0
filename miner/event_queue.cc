#include "miner/event_queue.h"

#include <fmt/core.h>

#include "common/model/bytes.h"
#include "miner/binlog/compression.h"
#include "miner/binlog/position_tracker.h"

namespace binlogsync {
namespace {

constexpr std::size_t kMostQueuedBytes = std::size_t{1} << 20;

std::string_view NextDumpEvent(mysql::Connection& source) {
  constexpr unsigned kCannotReadBinlog = 1236;
  constexpr unsigned kMariadbSameServerId = 4052;
  try {
    return source.NextEvent();
  } catch (const mysql::ServerError& error) {
    if (error.number() != kCannotReadBinlog && error.number() != kMariadbSameServerId) throw;
    throw Error(
        ErrorCode::kSourceUnsuitable, error.what(),
        fmt::format("if another replica has this source.server_id, change it; if the binlog is damaged or gone, {}",
                    kCopyAnew));
  }
}

}  // namespace

EventQueue::EventQueue(mysql::Connection& source)
    : reader_([this, &source](const std::stop_token& stop) { Read(source, stop); }) {}

void EventQueue::Read(mysql::Connection& source, const std::stop_token& stop) {
  const std::stop_callback interrupt(stop, [&source] { source.Interrupt(); });
  try {
    while (!stop.stop_requested()) {
      const std::string_view event = NextDumpEvent(source);
      std::unique_lock lock(mutex_);
      AppendSized(queued_, event);
      if (awaited_ != 0 && queued_.size() >= awaited_) {
        awaited_ = 0;
        filled_.notify_one();
      }
      const auto has_room = [this] { return queued_.size() < kMostQueuedBytes; };
      if (!has_room()) drained_.wait(lock, stop, has_room);
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    filled_.notify_one();
  }
}

std::string_view EventQueue::Take(std::size_t enough, std::chrono::steady_clock::time_point deadline,
                                  const std::stop_token& stop) {
  binlog::Recycle(taken_);
  std::unique_lock lock(mutex_);
  awaited_ = enough;
  filled_.wait_until(lock, stop, deadline, [&] { return queued_.size() >= enough || failure_; });
  awaited_ = 0;
  if (queued_.empty() && failure_) std::rethrow_exception(failure_);
  taken_.swap(queued_);
  drained_.notify_one();
  return taken_;
}

bool EventQueue::IsDry() {
  const std::lock_guard lock(mutex_);
  return queued_.empty();
}

}  // namespace binlogsync
