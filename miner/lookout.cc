#include "miner/lookout.h"

#include <utility>

#include "common/mysql/hosts.h"
#include "common/mysql/source.h"
#include "common/service/abandonable.h"
#include "common/service/log.h"
#include "common/service/retry.h"

namespace binlogsync {
namespace {

constexpr std::chrono::seconds kLookoutInterval{3};

}  // namespace

Lookout::Lookout(Connect connect)
    : connect_(std::move(connect)), thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

void Lookout::IdleAt(const Position& position) {
  const std::lock_guard lock(mutex_);
  if (position.gtids) idle_at_ = position;
}

void Lookout::Watch(const std::stop_token& stop) {
  while (!has_found_successor_ && SleepFor(kLookoutInterval, stop)) {
    std::unique_lock lock(mutex_);
    const std::optional<Position> idle_at = std::exchange(idle_at_, std::nullopt);
    lock.unlock();
    if (!idle_at) continue;
    try {
      has_found_successor_ = RunAbandonable(stop, [connect = connect_, idle_at] {
        mysql::Connection best = connect(*idle_at);
        const Position end = mysql::CurrentPosition(best);
        return end.server != idle_at->server && !idle_at->Includes(end);
      });
    } catch (const mysql::RefusedPrimary&) {
      has_found_successor_ = true;  // The miner meets the refusal when it connects again.
    } catch (const Error& error) {
      log::Debug("miner: looking for a newer primary: {}", error.what());
    }
  }
}

}  // namespace binlogsync
