#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string_view>

namespace binlogsync {

// Returns false if the stop came first.
bool SleepFor(std::chrono::milliseconds time, const std::stop_token& stop);

enum class Persistence {
  kDaemon,   // Outlives every Error but kConfig, so that it resumes by itself once a cause is gone.
  kOneShot,  // Rethrows an Error that is not transient, and one that lasts ten seconds, bar kSuperseded.
};

// Calls `attempt` until it returns or a stop is requested, with a backoff of at most two seconds after each Error.
// The one place that logs errors; one that repeats is logged once a minute. `attempt` starts afresh from stored state.
void KeepTrying(std::string_view who, Persistence persistence, const std::stop_token& stop,
                const std::function<void()>& attempt);

}  // namespace binlogsync
