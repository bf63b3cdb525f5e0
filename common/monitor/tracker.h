#pragma once

#include <atomic>
#include <mutex>

#include "common/monitor/lag_clock.h"
#include "common/monitor/report.h"
#include "common/service/metrics.h"
#include "common/service/vitals.h"

namespace binlogsync::monitor {

// What a stage's state follows from.
struct Symptoms {
  vitals::Reading vitals;
  bool has_position = false;
  bool has_backlog = false;
  Clock::duration since_progress{0};
  Clock::duration stalled{0};  // How long there has been a backlog and no progress.
};

// Sets the state, detail and error.
void Diagnose(const Symptoms& symptoms, StageReport& report);

// Follows one stage of this process. Its work loop feeds it and its monitor asks it, from any thread.
class Tracker {
 public:
  static Tracker& Of(vitals::Stage stage);

  // The stage has stored all up to here.
  void Reached(const Position& position);

  // Both are cheap. The time is the source's, of the oldest transaction in hand, in Unix microseconds.
  void Progressed() { steps_.fetch_add(1, std::memory_order_relaxed); }
  void Holds(std::int64_t source_time) { held_.store(source_time, std::memory_order_relaxed); }

  void Sight(const SourceSighting& sighting);

  // Takes up the lag of the last process that had this stage, from a heartbeat that has been aged.
  void Inherit(const StageReport& earlier);

  // `has_backlog` is by default whether the stage is behind the source.
  StageReport Assess(std::optional<bool> has_backlog = std::nullopt);

 private:
  explicit Tracker(vitals::Stage stage) : stage_(stage) {}

  vitals::Stage stage_;
  std::atomic<std::uint64_t> steps_ = 0;
  std::atomic<std::int64_t> held_ = 0;

  std::mutex mutex_;
  std::optional<Position> position_;
  bool has_moved_ = false;  // Since the last assessment.
  LagClock lag_{Clock::now()};
  std::uint64_t steps_seen_ = 0;
  Clock::time_point progressed_at_ = Clock::now();
  Clock::time_point free_at_ = Clock::now();  // When it last had no backlog.
};

}  // namespace binlogsync::monitor
