#include "common/service/vitals.h"

#include <array>
#include <atomic>
#include <mutex>

namespace binlogsync::vitals {
namespace {

struct Signs {
  std::atomic<bool> has_loop = false;
  std::atomic<Mode> mode = Mode::kActive;
  std::atomic<std::chrono::steady_clock::time_point> last_beat;
  std::atomic<const char*> waiting_for = nullptr;
  std::mutex error_mutex;
  std::optional<Error> error;
};

Signs& SignsOf(Stage stage) {
  static std::array<Signs, 2> signs;
  return signs.at(static_cast<std::size_t>(stage));
}

thread_local Signs* own_signs = nullptr;

}  // namespace

std::string_view ToString(Stage stage) { return stage == Stage::kMiner ? "miner" : "loader"; }

WorkLoop::WorkLoop(Stage stage) {
  own_signs = &SignsOf(stage);
  Working();
  own_signs->has_loop = true;
}

WorkLoop::~WorkLoop() {
  own_signs->has_loop = false;
  own_signs = nullptr;
}

Waiting::Waiting(const char* what) {
  if (own_signs == nullptr) return;
  Beat();
  outer_ = own_signs->waiting_for.exchange(what);
}

Waiting::~Waiting() {
  if (own_signs == nullptr) return;
  Beat();
  own_signs->waiting_for = outer_;
}

void Beat() {
  if (own_signs != nullptr) own_signs->last_beat = std::chrono::steady_clock::now();
}

void Failed(const Error& error) {
  if (own_signs == nullptr) return;
  own_signs->mode = Mode::kActive;
  const std::lock_guard lock(own_signs->error_mutex);
  own_signs->error = error;
}

void Working(Mode mode) {
  if (own_signs == nullptr) return;
  Beat();
  own_signs->mode = mode;
  const std::lock_guard lock(own_signs->error_mutex);
  own_signs->error.reset();
}

Reading Read(Stage stage) {
  Signs& signs = SignsOf(stage);
  // Before the beat, so that the end of a long wait is never taken for a long silence.
  Reading reading{.has_loop = signs.has_loop, .mode = signs.mode, .waiting_for = signs.waiting_for};
  if (reading.has_loop) reading.silence = std::chrono::steady_clock::now() - signs.last_beat.load();
  const std::lock_guard lock(signs.error_mutex);
  reading.error = signs.error;
  return reading;
}

}  // namespace binlogsync::vitals
