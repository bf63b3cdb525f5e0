#include "snapshot/copier.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "common/mysql/hosts.h"
#include "common/service/failpoint.h"
#include "snapshot/copy_origins.h"
#include "snapshot/range_copy.h"
#include "target/careful_writer.h"

namespace binlogsync::snapshot {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Plans that wait for their turn grow old and may hold read views open, but small tables are prepared faster together.
constexpr std::size_t kMostPlannedJobs = 16;

// A stage ends when all its steps have.
enum class Stage { kPlan, kAwaitTarget, kRanges, kSeal, kIndexes, kOver };

struct Piece {
  std::size_t table = 0;
  std::size_t range = 0;
};

Clock::time_point AfterBackoff(unsigned failures, std::chrono::milliseconds longest) {
  if (failures == 0) return {};
  return Clock::now() + std::min<std::chrono::milliseconds>(50ms * (1 << std::min(failures, 12U)), longest);
}

// Only a server that is away is asked again soon: each try for a lock holds up the source's writers.
bool IsOutage(const Error& error) {
  const auto* refusal = dynamic_cast<const mysql::ServerError*>(&error);
  return IsTransient(error.code()) && (refusal == nullptr || refusal->number() != kLockWaitTimeout);
}

}  // namespace

struct Copier::Job {
  std::string id;
  CopyRequest request;
  CopyPlan plan;
  Position high;
  CopyOrigins origins;  // Of a plan that is not exact.
  Stage stage = Stage::kPlan;
  std::deque<Piece> pieces{Piece{}};
  std::vector<mysql::Connection> views;  // The idle ones, of an exact plan.
  std::size_t running = 0;
  unsigned failures = 0;
  Clock::time_point not_before;

  [[nodiscard]] bool needs_view() const { return stage == Stage::kRanges && plan.exact; }
};

struct Copier::Task {
  std::shared_ptr<Job> job;
  Stage stage = Stage::kPlan;
  Piece piece;
  // What a step makes, kept from the job until the lock is held.
  CopyPlan plan;
  std::vector<mysql::Connection> views;
  Position high;
};

struct Copier::Worker {
  const Job* job = nullptr;
  std::optional<mysql::Connection> source;
  std::optional<mysql::Connection> view;
  std::unique_ptr<BulkLoader> loader;
  bool interrupted = false;
  std::jthread thread;
};

Copier::Copier(const Config& config, std::atomic<std::uint64_t>& rows_copied)
    : config_(config), rows_copied_(rows_copied) {
  const std::lock_guard lock(mutex_);  // The first workers already count the others.
  while (workers_.size() < config.snapshot.workers) {
    Worker& worker = workers_.emplace_back();
    worker.thread = std::jthread([this, &worker](const std::stop_token& stop) { Work(worker, stop); });
  }
}

Copier::~Copier() {
  for (Worker& worker : workers_) worker.thread.request_stop();
  {
    const std::lock_guard lock(mutex_);
    for (const auto& job : jobs_) Interrupt(job.get());
    jobs_.clear();
  }
  for (Worker& worker : workers_) worker.thread.join();
}

void Copier::Request(const std::string& id, CopyRequest request, unsigned failures) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::make_shared<Job>(
      Job{.id = id, .request = std::move(request), .failures = failures, .not_before = AfterBackoff(failures, 30s)}));
  changed_.notify_all();
}

void Copier::Start(const std::string& id, CopyPlan plan, const std::map<std::string, std::string>& receipts) {
  const std::lock_guard lock(mutex_);
  auto found = std::ranges::find(jobs_, id, &Job::id);
  if (found == jobs_.end()) found = jobs_.insert(jobs_.end(), std::make_shared<Job>(Job{.id = id}));
  Job& job = **found;
  job.plan = std::move(plan);
  job.origins.Start(job.plan.low, receipts);
  job.stage = Stage::kRanges;
  job.pieces.clear();
  for (std::size_t table = 0; table < job.plan.tables.size(); ++table) {
    for (std::size_t range = 0; range < job.plan.tables[table].ranges.size(); ++range) {
      if (!receipts.contains(ReceiptName(table, range))) job.pieces.push_back({table, range});
    }
  }
  Advance(job);
  changed_.notify_all();
}

