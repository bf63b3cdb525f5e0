#include "common/monitor/lag_clock.h"

#include <algorithm>

namespace binlogsync::monitor {
namespace {

constexpr std::size_t kMostSightings = 256;

}  // namespace

void LagClock::Inherit(const Position& position, Clock::time_point as_of) {
  if (!passed_) passed_ = {position, as_of, as_of};
}

void LagClock::Sight(const Position& end, Clock::time_point at, std::chrono::microseconds source_time) {
  source_epoch_ = at - source_time;
  if (!ahead_.empty() && ahead_.back().end == end) {
    ahead_.back().last = at;
    return;
  }
  if (ahead_.size() == kMostSightings) {
    // Fewer sightings only widen the bounds.
    for (std::size_t place = 1; place < kMostSightings / 2; ++place) ahead_[place] = std::move(ahead_[2 * place]);
    ahead_.resize(kMostSightings / 2);
  }
  ahead_.push_back({end, at, at});
}

void LagClock::Reach(const Position& position) {
  // The target may have been restored to before it.
  if (passed_ && !position.Includes(passed_->end)) passed_.reset();
  // From the newest, since after a failover an old one may never be passed.
  const auto newest =
      std::find_if(ahead_.rbegin(), ahead_.rend(), [&](const Sighting& each) { return position.Includes(each.end); });
  if (newest == ahead_.rend()) return;
  if (!passed_ || passed_->last < newest->last) passed_ = std::move(*newest);
  ahead_.erase(ahead_.begin(), newest.base());
}

std::optional<Clock::duration> LagClock::Lag(Clock::time_point now) const {
  const Clock::duration zero{0};
  if (!passed_ && (ahead_.empty() || !held_)) {
    const Clock::duration unknown_for = now - (ahead_.empty() ? started_ : std::min(started_, ahead_.front().first));
    return now - started_ > kFresh ? std::optional(unknown_for) : std::nullopt;
  }
  const Clock::duration most = passed_ ? now - passed_->last : Clock::duration::max();
  if (ahead_.empty()) return most > kFresh ? most : zero;
  const Clock::duration least = std::max(now - ahead_.front().first, zero);
  return std::max(least, held_ ? std::min<Clock::duration>(most, now - source_epoch_ - *held_) : most);
}

}  // namespace binlogsync::monitor
