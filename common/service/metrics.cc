#include "common/service/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <mutex>

namespace binlogsync::metrics {
namespace {

struct Store {
  prometheus::Registry registry;
  std::mutex mutex;  // For `totals`, and so that no series is removed while it is in use.
  std::map<std::string_view, std::uint64_t> totals;  // Kept apart, so that asking is cheap with many tables.
};

Store& TheStore() {
  // Never destroyed, as other threads may still count while the process exits.
  static auto* const store = new Store;
  return *store;
}

prometheus::Family<prometheus::Counter>& FamilyOf(const Metric& counter) {
  return prometheus::BuildCounter().Name(counter.name).Help(counter.help).Register(TheStore().registry);
}

}  // namespace

void Count(const Metric& counter, const Labels& labels, std::uint64_t amount) {
  const std::lock_guard lock(TheStore().mutex);
  FamilyOf(counter).Add(labels).Increment(static_cast<double>(amount));
  TheStore().totals[counter.name] += amount;
}

void Observe(const Metric& histogram, double seconds) {
  const prometheus::Histogram::BucketBoundaries bounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                                       0.5,   1,      2.5,   5,    10,    30,   120};
  auto& family = prometheus::BuildHistogram().Name(histogram.name).Help(histogram.help).Register(TheStore().registry);
  family.Add({}, bounds).Observe(seconds);
}

std::uint64_t Value(const Metric& counter, const Labels& labels) {
  const std::lock_guard lock(TheStore().mutex);
  return static_cast<std::uint64_t>(FamilyOf(counter).Add(labels).Value());
}

std::uint64_t Total(const Metric& counter) {
  const std::lock_guard lock(TheStore().mutex);
  return TheStore().totals[counter.name];
}

std::map<std::string, std::uint64_t> TotalsBy(const Metric& counter, const std::string& label) {
  std::map<std::string, std::uint64_t> totals;
  for (const prometheus::MetricFamily& family : FamilyOf(counter).Collect()) {
    for (const prometheus::ClientMetric& series : family.metric) {
      const auto found = std::ranges::find(series.label, label, &prometheus::ClientMetric::Label::name);
      if (found != series.label.end()) totals[found->value] += static_cast<std::uint64_t>(series.counter.value);
    }
  }
  return totals;
}

void Prune(const Metric& counter, const std::string& label, const std::function<bool(const std::string&)>& is_gone,
           std::size_t most) {
  prometheus::Family<prometheus::Counter>& all = FamilyOf(counter);
  std::vector<Labels> gone;
  for (const prometheus::MetricFamily& family : all.Collect()) {
    for (const prometheus::ClientMetric& series : family.metric) {
      const auto found = std::ranges::find(series.label, label, &prometheus::ClientMetric::Label::name);
      if (found == series.label.end() || !is_gone(found->value)) continue;
      Labels& labels = gone.emplace_back();
      for (const auto& [name, value] : series.label) labels[name] = value;
    }
  }
  if (gone.size() <= most) return;
  const std::lock_guard lock(TheStore().mutex);
  for (const Labels& labels : gone) all.Remove(&all.Add(labels));
}

void Tally::Add(const Metric& counter, Labels labels, std::uint64_t amount) {
  amounts_[{&counter, std::move(labels)}] += amount;
}

void Tally::Publish() {
  for (const auto& [series, amount] : amounts_) Count(*series.first, series.second, amount);
  amounts_.clear();
}

std::string Render(const std::string& pipeline, const std::string& stage, const std::vector<Gauge>& gauges) {
  prometheus::Registry momentary;
  for (const auto& [metric, labels, value] : gauges) {
    prometheus::BuildGauge().Name(metric.name).Help(metric.help).Register(momentary).Add(labels).Set(value);
  }
  std::vector<prometheus::MetricFamily> families = momentary.Collect();
  const auto is_others = [&stage](const prometheus::ClientMetric& series) {
    const auto found = std::ranges::find(series.label, "stage", &prometheus::ClientMetric::Label::name);
    return (found == series.label.end() ? "loader" : found->value) != stage;
  };
  for (prometheus::MetricFamily& family : TheStore().registry.Collect()) {
    std::erase_if(family.metric, is_others);
    if (!family.metric.empty()) families.push_back(std::move(family));
  }
  for (prometheus::MetricFamily& family : families) {
    for (prometheus::ClientMetric& series : family.metric) series.label.push_back({"pipeline", pipeline});
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace binlogsync::metrics