void Copier::Cancel(const std::string& id) {
  std::unique_lock lock(mutex_);
  std::erase_if(reports_, [&](const CopyReport& report) { return report.id == id; });
  const auto found = std::ranges::find(jobs_, id, &Job::id);
  if (found == jobs_.end()) return;
  const std::shared_ptr<Job> job = *found;
  jobs_.erase(found);
  const bool writes = job->stage > Stage::kAwaitTarget;  // Planning only reads.
  job->stage = Stage::kOver;
  Interrupt(job.get());
  if (writes) changed_.wait(lock, [&] { return job->running == 0; });
  changed_.notify_all();
}

bool Copier::HasReports() {
  const std::lock_guard lock(mutex_);
  return !reports_.empty();
}

std::vector<CopyReport> Copier::TakeReports() {
  const std::lock_guard lock(mutex_);
  return std::exchange(reports_, {});
}

void Copier::Interrupt(const Job* job) {
  for (Worker& worker : workers_) {
    if (worker.job != job) continue;
    worker.interrupted = true;
    if (worker.source) worker.source->Interrupt();
    if (worker.view) worker.view->Interrupt();
    if (worker.loader) worker.loader->Interrupt();
  }
}

void Copier::Work(Worker& worker, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    std::optional<Task> task = NextTask(worker);
    if (!task) {
      if (jobs_.empty()) {
        worker.source.reset();
        worker.loader.reset();
        changed_.wait(lock, stop, [this] { return !jobs_.empty(); });
      } else {
        changed_.wait_for(lock, 100ms);  // A backoff may end.
      }
      continue;
    }
    lock.unlock();
    std::optional<Error> failure;
    bool is_outage = false;
    try {
      Perform(worker, *task);
    } catch (const Error& error) {
      failure = error;
      is_outage = IsOutage(error);
    }
    lock.lock();
    Job& job = *task->job;
    --job.running;
    if (worker.view) task->views.push_back(std::move(*std::exchange(worker.view, std::nullopt)));
    if (failure || worker.interrupted) {
      worker.source.reset();
      worker.loader.reset();
    }
    if (job.stage != Stage::kOver && !worker.interrupted) {
      if (failure) job.not_before = AfterBackoff(++job.failures, is_outage ? 2s : 30s);
      failure ? Fail(*task, *failure) : Complete(*task);
    }
    worker.job = nullptr;
    worker.interrupted = false;
    changed_.notify_all();
  }
}

std::optional<Copier::Task> Copier::NextTask(Worker& worker) {
  const Clock::time_point now = Clock::now();
  const auto is_ready = [now](const std::shared_ptr<Job>& job) {
    return !job->pieces.empty() && job->not_before <= now && (!job->needs_view() || !job->views.empty());
  };
  const auto is_planned = [](const std::shared_ptr<Job>& job) {
    return job->stage != Stage::kPlan || job->running > 0;
  };
  auto found =
      std::ranges::find_if(jobs_, [&](const auto& job) { return job->stage != Stage::kPlan && is_ready(job); });
  if (found == jobs_.end()) {
    const auto under_way =
        std::ranges::count_if(jobs_, [&](const auto& job) { return is_planned(job) && job->failures == 0; });
    if (static_cast<std::size_t>(under_way) >= std::max(kMostPlannedJobs, workers_.size())) return std::nullopt;
    found = std::ranges::find_if(jobs_, is_ready);
    if (found == jobs_.end()) return std::nullopt;
  }
  Job& job = **found;
  Task task{*found, job.stage, job.pieces.front()};
  job.pieces.pop_front();
  ++job.running;
  worker.job = &job;
  if (job.failures > 0) {
    // A new connection ends the lost sessions, whose locks may be in the way.
    worker.source.reset();
    worker.loader.reset();
  }
  if (job.needs_view()) {
    worker.view = std::move(job.views.back());
    job.views.pop_back();
  }
  return task;
}

