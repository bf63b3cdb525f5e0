#include "common/staging/rewind_watch.h"

#include "common/service/deadlines.h"
#include "common/staging/tables.h"

namespace binlogsync::staging {

RewindWatch::RewindWatch(const std::string& connection, const std::string& pipeline)
    : connection_(connection, postgres::Role::kStaging) {
  connection_.Execute("LISTEN " + RewindChannel(pipeline));
  listener_ = std::jthread([this](const std::stop_token& stop) { Listen(stop); });
}

std::stop_source RewindWatch::Arm() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  armed_ = {};
  return armed_;
}

void RewindWatch::Listen(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { connection_.Interrupt(); });
  try {
    while (!stop.stop_requested()) {
      if (!connection_.WaitForNotification(deadlines::Pulse())) {
        connection_.Execute("");  // A dead connection is as quiet as one with no news.
        continue;
      }
      const std::lock_guard lock(mutex_);
      armed_.request_stop();
    }
  } catch (const Error&) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    armed_.request_stop();
  }
}

}  // namespace binlogsync::staging
