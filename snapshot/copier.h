#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <variant>

#include "common/config/config.h"
#include "snapshot/copy_plan.h"
#include "snapshot/gpfdist/segment_loader.h"

namespace binlogsync::snapshot {

// The rows are all in the target and indexed. They hold no transaction after `high`.
struct CopyFinished {
  Position high;
};

struct CopyFailed {
  Error error;
  unsigned failures = 0;   // In a row.
  bool abandoned = false;  // If not, the step is tried again.
};

struct CopyReport {
  std::string id;
  std::variant<CopyPlan, CopyFinished, CopyFailed> news;
};

// Plans and runs copies on a pool of threads. One thread drives it: Request, then on the plan's report Start.
class Copier {
 public:
  Copier(const Config& config, std::atomic<std::uint64_t>& rows_copied);
  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;
  ~Copier();

  // `failures` of earlier tries delay this one.
  void Request(const std::string& id, CopyRequest request, unsigned failures);

  // Copies into the plan's tables, which must be committed. Also resumes a stored plan, bar the ranges with receipts.
  void Start(const std::string& id, CopyPlan plan, const std::map<std::string, std::string>& receipts);

  // Once it returns, the copy no longer writes to the target, and no report of it will come.
  void Cancel(const std::string& id);

  [[nodiscard]] bool HasReports();
  std::vector<CopyReport> TakeReports();

 private:
  struct Job;
  struct Task;
  struct Worker;

  void Work(Worker& worker, const std::stop_token& stop);
  std::optional<Task> NextTask(Worker& worker);
  void Perform(Worker& worker, Task& task);
  void Complete(Task& task);
  void Fail(Task& task, const Error& error);
  void Advance(Job& job);
  void Interrupt(const Job* job);

  const Config& config_;
  std::atomic<std::uint64_t>& rows_copied_;
  VisiblePositions visible_;
  gpfdist::SegmentLoaders segment_loaders_{config_};

  std::mutex mutex_;  // Guards all below, and the workers' connections against being replaced while interrupted.
  std::condition_variable_any changed_;
  std::list<std::shared_ptr<Job>> jobs_;
  std::vector<CopyReport> reports_;
  std::list<Worker> workers_;
};

}  // namespace binlogsync::snapshot
