#include "cli/verify/loader_watch.h"

#include <algorithm>
#include <utility>

#include "common/model/error.h"
#include "common/model/random_name.h"
#include "common/service/retry.h"
#include "loader/pause.h"

namespace binlogsync::verify {
namespace {

// A miner that tries one host after another changes the checkpoint, but brings no transaction.
bool HasAdvanced(const std::optional<std::string>& before, const std::optional<std::string>& after) {
  if (before == after || !before || !after) return before != after;
  const loader::Checkpoint was = loader::ParseCheckpoint(*before);
  const loader::Checkpoint now = loader::ParseCheckpoint(*after);
  return !was.stream.at.position.Includes(now.stream.at.position) || was.stale_tables != now.stale_tables ||
         (was.catch_up && now.catch_up && !was.catch_up->at.position.Includes(now.catch_up->at.position));
}

}  // namespace

loader::Checkpoint LoaderWatch::LoadCheckpoint() {
  const std::optional<std::string> stored = target_.LoadCheckpoint();
  if (!stored) {
    throw Error(ErrorCode::kTargetConflict, "this pipeline has put nothing in the target yet",
                "start it with binlogsync run, or check target.url and name");
  }
  return loader::ParseCheckpoint(*stored);
}

std::map<TableName, loader::TableState> LoaderWatch::LoadTables() {
  std::map<TableName, loader::TableState> tables;
  for (const auto& [record, stored] : target_.Load(loader::kTableRecords)) {
    const loader::TableState table = loader::ParseTableState(stored);
    if (table.phase != loader::TablePhase::kRetired) tables.emplace(table.name, table);
  }
  return tables;
}

void LoaderWatch::AwaitPosition(const Position& goal) {
  Await([&] { return Applied().Includes(goal); }, /*is_copying=*/false);
}

void LoaderWatch::AwaitCopies(const std::set<TableName>& names) {
  const auto is_awaited = [&](const auto& entry) {
    return entry.second.phase == loader::TablePhase::kStale && names.contains(entry.first);
  };
  // In this order: the loader takes a request and marks its table in one commit.
  Await([&] { return target_.Load(loader::kResyncRecords).empty() && std::ranges::none_of(LoadTables(), is_awaited); },
        /*is_copying=*/true);
}

void LoaderWatch::Pause() {
  request_ = RandomName();
  target_.Put(loader::kPauseRecords, request_, "");
  target_.Commit(std::nullopt);
  // The loader erases a request that it has waited too long for.
  Await(
      [&] {
        return target_.Load(loader::kPausedRecords).contains(request_) ||
               !target_.Load(loader::kPauseRecords).contains(request_);
      },
      /*is_copying=*/false);
}

void LoaderWatch::StopAt(const Position& position) {
  if (request_.empty()) return;
  target_.Put(loader::kPauseRecords, request_, ResumePoint{position}.Serialize());
  target_.Commit(std::nullopt);
}

void LoaderWatch::Resume() {
  if (request_.empty()) return;
  target_.Erase(loader::kPauseRecords, std::exchange(request_, ""));
  target_.Commit(std::nullopt);
  target_.Settle();
}

void LoaderWatch::Await(const std::function<bool()>& is_done, bool is_copying) {
  using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
  const auto began = std::chrono::steady_clock::now();
  auto moved_at = began;
  auto seen_at = began;
  std::optional<std::string> checkpoint = target_.LoadCheckpoint();
  std::string last_errors;  // A miner's is cleared for a moment at each of its tries.
  while (!is_done()) {
    const auto now = std::chrono::steady_clock::now();
    std::string errors;
    for (const auto& [who, error] : target_.Load(loader::kErrorRecords)) errors += (errors.empty() ? "" : "; ") + error;
    const std::optional<std::string> before = std::exchange(checkpoint, target_.LoadCheckpoint());
    if (is_copying ? errors.empty() : HasAdvanced(before, checkpoint)) moved_at = now;
    if (!errors.empty() || moved_at == now) last_errors = errors;
    if (target_.HasLoader()) seen_at = now;
    // A loader that fails is away for two seconds between its tries.
    const bool is_gone = now - seen_at > 3s;
    if (is_gone || now - moved_at > patience_ || (stuck_at_ == checkpoint && !is_copying)) {
      stuck_at_ = checkpoint;
      if (!last_errors.empty()) throw CannotTell{"the pipeline is stopped: " + last_errors};
      throw CannotTell{target_.HasLoader() ? "the target is behind and does not advance; see that the miner runs"
                                           : "the target is behind and no loader is running"};
    }
    if (!SleepFor(now - began < 1s && !is_copying ? 2ms : 50ms, stop_)) throw CannotTell{"stopped before the end"};
  }
}

}  // namespace binlogsync::verify
