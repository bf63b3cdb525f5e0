#include "cli/jobs/workers.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>

namespace binlogsync::jobs {
namespace {

using Clock = std::chrono::steady_clock;

enum class Stage { kPrepare, kCopy, kFinish, kGiveUp };

// A copy that is not over.
struct Slot {
  explicit Slot(TableCopy& table) : copy(table) {}

  TableCopy& copy;
  Stage stage = Stage::kPrepare;
  std::deque<std::size_t> steps{0};  // Those of the stage that nobody has taken: pieces, or else a single one.
  std::size_t running = 0;
  std::optional<Error> failure;  // The attempt's first.
  bool is_hopeless = false;
  std::atomic<bool> is_cancelled = false;
  Clock::time_point not_before;
};

class Workers {
 public:
  Workers(const Job& job, std::list<TableCopy>& copies) : job_(job) {
    for (TableCopy& copy : copies) slots_.emplace_back(copy);
    while (sessions_.size() < job.config.snapshot.workers) sessions_.emplace_back(job.config);
  }

  void Run(const std::stop_token& stop, const std::function<bool()>& keep_watch) {
    const std::stop_callback on_stop(stop, [this] { Stop(); });
    std::vector<std::jthread> threads;
    for (Sessions& sessions : sessions_) threads.emplace_back([this, &sessions] { Work(sessions); });
    while (!AwaitEnd(std::chrono::seconds(1))) {
      if (!keep_watch()) Stop();
    }
  }

 private:
  bool AwaitEnd(std::chrono::seconds timeout) {
    std::unique_lock lock(mutex_);
    return ended_.wait_for(lock, timeout, [this] { return slots_.empty(); });
  }

  void Stop() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_stopping_, true)) return;
    slots_.remove_if([](const Slot& slot) { return slot.running == 0 && slot.copy.outcome().attempts == 0; });
    for (Slot& slot : slots_) {
      if (slot.stage == Stage::kGiveUp) continue;
      slot.is_cancelled = true;
      slot.steps.clear();
      if (slot.running == 0) Enter(slot, Stage::kGiveUp);
    }
    for (Sessions& sessions : sessions_) sessions.Interrupt();
    changed_.notify_all();
    ended_.notify_all();
  }

  // Earlier tables go first, so that few are under way at a time.
  void Work(Sessions& sessions) {
    std::unique_lock lock(mutex_);
    while (!slots_.empty()) {
      const auto slot = std::ranges::find_if(
          slots_, [now = Clock::now()](const Slot& each) { return !each.steps.empty() && each.not_before <= now; });
      if (slot == slots_.end()) {
        changed_.wait_for(lock, std::chrono::milliseconds(100));  // The wait before a retry may end.
        continue;
      }
      const std::size_t step = slot->steps.front();
      slot->steps.pop_front();
      ++slot->running;
      const bool has_failed = Perform(*slot, step, sessions, lock);
      const bool is_over = slot->stage == Stage::kGiveUp || (slot->stage == Stage::kFinish && !has_failed);
      --slot->running;
      is_over ? static_cast<void>(slots_.erase(slot)) : Advance(*slot);
      changed_.notify_all();
    }
    ended_.notify_all();
  }

  // Lets go of the lock meanwhile. Returns whether the step failed.
  bool Perform(Slot& slot, std::size_t step, Sessions& sessions, std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    std::vector<std::size_t> pieces;
    std::optional<Error> failure;
    bool is_hopeless = false;
    try {
      switch (slot.stage) {
        case Stage::kPrepare: pieces = slot.copy.Prepare(sessions); break;
        case Stage::kCopy: slot.copy.Copy(sessions, step, slot.is_cancelled); break;
        case Stage::kFinish: slot.copy.Finish(sessions); break;
        case Stage::kGiveUp: slot.copy.GiveUp(sessions, slot.failure); break;
      }
    } catch (const Error& error) {
      failure = error;
      is_hopeless = error.code() == ErrorCode::kConfig || dynamic_cast<const LimitExceeded*>(&error) != nullptr;
    } catch (const std::exception& error) {
      failure = Error(ErrorCode::kCorruptData, error.what());
    }
    if (failure) sessions.Drop();
    lock.lock();
    if (slot.is_cancelled) return failure.has_value();
    slot.steps.insert(slot.steps.end(), pieces.begin(), pieces.end());
    if (!failure) return false;
    slot.failure = failure;
    slot.is_hopeless = is_hopeless;
    slot.is_cancelled = true;
    slot.steps.clear();
    return true;
  }

  void Advance(Slot& slot) const {
    if (slot.stage == Stage::kPrepare) slot.stage = Stage::kCopy;
    if (slot.running > 0 || !slot.steps.empty()) return;
    if (!slot.is_cancelled) return Enter(slot, Stage::kFinish);
    const Outcome& outcome = slot.copy.outcome();
    if (is_stopping_ || !slot.failure || slot.is_hopeless || outcome.attempts > job_.retries ||
        !slot.copy.can_be_retried()) {
      return Enter(slot, Stage::kGiveUp);
    }
    log::Warning("{}: [{}] {}. Trying again in {:g} s", outcome.name, ToString(slot.failure->code()),
                 slot.failure->what(), std::chrono::duration<double>(job_.retry_wait).count());
    Enter(slot, Stage::kPrepare);
    slot.failure.reset();
    slot.is_cancelled = false;
    slot.not_before = Clock::now() + job_.retry_wait;
  }

  static void Enter(Slot& slot, Stage stage) {
    slot.stage = stage;
    slot.steps = {0};
    slot.not_before = {};
  }

  const Job& job_;
  std::list<Sessions> sessions_;

  std::mutex mutex_;  // Guards all below. A slot's stage stays as it is while one of its steps runs.
  std::condition_variable changed_;
  std::condition_variable ended_;
  std::list<Slot> slots_;
  bool is_stopping_ = false;
};

}  // namespace

void RunCopies(const Job& job, std::list<TableCopy>& copies, const std::stop_token& stop,
               const std::function<bool()>& keep_watch) {
  Workers(job, copies).Run(stop, keep_watch);
}

}  // namespace binlogsync::jobs
