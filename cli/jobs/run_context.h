#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "cli/jobs/history.h"
#include "cli/jobs/rejections.h"

namespace binlogsync::jobs {

// Keeps apart the transactions whose DDL would clash: two that create one schema, and any two in a target where DDL
// commits by itself, which has one journal of it for the whole job.
class DdlGate {
 public:
  explicit DdlGate(TargetKind kind) : has_journal_(kind == TargetKind::kMysql || kind == TargetKind::kOdbc) {}

  // `work` commits. It may create `schema`, unless that is empty.
  void Pass(const std::string& schema, const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    if (!has_journal_ && known_.contains(schema)) lock.unlock();
    work();
    if (lock) known_.insert(schema);
  }

 private:
  bool has_journal_;
  std::mutex mutex_;
  std::set<std::string> known_{""};
};

// What the tasks of one run share.
struct RunContext {
  const Job& job;
  std::string id;
  bool restarts;  // Whether to forget unfinished runs and watermarks.
  History history;
  Rejections rejections;
  DdlGate ddl{job.config.target.kind};

  // Where a rejected row came from.
  [[nodiscard]] std::string origin() const { return "run " + id; }
};

}  // namespace binlogsync::jobs
