#include <fmt/core.h>

#include <limits>
#include <mutex>

#include "cli/verbs.h"
#include "common/mysql/hosts.h"
#include "common/mysql/source.h"
#include "common/service/abandonable.h"
#include "common/service/log.h"
#include "common/service/retry.h"
#include "loader/state.h"

namespace binlogsync::cli {
namespace {

using namespace std::chrono_literals;

// What the target still lacks; empty if nothing.
std::string Outstanding(const Config& config, Target& target, const Position& goal) {
  // In this order: the loader takes a request and counts its table as stale in one commit.
  const bool has_requests = !target.Load(loader::kResyncRecords).empty();
  const std::optional<std::string> stored = target.LoadCheckpoint();
  if (!stored) return "no loader has started yet";
  const loader::Checkpoint checkpoint = loader::ParseCheckpoint(*stored);
  if (checkpoint.mapping_fingerprint != MappingFingerprint(config)) return "no loader has taken up this config yet";
  if (has_requests) return "the loader has not taken a resync request yet";
  if (checkpoint.stale_tables > 0) return fmt::format("tables still to be copied: {}", checkpoint.stale_tables);
  if (checkpoint.stream.applied().Includes(goal)) return "";
  return fmt::format("the target is at {} and the source was at {}", checkpoint.stream.applied().ToString(),
                     goal.ToString());
}

// The end of a source that is different, reset or behind says nothing of what the target lacks.
Position GoalFor(const Config& config, Target& target) {
  const std::optional<std::string> stored = target.LoadCheckpoint();
  mysql::Connection source =
      stored ? mysql::ConnectToContinuing(config.source.address, loader::ParseCheckpoint(*stored).stream.applied())
             : mysql::Connection(config.source.address);
  return mysql::CurrentPosition(source);
}

// Why the wait is not over, for a thread that may have to give up on the one that looks.
class WaitReason {
 public:
  void Set(std::string text) {
    const std::lock_guard lock(mutex_);
    text_ = std::move(text);
  }

  std::string Get() {
    const std::lock_guard lock(mutex_);
    return text_;
  }

 private:
  std::mutex mutex_;
  std::string text_;
};

// Returns whether the target has it all.
bool LookUntil(const Config& config, double timeout, WaitReason& reason, const std::stop_token& stop) {
  const auto began = std::chrono::steady_clock::now();
  const auto waited = [began] { return std::chrono::steady_clock::now() - began; };
  std::optional<Position> goal;
  std::unique_ptr<Target> target;
  std::string outstanding;
  for (bool is_last = false; !is_last;) {
    is_last = stop.stop_requested() || waited() >= std::chrono::duration<double>(timeout);
    try {
      if (outstanding.empty()) reason.Set("the target does not answer");
      if (!target) target = OpenTarget(config);
      if (outstanding.empty()) reason.Set("the source does not answer");
      if (!goal) goal = GoalFor(config, *target);
      outstanding = Outstanding(config, *target, *goal);
      if (outstanding.empty()) return true;
      if (is_last) {
        for (const auto& [who, error] : target->Load(loader::kErrorRecords)) outstanding += "; " + error;
      }
    } catch (const Error& error) {
      // A replica may catch up, and the loader may be about to start afresh.
      if (!IsTransient(error.code()) && error.code() != ErrorCode::kSourceUnsuitable) throw;
      outstanding = error.Describe();
      target.reset();
    }
    reason.Set(outstanding);
    if (!is_last) SleepFor(target && waited() < 10s ? 10ms : 100ms, stop);
  }
  return false;
}

// A server that is frozen holds a call for longer than the timeout. With none to spend, the one look is seen through.
int Wait(const Config& config, double timeout, const std::stop_token& stop) {
  static constexpr auto kLastLook = 1s;
  constexpr double kLongestTimeout = 1e9;
  std::stop_source overdue;
  const std::jthread timer([&overdue, timeout](const std::stop_token& done) {
    if (timeout == 0 || timeout > kLongestTimeout) return;
    const auto time = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(timeout));
    if (SleepFor(time + kLastLook, done)) overdue.request_stop();
  });
  const auto reason = std::make_shared<WaitReason>();
  try {
    const auto look = [config, timeout, reason, stop] { return LookUntil(config, timeout, *reason, stop); };
    if (RunAbandonable(overdue.get_token(), look)) return kExitDone;
  } catch (const Error&) {
    if (!overdue.stop_requested()) throw;
  }
  log::Failure("gave up waiting: {}", reason->Get());
  return kExitFailed;
}

}  // namespace

Verb WaitVerb() {
  const auto timeout = std::make_shared<double>(std::numeric_limits<double>::infinity());
  return {"wait",
          "Waits until the target holds all that the source has committed by now, copies included",
          {{"--timeout", "Give up with exit code 1 after this long", timeout.get(), "SECONDS"}},
          [timeout](const Config& config, const std::stop_token& stop) { return Wait(config, *timeout, stop); }};
}

}  // namespace binlogsync::cli
