#pragma once

#include <optional>
#include <stop_token>

#include "loader/state.h"

// Lets another process see the target exactly at a source position of its choice:
//
// 1. It leaves an empty request. The loader stands still, so that it cannot pass a position that it does not yet know.
// 2. It opens its views of the source and writes their position into the request. The loader applies up to there.
// 3. It opens its views of the target and erases the request. The loader carries on.
//
// The loader waits only a few seconds at each step, so the other must check the checkpoint for itself.
namespace binlogsync::loader {

inline constexpr const char* kPauseRecords = "pause";    // Requests, by a random name: empty, or a ResumePoint.
inline constexpr const char* kPausedRecords = "paused";  // The loader's answer to step 1, by the same name.

// The loader's side. Call it between transactions.
class Pause {
 public:
  explicit Pause(Target& target) : target_(target) {}

  void TakeRequest(const std::stop_token& stop);

  // Where the main stream is to stop, or null.
  [[nodiscard]] const Position* until() const { return until_ ? &*until_ : nullptr; }

  // Returns whether it held.
  bool HoldIfReached(const Position& applied, const std::stop_token& stop);

 private:
  // Waits for the request to be other than `body`, and returns what it is then; nothing if it is gone.
  std::optional<std::string> AwaitChange(const std::string& body, const std::stop_token& stop);
  void Finish();

  Target& target_;
  std::string name_;
  std::optional<Position> until_;
};

}  // namespace binlogsync::loader
