#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "cli/jobs/history.h"
#include "cli/jobs/rejections.h"

namespace binlogsync::jobs {

// Lets one thread at a time make the first table of a schema, since two that both create the schema would clash.
class SchemaGate {
 public:
  // `work` commits.
  void Pass(const std::string& schema, const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    if (known_.contains(schema)) lock.unlock();
    work();
    if (lock) known_.insert(schema);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> known_;
};

// What the tasks of one run share.
struct RunContext {
  const Job& job;
  std::string id;
  bool restarts;  // Whether to forget unfinished runs and watermarks.
  History history;
  Rejections rejections;
  SchemaGate schemas;

  // Where a rejected row came from.
  [[nodiscard]] std::string origin() const { return "run " + id; }
};

}  // namespace binlogsync::jobs
