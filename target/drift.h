#pragma once

#include "common/model/plural.h"
#include "common/service/log.h"
#include "common/service/metrics.h"

namespace binlogsync {

// Logs that changes found no row in the target, and counts them in `tally` unless that is null.
inline void NoteDrift(const std::string& table, std::uint64_t missing, metrics::Tally* tally) {
  if (tally != nullptr) tally->Add(metrics::kDrift, {{"table", table}}, missing);
  log::Warning("{}: {} that the source changed {} missing in the target. To be sure of the rest: binlogsync resync {}",
               table, Plural(missing, "row"), missing == 1 ? "was" : "were", table);
}

}  // namespace binlogsync
