#include "snapshot/gpfdist/feed.h"

#include <algorithm>
#include <utility>

#include "common/model/error.h"
#include "common/text/charset.h"

namespace binlogsync::gpfdist {
namespace {

constexpr std::size_t kMostWaitingBytes = std::size_t{1} << 20;
constexpr std::size_t kMostMessageBytes = 400;

}  // namespace

std::string OneLine(const std::string& message) {
  std::string line = text::ToUtf8("utf8mb4", message.substr(0, kMostMessageBytes)).text;
  std::ranges::replace_if(
      line, [](unsigned char byte) { return byte < ' '; }, ' ');
  return line;
}

void Feed::Open() {
  const std::lock_guard lock(mutex_);
  if (state_ == State::kStarting) state_ = State::kOpen;
  WakeTakers();
}

void Feed::Push(std::string block) {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [this] { return bytes_ < kMostWaitingBytes; });
  if (state_ == State::kFailed) throw Error(ErrorCode::kTargetUnavailable, failure_.message);
  if (block.empty()) return;
  bytes_ += block.size();
  blocks_.push_back(std::move(block));
  WakeTakers();
}

void Feed::Finish() {
  const std::lock_guard lock(mutex_);
  if (state_ != State::kFailed) state_ = State::kFinished;
  WakeTakers();
}

void Feed::Fail(Refusal failure) {
  {
    const std::lock_guard lock(mutex_);
    if (state_ == State::kFailed || (state_ == State::kFinished && blocks_.empty())) return;
    state_ = State::kFailed;
    failure_ = std::move(failure);
    blocks_.clear();
    bytes_ = 0;
    has_room_.notify_all();
    WakeTakers();
  }
  stop_.request_stop();
}

std::optional<Feed::Taken> Feed::Take(State known, std::function<void()> wake) {
  const std::lock_guard lock(mutex_);
  if (!blocks_.empty()) {
    Taken taken{State::kOpen, std::move(blocks_.front())};
    blocks_.pop_front();
    bytes_ -= taken.block.size();
    // Not for each block, which would switch threads that often.
    if (bytes_ <= kMostWaitingBytes / 2) has_room_.notify_all();
    return taken;
  }
  if (state_ != known) return Taken{state_, "", failure_};
  takers_.push_back(std::move(wake));
  return std::nullopt;
}

void Feed::WakeTakers() {
  for (const std::function<void()>& wake : std::exchange(takers_, {})) wake();
}

}  // namespace binlogsync::gpfdist
