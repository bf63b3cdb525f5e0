#include "snapshot/gpfdist/scans.h"

namespace binlogsync::gpfdist {
namespace {

using namespace std::chrono_literals;

// A segment that has met a LIMIT hangs up, perhaps before another has arrived.
constexpr auto kWaitForLatecomers = 3s;

// A latecomer to a forgotten scan would get all rows a second time, and a skewed plan can make a segment very late.
constexpr auto kLeastMemory = 5min;
constexpr auto kLongestMemory = 24h;
constexpr std::size_t kMostScans = 20'000;

Refusal Abandoned() { return {410, "the segments stopped reading before the end"}; }

}  // namespace

std::shared_ptr<Feed> Scans::Join(const Request& request) {
  auto found = scans_.find(request.scan);
  if (found == scans_.end()) {
    if (scans_.size() >= kMostScans) throw Refusal{503, "too many scans in the last minutes"};
    found = scans_.emplace(request.scan, Scan{open_(request)}).first;
  }
  Scan& scan = found->second;
  // What its first connection was sent may be lost.
  if (!scan.segments_seen.insert(request.segment).second) throw Refusal{409, "this segment has read the scan before"};
  scan.has_seen_all = scan.segments_seen.size() >= request.segments;
  ++scan.readers;
  return scan.feed;
}

// The others read on. A segment that left by choice wants no more rows, and one that was cut off fails the query.
void Scans::Leave(const Request& request) {
  Scan& scan = scans_.at(request.scan);
  scan.left_at = Clock::now();
  if (--scan.readers == 0 && scan.has_seen_all) scan.feed->Fail(Abandoned());
}

void Scans::Sweep() {
  const Clock::time_point now = Clock::now();
  const bool is_crowded = scans_.size() > kMostScans / 2;
  for (auto entry = scans_.begin(); entry != scans_.end();) {
    const Scan& scan = entry->second;
    const Clock::duration idle = scan.readers > 0 ? 0s : now - scan.left_at;
    if (idle > kWaitForLatecomers) scan.feed->Fail(Abandoned());
    const bool is_old = idle > (scan.has_seen_all || is_crowded ? kLeastMemory : kLongestMemory);
    entry = is_old ? scans_.erase(entry) : std::next(entry);
  }
}

void Scans::FailAll(const Refusal& failure) {
  for (const auto& [name, scan] : scans_) scan.feed->Fail(failure);
}

}  // namespace binlogsync::gpfdist
