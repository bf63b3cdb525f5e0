#include "miner/event_queue.h"

#include <fmt/core.h>

#include "common/model/buffers.h"
#include "common/model/bytes.h"
#include "miner/binlog/position_tracker.h"

namespace binlogsync {
namespace {

constexpr std::size_t kMostQueuedBytes = std::size_t{1} << 20;
constexpr int kIsFirst = 1;
constexpr int kIsLast = 2;

mysql::Piece NextDumpPiece(mysql::Connection& source) {
  constexpr unsigned kCannotReadBinlog = 1236;
  constexpr unsigned kMariadbSameServerId = 4052;
  try {
    return source.NextEventPiece();
  } catch (const mysql::ServerError& error) {
    if (error.number() != kCannotReadBinlog && error.number() != kMariadbSameServerId) throw;
    const bool is_evicted = error.number() == kMariadbSameServerId ||
                            std::string_view(error.what()).find("same server_") != std::string_view::npos;
    throw Error(ErrorCode::kSourceUnsuitable, error.what(),
                is_evicted ? "another replica has this source.server_id, so change or remove it"
                           : fmt::format("if the binlog is damaged or gone, or a failover has lost transactions, {}",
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
      const mysql::Piece piece = NextDumpPiece(source);
      std::unique_lock lock(mutex_);
      queued_.push_back(static_cast<char>((piece.is_first ? kIsFirst : 0) | (piece.is_last ? kIsLast : 0)));
      AppendSized(queued_, piece.bytes);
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
  Recycle(taken_);
  std::unique_lock lock(mutex_);
  awaited_ = enough;
  filled_.wait_until(lock, stop, deadline, [&] { return queued_.size() >= enough || failure_; });
  awaited_ = 0;
  if (queued_.empty() && failure_) std::rethrow_exception(failure_);
  taken_.swap(queued_);
  drained_.notify_one();
  return taken_;
}

mysql::Piece EventQueue::ReadPiece(Cursor& taken) {
  const int flags = taken.Byte();
  return {taken.Sized(), (flags & kIsFirst) != 0, (flags & kIsLast) != 0};
}

bool EventQueue::IsDry() {
  const std::lock_guard lock(mutex_);
  return queued_.empty();
}

}  // namespace binlogsync
