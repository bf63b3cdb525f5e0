#include "miner/staging_store.h"

#include "common/monitor/tracker.h"
#include "common/service/abandonable.h"
#include "common/service/log.h"
#include "common/service/retry.h"
#include "common/service/vitals.h"

namespace binlogsync {

void StagingStore::Append(std::string_view records, const staging::Checkpoint& end) {
  WaitForRoom();
  writer_.Append(records, end);
  vitals::Working();
  monitor::Tracker::Of(vitals::Stage::kMiner).Reached(end.point.position);
}

void StagingStore::AppendPart(std::string_view records) {
  WaitForRoom();
  writer_.AppendPart(records);
}

void StagingStore::WaitForRoom() {
  while (!stop_.stop_requested() && writer_.IsFull()) {
    vitals::Working(vitals::Mode::kPaused);
    if (const auto now = std::chrono::steady_clock::now(); now >= next_warning_) {
      log::Warning("miner: staging has reached staging.max_size; waiting for the loader");
      next_warning_ = now + std::chrono::minutes(1);
    }
    SleepFor(std::chrono::milliseconds(50), stop_);
  }
  if (stop_.stop_requested()) ThrowStopped();
}

}  // namespace binlogsync
