#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "cli/jobs/job.h"
#include "common/mysql/connection.h"
#include "target/target.h"

namespace binlogsync::jobs {

// Commits the target's transaction, and returns once that is durable.
void CommitNow(Target& target);

// One thread's connections, each opened when it is first asked for.
class Sessions {
 public:
  explicit Sessions(const Config& config) : config_(config) {}

  mysql::Connection& source(const Source& source);
  Target& target();
  BulkLoader& loader(WriteMode mode);

  // Closes them all, which rolls back. It is what to do after any failure.
  void Drop();

  // From another thread: breaks off reading and loading.
  void Interrupt();

 private:
  const Config& config_;
  std::unique_ptr<Target> target_;
  const mysql::Address* address_ = nullptr;  // Of `source_`.

  std::mutex mutex_;  // Keeps these two from being replaced while they are interrupted.
  std::optional<mysql::Connection> source_;
  std::map<WriteMode, std::unique_ptr<BulkLoader>> loaders_;
};

}  // namespace binlogsync::jobs
