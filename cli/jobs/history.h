#pragma once

#include "cli/jobs/report.h"
#include "target/target.h"

namespace binlogsync::jobs {

// The table binlogsync.copy_runs, which all jobs add to. A target of files has none.
class History {
 public:
  History(const Config& config, std::string job, std::string run_id);

  // Creates the table if it is missing, and commits that.
  void Prepare(Target& target) const;

  // Adds a row in the target's transaction.
  void Add(Target& target, const Outcome& outcome) const;

 private:
  bool is_kept_;
  bool is_session_zoned_;
  std::string job_;
  std::string run_id_;
  Layout layout_;
};

}  // namespace binlogsync::jobs
