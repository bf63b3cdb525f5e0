#include "common/service/retry.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "common/model/error.h"
#include "common/service/log.h"
#include "common/service/metrics.h"
#include "common/service/vitals.h"

namespace binlogsync {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFirstBackoff{50};
constexpr std::chrono::milliseconds kLongestBackoff{2000};
constexpr std::chrono::seconds kOneShotPatience{10};
constexpr std::chrono::minutes kRepeatInterval{1};
// An attempt that lasts longer was at work, so its failure starts a new outage. Above the connect timeouts, or a
// server that never answers would pass for one that works.
constexpr std::chrono::seconds kWorkingAttempt{15};

bool EndsTheWork(ErrorCode code, Persistence persistence, Clock::duration outage) {
  if (code == ErrorCode::kConfig) return true;
  if (persistence == Persistence::kDaemon || code == ErrorCode::kSuperseded) return false;
  return !IsTransient(code) || outage >= kOneShotPatience;
}

// Logs an error unless it is the one logged last, less than a minute ago.
class ErrorLog {
 public:
  void Write(std::string_view who, const Error& error) {
    std::string line = fmt::format("{}: [{}] {}", who, ToString(error.code()), error.Describe());
    if (line == last_line_ && Clock::now() - last_written_ < kRepeatInterval) return;
    log::Write(IsTransient(error.code()) ? log::Level::kWarning : log::Level::kError, line);
    last_line_ = std::move(line);
    last_written_ = Clock::now();
  }

 private:
  std::string last_line_;
  Clock::time_point last_written_;
};

}  // namespace

bool SleepFor(std::chrono::milliseconds time, const std::stop_token& stop) {
  const vitals::Waiting waiting("its next try");
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

void KeepTrying(std::string_view who, Persistence persistence, const std::stop_token& stop,
                const std::function<void()>& attempt) {
  ErrorLog errors;
  std::chrono::milliseconds backoff = kFirstBackoff;
  Clock::time_point outage_began = Clock::now();
  while (!stop.stop_requested()) {
    const Clock::time_point attempt_began = Clock::now();
    try {
      attempt();
      return;
    } catch (const Error& error) {
      if (stop.stop_requested()) return;  // Stopping breaks off connections; that is no failure.
      const Clock::duration lasted = Clock::now() - attempt_began;
      if (lasted > kLongestBackoff) backoff = kFirstBackoff;
      if (lasted > kWorkingAttempt || error.code() == ErrorCode::kSuperseded) outage_began = Clock::now();
      if (EndsTheWork(error.code(), persistence, Clock::now() - outage_began)) throw;
      errors.Write(who, error);
      metrics::Count(metrics::kErrors, {{"stage", std::string(who)}, {"code", std::string(ToString(error.code()))}});
      if (error.code() != ErrorCode::kSuperseded) vitals::Failed(error);
    }
    SleepFor(backoff, stop);
    backoff = std::min(2 * backoff, kLongestBackoff);
  }
}

}  // namespace binlogsync
