#pragma once

#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include "common/model/error.h"
#include "common/service/vitals.h"

namespace binlogsync {

// Unwinds work that was told to stop or to rewind. KeepTrying does not log what follows a stop.
[[noreturn]] inline void ThrowStopped() { throw Error(ErrorCode::kSuperseded, "stopped"); }

// For connecting, which no client library lets another thread break off. At a stop this throws at once, and `work`
// ends by itself in the background, so it must own all that it uses.
template <class Work>
auto RunAbandonable(const std::stop_token& stop, Work work) {
  struct Signal {
    std::mutex mutex;
    std::condition_variable_any changed;
    bool is_done = false;
  };
  const auto signal = std::make_shared<Signal>();
  std::packaged_task<std::invoke_result_t<Work>()> task(std::move(work));
  auto result = task.get_future();
  std::jthread worker([signal, owned = std::move(task)]() mutable {
    owned();
    const std::lock_guard lock(signal->mutex);
    signal->is_done = true;
    signal->changed.notify_one();
  });

  const vitals::Waiting waiting("a connection");
  std::unique_lock lock(signal->mutex);
  const auto is_done = [&signal] { return signal->is_done; };
  // A server that answers gets a moment, so that the process rarely exits under a thread that is at work.
  if (!signal->changed.wait(lock, stop, is_done) &&
      !signal->changed.wait_for(lock, std::chrono::milliseconds(20), is_done)) {
    worker.detach();
    ThrowStopped();
  }
  return result.get();
}

}  // namespace binlogsync
