#pragma once

#include <stop_token>

#include "target/target.h"

namespace binlogsync {
namespace monitor {
class Findings;
}

// Looks at a target and leaves no trace, not even the bookkeeping.
class TargetInspector {
 public:
  virtual ~TargetInspector() = default;

  // As Target's. Empty if there is no bookkeeping.
  virtual std::map<std::string, std::string> Load(const std::string& kind) = 0;
  virtual std::optional<std::string> LoadCheckpoint() = 0;
  virtual std::map<TableName, std::uint64_t> CountRejectedRows() = 0;

  // Whatever `use` does is never committed.
  virtual void Try(const std::function<void(TableEditor&)>& use) = 0;
};

// `config` must outlive it.
std::unique_ptr<TargetInspector> OpenInspector(const Config& config);

// The preflight checks of the target's server, and of the rights on these tables. They write nothing, and a stop breaks
// them off with an Error.
void CheckTarget(const Config& config, const std::vector<Layout>& layouts, monitor::Findings& findings,
                 const std::stop_token& stop);

}  // namespace binlogsync
