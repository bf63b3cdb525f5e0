#include "loader/telemetry.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "common/monitor/tracker.h"
#include "loader/copies.h"
#include "snapshot/range_copy.h"

namespace binlogsync::loader {
namespace {

namespace table_state = monitor::table_state;

constexpr metrics::Metric kBatchSeconds{"binlogsync_batch_duration_seconds",
                                        "From fetching a batch of changes to its durable commit"};

// Longer than a copy's longest backoff, so a failure that is older has not recurred.
constexpr std::chrono::seconds kFailureStands{40};
constexpr std::chrono::seconds kRejectedCountLasts{1};
constexpr std::size_t kMostCopiesShown = 100;
constexpr std::chrono::microseconds kPausePerTableShown{200};
constexpr std::size_t kMostSeriesOfGoneTables = 200;

monitor::Tracker& LoaderTracker() { return monitor::Tracker::Of(vitals::Stage::kLoader); }

std::uint64_t DriftOf(const std::map<std::string, std::string>& records, const std::string& table) {
  const auto found = records.find(table);
  return found == records.end() ? 0 : std::strtoull(found->second.c_str(), nullptr, 10);
}

std::uint64_t RowsCopiedOf(const std::string& table) {
  return metrics::Value(metrics::kCopiedRows, {{"table", table}});
}

// A few stay, so that a table's last counts are likely to be scraped.
void ForgetCountsOfGoneTables(const std::vector<monitor::TableReport>& reports) {
  std::unordered_set<std::string_view> names;
  for (const monitor::TableReport& table : reports) names.insert(table.name);
  for (const metrics::Metric* counter :
       {&metrics::kRows, &metrics::kCopiedRows, &metrics::kAlteredValues, &metrics::kRejectedRows}) {
    metrics::Prune(
        *counter, "table", [&](const std::string& name) { return !names.contains(name); }, kMostSeriesOfGoneTables);
  }
}

int Calmness(const monitor::TableReport& table) {
  if (table.state == table_state::kStreaming) return table.drift_rows > 0 || table.rejected_rows > 0 ? 2 : 3;
  return table.state == table_state::kWaiting ? 1 : 0;
}

}  // namespace

monitor::TableReport ReportOf(const TableState& table, const std::map<std::string, std::string>& drift_records,
                              const std::map<TableName, std::uint64_t>& rejected_rows) {
  const auto rejected = rejected_rows.find(table.name);
  const bool streams = table.phase == TablePhase::kStreaming;
  return {.name = table.name.ToString(),
          .target = table.target ? table.target->layout.schema + "." + table.target->layout.name : "",
          .state = streams ? table_state::kStreaming : table_state::kWaiting,
          .reason = streams ? "" : table.stale_reason,
          .drift_rows = DriftOf(drift_records, table.name.ToString()),
          .rejected_rows = rejected == rejected_rows.end() ? 0 : rejected->second};
}

Board& Board::Get() {
  static Board board;
  return board;
}

void Board::SetTables(std::vector<monitor::TableReport> tables) {
  std::ranges::stable_sort(tables, {}, Calmness);
  const std::lock_guard lock(mutex_);
  tables_ = std::move(tables);
  overview_.tables_by_state = {{table_state::kWaiting, 0},
                               {table_state::kCopying, 0},
                               {table_state::kCatchingUp, 0},
                               {table_state::kStreaming, 0}};
  overview_.tables = tables_.size();
  overview_.drift_rows = 0;
  overview_.rejected_rows.clear();
  // Notes last as long as their table waits for a copy.
  auto progress = std::exchange(progress_, {});
  auto failures = std::exchange(failures_, {});
  for (const monitor::TableReport& table : tables_) {
    ++overview_.tables_by_state[table.state];
    overview_.drift_rows += table.drift_rows;
    if (table.rejected_rows > 0) overview_.rejected_rows[table.name] = table.rejected_rows;
    if (table.state == table_state::kStreaming) continue;
    progress_.insert(progress.extract(table.name));
    failures_.insert(failures.extract(table.name));
  }
}

void Board::SetApplied(std::int64_t epoch, std::int64_t segment) {
  const std::lock_guard lock(mutex_);
  overview_.epoch = epoch;
  overview_.segment = segment;
}

void Board::CopyStarted(const std::string& table, std::uint64_t estimated_rows, double share_done) {
  const std::lock_guard lock(mutex_);
  progress_[table] = {estimated_rows, RowsCopiedOf(table), share_done};
}

void Board::CopyFailed(const std::string& table, const Error& error) {
  const std::lock_guard lock(mutex_);
  failures_.insert_or_assign(table, Failure{error, monitor::Clock::now()});
}

monitor::TableReport Board::Live(monitor::TableReport table) const {
  if (table.state == table_state::kStreaming) return table;
  if (const auto failed = failures_.find(table.name); failed != failures_.end()) {
    table.error = monitor::Trouble::Of(failed->second.error);
  }
  const auto found = progress_.find(table.name);
  if (table.state == table_state::kCatchingUp && !table.error) {
    table.copied_percent = 100;
  } else if (table.state == table_state::kCopying && found != progress_.end()) {
    const auto& [estimated_rows, counted_before, share_done] = found->second;
    const double share = share_done + static_cast<double>(RowsCopiedOf(table.name) - counted_before) /
                                          static_cast<double>(std::max<std::uint64_t>(estimated_rows, 1));
    table.copied_percent = static_cast<std::int64_t>(100 * std::min(share, 0.99));  // The estimate may be low.
  }
  return table;
}

Board::Overview Board::Look() {
  const std::lock_guard lock(mutex_);
  std::erase_if(failures_, [](const auto& entry) { return monitor::Clock::now() - entry.second.at > kFailureStands; });
  Overview overview = overview_;
  for (const monitor::TableReport& table : tables_) {
    if (table.state == table_state::kStreaming) break;
    const auto failed = failures_.find(table.name);
    if (failed != failures_.end() && !IsTransient(failed->second.error.code())) {
      overview.lasting_failure = monitor::Trouble::Of(failed->second.error);
    }
    const bool is_news = table.state != table_state::kWaiting || failed != failures_.end();
    if (is_news && overview.copies.size() < kMostCopiesShown) overview.copies.push_back(Live(table));
  }
  return overview;
}

std::vector<monitor::TableReport> Board::ListTables(std::size_t most) {
  const std::lock_guard lock(mutex_);
  std::vector<monitor::TableReport> tables;
  for (const monitor::TableReport& table : std::span(tables_).first(std::min(most, tables_.size()))) {
    tables.push_back(Live(table));
  }
  return tables;
}

void Telemetry::HoldFirst(std::int64_t time) {
  open_.oldest = time;
  if (!committing_ || committing_->oldest == 0) LoaderTracker().Holds(time);
}

void Telemetry::Committed(const Checkpoint& checkpoint) {
  Settled();
  open_.epoch = checkpoint.epoch;
  open_.segment = checkpoint.stream.segment;
  open_.end = checkpoint.stream.applied();
  committing_ = std::exchange(open_, {});
}

void Telemetry::Settled() {
  if (!committing_) return;
  Batch batch = *std::exchange(committing_, std::nullopt);
  if (batch.oldest != 0) {
    metrics::Observe(kBatchSeconds, std::chrono::duration<double>(monitor::Clock::now() - batch.began).count());
  }
  batch.tally.Publish();
  Board::Get().SetApplied(batch.epoch, batch.segment);
  LoaderTracker().Reached(batch.end);
  if (open_.oldest != 0) LoaderTracker().Holds(open_.oldest);
}

// Returns whether the records have changed. Others erase them, so they are read again while there are any.
bool Telemetry::StoreDrift(Target& target) {
  static std::map<std::string, std::uint64_t> stored;  // Of the counter, which lasts as long as the process.
  std::map<std::string, std::uint64_t> counted = metrics::TotalsBy(metrics::kDrift, "table");
  if (counted == stored && drift_ && drift_->empty()) return false;
  std::map<std::string, std::string> records = target.Load(kDriftRecords);
  if (counted != stored) {
    for (const auto& [table, rows] : counted) {
      if (rows == stored[table]) continue;
      const std::string sum = std::to_string(DriftOf(records, table) + rows - stored[table]);
      target.Put(kDriftRecords, table, records[table] = sum);
    }
    target.Commit(std::nullopt);
    target.Settle();
    stored = std::move(counted);
  }
  return std::exchange(drift_, records) != records;
}

// Returns whether the counts have changed. Copies set rows aside too, in sessions of their own.
bool Telemetry::CountRejected(Tables& tables) {
  const monitor::Clock::time_point now = monitor::Clock::now();
  const bool can_change = tables.reject_policy().limit > 0 || !rejected_.empty();
  if (rejected_counted_at_ && (!can_change || now - *rejected_counted_at_ < kRejectedCountLasts)) return false;
  rejected_counted_at_ = now;
  const auto before = std::exchange(rejected_, tables.target().rejects().Tables());
  return before != rejected_;
}

void Telemetry::Publish(Tables& tables, const Copies& copies) {
  const monitor::Clock::time_point now = monitor::Clock::now();
  if (StoreDrift(tables.target())) shown_revision_.reset();
  if (CountRejected(tables)) shown_revision_.reset();
  const std::uint64_t revision = tables.revision() + copies.revision();
  if ((shown_revision_ == revision && copies.empty()) || now < next_showing_) return;
  shown_revision_ = revision;
  next_showing_ = now + kPausePerTableShown * std::ssize(tables.all());
  std::vector<monitor::TableReport> reports;
  for (const auto& [name, table] : tables.all()) {
    if (table.phase == TablePhase::kRetired) continue;
    reports.push_back(ReportOf(table, *drift_, rejected_));
    if (table.phase == TablePhase::kStale) reports.back().state = copies.StateOf(name);
  }
  ForgetCountsOfGoneTables(reports);
  Board::Get().SetTables(std::move(reports));
}

void NoteCopyStarted(Tables& tables, const snapshot::CopyPlan& plan,
                     const std::map<std::string, std::string>& receipts) {
  for (std::size_t place = 0; place < plan.tables.size(); ++place) {
    const snapshot::TableCopy& table = plan.tables[place];
    double done = 0;
    for (std::size_t range = 0; range < table.ranges.size(); ++range) {
      done += receipts.contains(snapshot::ReceiptName(place, range)) ? 1 : 0;
    }
    Board::Get().CopyStarted(table.definition.name.ToString(), tables.Find(table.definition.name)->estimated_rows,
                             done / static_cast<double>(table.ranges.size()));
  }
}

void NoteCopyFailed(const std::vector<TableName>& names, const Error& error) {
  metrics::Count(metrics::kErrors, {{"stage", "loader"}, {"code", std::string(ToString(error.code()))}});
  for (const TableName& name : names) Board::Get().CopyFailed(name.ToString(), error);
}

}  // namespace binlogsync::loader
