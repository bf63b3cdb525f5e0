#pragma once

#include <chrono>
#include <deque>
#include <optional>

#include "common/model/position.h"

namespace binlogsync::monitor {

using Clock = std::chrono::steady_clock;

// Tells how far a stage is behind the source, from sightings of the binlog's end. A stage that has passed a sighting is
// complete as of its time, and one that has not is behind by at least its age. Between those bounds, and for a backlog
// older than any sighting, it goes by a transaction's age on the source's own clock. No two clocks are compared.
class LagClock {
 public:
  // The time for which a passed sighting counts as the present. They come once a second.
  static constexpr std::chrono::seconds kFresh{4};

  explicit LagClock(Clock::time_point started) : started_(started) {}

  // From an earlier process: a stage at `position` was complete as of then.
  void Inherit(const Position& position, Clock::time_point as_of);

  void Sight(const Position& end, Clock::time_point at, std::chrono::microseconds source_time);
  void Reach(const Position& position);

  // The source's time of the oldest transaction that the stage has in hand.
  void Hold(std::chrono::microseconds source_time) { held_ = source_time; }

  [[nodiscard]] bool is_behind() const { return !ahead_.empty(); }

  // Empty in the first moments, while a small number would be a guess.
  [[nodiscard]] std::optional<Clock::duration> Lag(Clock::time_point now) const;

 private:
  struct Sighting {
    Position end;
    Clock::time_point first;
    Clock::time_point last;
  };

  Clock::time_point started_;
  std::optional<Sighting> passed_;
  std::deque<Sighting> ahead_;
  Clock::time_point source_epoch_;  // When the source's clock read zero.
  std::optional<std::chrono::microseconds> held_;
};

}  // namespace binlogsync::monitor
