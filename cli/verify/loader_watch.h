#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <stop_token>

#include "loader/state.h"

namespace binlogsync::verify {

// Why a table can be called neither equal nor different.
struct CannotTell {
  std::string reason;
};

// Follows the loader through what it stores in the target. Waits throw CannotTell once the loader is gone, or has
// stood still for `patience`.
class LoaderWatch {
 public:
  LoaderWatch(Target& target, std::chrono::duration<double> patience, std::stop_token stop)
      : target_(target), patience_(patience), stop_(std::move(stop)) {}

  // Throws kTargetConflict if there is none.
  loader::Checkpoint LoadCheckpoint();
  Position Applied() { return LoadCheckpoint().stream.applied(); }

  // Those that stream or wait for a copy.
  std::map<TableName, loader::TableState> LoadTables();

  void AwaitPosition(const Position& goal);

  // Until the loader has taken every resync request and none of these tables waits for a copy.
  void AwaitCopies(const std::set<TableName>& names);

  // The steps of loader/pause.h. StopAt and Resume do nothing unless the loader has paused.
  void Pause();
  void StopAt(const Position& position);
  void Resume();

 private:
  // A copy moves no checkpoint, so with `is_copying` only an error counts as standing still.
  void Await(const std::function<bool()>& is_done, bool is_copying);

  Target& target_;
  std::chrono::duration<double> patience_;
  std::stop_token stop_;
  std::string request_;
  std::optional<std::string> stuck_at_;  // The checkpoint at which a wait was given up; the next need not be as long.
};

}  // namespace binlogsync::verify
