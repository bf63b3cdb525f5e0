#include "common/monitor/tracker.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <utility>

namespace binlogsync::monitor {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds kStuckAfter = 60s;
constexpr std::chrono::seconds kIdleAfter = 2s;

template <class Duration>
std::int64_t InMilliseconds(Duration time) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(time).count();
}

std::string ThisProcess() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format("{}:{}", host.data(), getpid());
}

std::pair<const char*, std::string> StateOf(const Symptoms& symptoms) {
  const vitals::Reading& loop = symptoms.vitals;
  if (loop.error) return {IsTransient(loop.error->code()) ? state::kRetrying : state::kStopped, ""};
  if (loop.silence > kStuckAfter) {
    const std::string time = ShowDuration(InMilliseconds(loop.silence));
    return {state::kStuck, loop.waiting_for == nullptr
                               ? fmt::format("its work loop has hung for {}", time)
                               : fmt::format("it has waited {} for {}", time, loop.waiting_for)};
  }
  if (loop.mode == vitals::Mode::kStandby) return {state::kStandby, "another process has this stage"};
  if (loop.mode == vitals::Mode::kPaused) return {state::kPaused, "staging is full"};
  if (symptoms.stalled > kStuckAfter) {
    return {state::kStuck,
            fmt::format("it has a backlog, and has not moved for {}", ShowDuration(InMilliseconds(symptoms.stalled)))};
  }
  if (!symptoms.has_position) return {state::kStarting, ""};
  return {symptoms.has_backlog || symptoms.since_progress < kIdleAfter ? state::kWorking : state::kIdle, ""};
}

}  // namespace

void Diagnose(const Symptoms& symptoms, StageReport& report) {
  std::tie(report.state, report.detail) = StateOf(symptoms);
  if (symptoms.vitals.error) report.error = Trouble::Of(*symptoms.vitals.error);
}

Tracker& Tracker::Of(vitals::Stage stage) {
  static Tracker miner(vitals::Stage::kMiner);
  static Tracker loader(vitals::Stage::kLoader);
  return stage == vitals::Stage::kMiner ? miner : loader;
}

void Tracker::Reached(const Position& position) {
  const std::lock_guard lock(mutex_);
  if (position_ == position) return;
  has_moved_ = position_.has_value();
  position_ = position;
  Progressed();
}

void Tracker::Sight(const SourceSighting& sighting) {
  const std::lock_guard lock(mutex_);
  lag_.Sight(sighting.end, Clock::now() - std::chrono::milliseconds(sighting.age_ms),
             std::chrono::microseconds(sighting.clock_us));
}

void Tracker::Inherit(const StageReport& earlier) {
  if (!earlier.lag_ms) return;
  const std::lock_guard lock(mutex_);
  lag_.Inherit(earlier.position.value_or(Position()), Clock::now() - std::chrono::milliseconds(*earlier.lag_ms));
}

StageReport Tracker::Assess(std::optional<bool> has_backlog) {
  Symptoms symptoms{vitals::Read(stage_)};
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  // An error lets the lag grow on an idle source. But it stands for a moment after its cause is gone, and what has been
  // stored meanwhile counts.
  const bool has_moved = std::exchange(has_moved_, false);
  if (position_ && (has_moved || !symptoms.vitals.error)) lag_.Reach(*position_);
  if (held_ != 0) lag_.Hold(std::chrono::microseconds(held_));
  if (const std::uint64_t steps = steps_; std::exchange(steps_seen_, steps) != steps) progressed_at_ = now;

  symptoms.has_position = position_.has_value();
  symptoms.has_backlog = has_backlog.value_or(lag_.is_behind());
  if (!symptoms.has_backlog || symptoms.vitals.error || symptoms.vitals.mode != vitals::Mode::kActive) free_at_ = now;
  symptoms.since_progress = now - progressed_at_;
  symptoms.stalled = now - std::max(progressed_at_, free_at_);

  StageReport report{.position = position_, .process = ThisProcess()};
  Diagnose(symptoms, report);
  if (const auto lag = lag_.Lag(now); lag && report.state != state::kStandby) report.lag_ms = InMilliseconds(*lag);
  return report;
}

}  // namespace binlogsync::monitor
