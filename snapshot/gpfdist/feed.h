#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace binlogsync::gpfdist {

// Why a request gets no rows, or no more.
struct Refusal {
  unsigned status = 500;  // HTTP's.
  std::string message;
};

// A message fit for a status line or a log, though it may hold names from a request.
std::string OneLine(const std::string& message);

// The rows of one scan on their way from the thread that reads them to the segments' connections. Each block of whole
// rows goes to exactly one taker. Safe to share between threads.
class Feed {
 public:
  enum class State { kStarting, kOpen, kFinished, kFailed };

  struct Taken {
    State state = State::kStarting;  // kFinished only once all blocks are taken.
    std::string block;
    Refusal failure;
  };

  // There will be rows, so requests may be answered.
  void Open();

  // Waits for room. Throws kTargetUnavailable once the feed has failed.
  void Push(std::string block);

  void Finish();

  // Drops the waiting blocks. Does nothing after a failure, or once all rows are taken.
  void Fail(Refusal failure);

  // Nothing if there is no block and the state is still `known`. Then `wake` is called once, on any thread, when
  // either may have changed.
  std::optional<Taken> Take(State known, std::function<void()> wake);

  // Requested by a failure.
  [[nodiscard]] std::stop_token stop_token() const { return stop_.get_token(); }

 private:
  void WakeTakers();

  std::mutex mutex_;
  std::condition_variable has_room_;
  State state_ = State::kStarting;
  Refusal failure_;
  std::deque<std::string> blocks_;
  std::size_t bytes_ = 0;
  std::vector<std::function<void()>> takers_;
  std::stop_source stop_;
};

}  // namespace binlogsync::gpfdist