void Copier::Perform(Worker& worker, Task& task) {
  // Connecting takes time, so it is done outside the lock.
  const auto keep = [&](auto& member, auto connected) {
    const std::lock_guard lock(mutex_);
    if (worker.interrupted) throw Error(ErrorCode::kSuperseded, "the copy was cancelled");
    member = std::move(connected);
  };
  const bool writes = task.stage == Stage::kRanges || task.stage == Stage::kIndexes;
  const bool reads = task.stage != Stage::kIndexes && !worker.view;
  Job& job = *task.job;
  if (reads && !worker.source) {
    keep(worker.source, mysql::ConnectPreferring(config_.source.address,
                                                 task.stage == Stage::kPlan ? job.request.least : job.plan.low));
  }
  if (writes && !worker.loader) {
    keep(worker.loader, config_.snapshot.gpfdist ? segment_loaders_.Open() : OpenBulkLoader(config_));
  }

  if (task.stage == Stage::kPlan) {
    task.plan = PlanCopy(*worker.source, job.request, config_.snapshot.workers, visible_, task.views);
  } else if (task.stage == Stage::kRanges) {
    std::function<void()> note_read;
    if (!job.plan.exact) {
      job.origins.BeforeRange(*worker.source, visible_, *worker.loader, job.id, job.plan.tables[task.piece.table].into);
      note_read = [&] { job.origins.AfterRange(*worker.source); };
    }
    const auto copy = [&](BulkLoader& loader, std::atomic<std::uint64_t>& rows) {
      CopyRange(worker.view ? *worker.view : *worker.source, loader, job.id, job.plan, task.piece.table,
                task.piece.range, rows, note_read);
    };
    try {
      copy(*worker.loader, rows_copied_);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kTargetRefused) throw;
      keep(worker.loader, nullptr);  // Rolls back.
      std::atomic<std::uint64_t> counted_before = 0;
      copy(*OpenCarefulBulkLoader(config_, job.plan.Describe(), error), counted_before);
    }
  } else if (task.stage == Stage::kSeal) {
    task.high = job.plan.exact ? job.plan.low : job.origins.Seal(*worker.source);
  } else {
    worker.loader->BuildIndexes(job.plan.tables[task.piece.table].into);
    failpoint::Pass("copy.after_indexes");
  }
}

void Copier::Complete(Task& task) {
  Job& job = *task.job;
  std::ranges::move(task.views, std::back_inserter(job.views));
  if (task.stage == Stage::kPlan) {
    job.stage = Stage::kAwaitTarget;
    reports_.push_back({job.id, std::move(task.plan)});
    return;
  }
  if (task.stage == Stage::kSeal) job.high = std::move(task.high);
  Advance(job);
}

void Copier::Fail(Task& task, const Error& error) {
  Job& job = *task.job;
  // A read view is lost with its connection, and a refused read means that the table has changed.
  const ErrorCode code = error.code();
  const bool is_lost_in_failover = task.stage != Stage::kPlan && code == ErrorCode::kSourceUnsuitable;
  const bool abandoned = is_lost_in_failover ||
                         (task.stage == Stage::kRanges &&
                          (job.plan.exact || code == ErrorCode::kSourceRefused || code == ErrorCode::kSchemaMismatch));
  // A range that turns out to have a receipt was committed by a connection that then broke.
  if (task.stage == Stage::kRanges && code == ErrorCode::kSuperseded && !abandoned) return Advance(job);
  reports_.push_back({job.id, CopyFailed{error, job.failures, abandoned}});
  if (abandoned) {
    job.pieces.clear();
    job.stage = Stage::kOver;
  } else {
    job.pieces.push_front(task.piece);
  }
}

void Copier::Advance(Job& job) {
  while (job.pieces.empty() && job.running == 0 && job.stage != Stage::kOver) {
    job.stage = static_cast<Stage>(static_cast<int>(job.stage) + 1);
    job.views.clear();
    if (job.stage == Stage::kSeal) job.pieces.emplace_back();
    for (std::size_t table = 0; job.stage == Stage::kIndexes && table < job.plan.tables.size(); ++table) {
      job.pieces.push_back({table});
    }
  }
  if (job.stage != Stage::kOver) return;
  reports_.push_back({job.id, CopyFinished{job.high}});
  std::erase_if(jobs_, [&](const std::shared_ptr<Job>& each) { return each.get() == &job; });
}

}  // namespace binlogsync::snapshot
