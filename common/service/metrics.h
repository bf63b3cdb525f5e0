#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

// This process's Prometheus metrics; docs/monitoring.md lists them. All functions are thread-safe. Each takes a lock
// and allocates, so count by the batch and never by the row.
namespace binlogsync::metrics {

// Define each once, as an inline constexpr.
struct Metric {
  const char* name;
  const char* help;
};

using Labels = std::map<std::string, std::string>;

inline constexpr Metric kErrors{"binlogsync_errors_total", "Failed attempts, by error code"};
inline constexpr Metric kRows{"binlogsync_rows_total", "Row changes committed in the target"};
inline constexpr Metric kCopiedRows{"binlogsync_copied_rows_total", "Rows sent to the target by table copies"};
inline constexpr Metric kAlteredValues{"binlogsync_altered_values_total", "Values that the target could not hold"};
inline constexpr Metric kDrift{"binlogsync_drift_rows_total", "Updates and deletes that found no row in the target"};
inline constexpr Metric kRejectedRows{"binlogsync_rejected_rows_total", "Rows that the target rejected, set aside"};

// Adds to a counter.
void Count(const Metric& counter, const Labels& labels, std::uint64_t amount = 1);

// Adds to a histogram of durations.
void Observe(const Metric& histogram, double seconds);

// One series of a counter, its sum over all, and its sums by the value of one label.
std::uint64_t Value(const Metric& counter, const Labels& labels);
std::uint64_t Total(const Metric& counter);
std::map<std::string, std::uint64_t> TotalsBy(const Metric& counter, const std::string& label);

// Removes the series for which `is_gone` holds of that label's value, once there are more than `most`. Total keeps
// them.
void Prune(const Metric& counter, const std::string& label, const std::function<bool(const std::string&)>& is_gone,
           std::size_t most);

// Counts that hold only if a transaction commits, so that a batch which is tried again counts once. Not thread-safe.
class Tally {
 public:
  void Add(const Metric& counter, Labels labels, std::uint64_t amount);

  // Counts and forgets them.
  void Publish();

 private:
  std::map<std::pair<const Metric*, Labels>, std::uint64_t> amounts_;
};

// A value that is worked out when it is asked for.
struct Gauge {
  Metric metric;
  Labels labels;
  double value = 0;
};

// Prometheus' text format, of the gauges and of what the stage has counted, each series with the label `pipeline`.
// What has no label `stage` is the loader's.
std::string Render(const std::string& pipeline, const std::string& stage, const std::vector<Gauge>& gauges);

}  // namespace binlogsync::metrics
