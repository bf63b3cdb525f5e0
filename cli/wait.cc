#include <fmt/core.h>

#include <limits>

#include "cli/verbs.h"
#include "common/mysql/hosts.h"
#include "common/mysql/source.h"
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

int Wait(const Config& config, double timeout, const std::stop_token& stop) {
  const auto began = std::chrono::steady_clock::now();
  const auto waited = [began] { return std::chrono::steady_clock::now() - began; };
  std::optional<Position> goal;
  std::unique_ptr<Target> target;
  std::string outstanding;
  for (bool is_last = false; !is_last;) {
    is_last = stop.stop_requested() || waited() >= std::chrono::duration<double>(timeout);
    try {
      if (!target) target = OpenTarget(config);
      if (!goal) goal = GoalFor(config, *target);
      outstanding = Outstanding(config, *target, *goal);
      if (outstanding.empty()) return kExitDone;
      if (is_last) {
        for (const auto& [who, error] : target->Load(loader::kErrorRecords)) outstanding += "; " + error;
      }
    } catch (const Error& error) {
      // A replica may catch up, and the loader may be about to start afresh.
      if (!IsTransient(error.code()) && error.code() != ErrorCode::kSourceUnsuitable) throw;
      outstanding = error.Describe();
      target.reset();
    }
    if (!is_last) SleepFor(target && waited() < 10s ? 10ms : 100ms, stop);
  }
  log::Failure("gave up waiting: {}", outstanding);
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
