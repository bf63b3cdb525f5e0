#include "loader/loader_monitor.h"

#include <fmt/core.h>

#include <utility>

#include "common/model/plural.h"
#include "common/monitor/tracker.h"
#include "loader/table_checks.h"
#include "loader/telemetry.h"

namespace binlogsync::loader {
namespace {

constexpr metrics::Metric kLag{"binlogsync_replication_lag_seconds",
                               "How far the streaming tables are behind the source"};
constexpr metrics::Metric kBacklogSegments{"binlogsync_backlog_segments", "Staged segments that are not applied yet"};
constexpr metrics::Metric kStagingBytes{"binlogsync_staging_bytes", "Disk that the pipeline's segments take"};
constexpr metrics::Metric kStagingCap{"binlogsync_staging_max_bytes", "The size of staging at which the miner pauses"};
constexpr metrics::Metric kMinerAge{"binlogsync_miner_heartbeat_age_seconds", "Time since the miner's last heartbeat"};
constexpr metrics::Metric kTableCount{"binlogsync_tables", "Followed tables, by state"};
constexpr metrics::Metric kCopyShare{"binlogsync_copy_progress_ratio",
                                     "How much of a table's copy is done, by estimate"};
constexpr metrics::Metric kOpenDrift{"binlogsync_unrepaired_drift_rows", "Drift that no new copy has made up for"};
constexpr metrics::Metric kSetAside{"binlogsync_set_aside_rows", "Rejected rows that are still set aside"};

constexpr std::size_t kHistorySeconds = 900;
constexpr std::size_t kMostTablesOnPage = 1000;

constexpr const char* kStatusPage =
#include "status_page.html.inc"
    ;

}  // namespace

LoaderMonitor::LoaderMonitor(const Config& config, const std::string& staging_connection)
    : pipeline_(config.name),
      staging_cap_(config.staging.max_bytes),
      reporter_(config, staging_connection, vitals::Stage::kLoader, *this),
      // The loader itself stops at a target conflict, and only it can tell its newest tables from the user's.
      checker_(monitor::CheckInBackground([&config](monitor::Findings& findings, const std::stop_token& stop) {
        std::vector<Layout> layouts;
        monitor::WithSource(config.source.address, stop,
                            [&](mysql::Connection& source) { layouts = CheckTables(source, config, findings); });
        CheckTarget(config, layouts, findings, stop);
      })) {}

void LoaderMonitor::Learn(const monitor::StagingView& staging) {
  if (staging.miner.source && !staging.miner.stage.error) {
    monitor::Tracker::Of(vitals::Stage::kLoader).Sight(*staging.miner.source);
  }
  const std::lock_guard lock(mutex_);
  staging_ = staging;
  viewed_at_ = monitor::Clock::now();
}

std::optional<monitor::StagingView> LoaderMonitor::Staging() {
  const std::lock_guard lock(mutex_);
  std::optional<monitor::StagingView> view = staging_;
  if (view && view->miner.stage.heartbeat_age_ms) {
    const auto age = std::chrono::duration_cast<std::chrono::milliseconds>(monitor::Clock::now() - viewed_at_);
    monitor::Age(view->miner, age.count(), /*is_connected=*/view->miner.stage.state != monitor::state::kDead);
  }
  return view;
}

monitor::Heartbeat LoaderMonitor::Assess() {
  Board::Overview board = Board::Get().Look();
  std::optional<std::int64_t> backlog;
  if (const auto staging = Staging(); staging && board.epoch != 0 && staging->epoch == board.epoch) {
    backlog = std::max<std::int64_t>(staging->complete_through - board.segment, 0);
  }
  monitor::StageReport stage = monitor::Tracker::Of(vitals::Stage::kLoader).Assess(backlog > 0);
  stage.backlog_segments = backlog;
  const std::uint64_t to_copy = board.tables - board.tables_by_state[monitor::table_state::kStreaming];
  if (to_copy > 0 && (stage.state == monitor::state::kIdle || stage.state == monitor::state::kWorking)) {
    stage.state = board.lasting_failure ? monitor::state::kStopped : monitor::state::kCopying;
    stage.detail = fmt::format("{} of {} to copy", to_copy, Plural(board.tables, "table"));
    stage.error = std::move(board.lasting_failure);
  }
  return {.stage = std::move(stage), .copies = std::move(board.copies)};
}

void LoaderMonitor::AddGauges(const monitor::Heartbeat& own, std::vector<metrics::Gauge>& gauges) {
  const auto add = [&gauges](const metrics::Metric& metric, auto value, metrics::Labels labels = {}) {
    gauges.push_back({metric, std::move(labels), static_cast<double>(value)});
  };
  const monitor::StageReport& stage = own.stage;
  if (stage.lag_ms) add(kLag, monitor::InSeconds(*stage.lag_ms));
  if (stage.backlog_segments) add(kBacklogSegments, *stage.backlog_segments);
  if (const std::optional<monitor::StagingView> staging = Staging()) {
    const monitor::StageReport& miner = staging->miner.stage;
    add(kStagingBytes, staging->bytes);
    if (miner.heartbeat_age_ms) add(kMinerAge, monitor::InSeconds(*miner.heartbeat_age_ms));
    if (stage.lag_ms && miner.lag_ms) {
      add(monitor::kStageLag, monitor::InSeconds(std::max<std::int64_t>(*stage.lag_ms - *miner.lag_ms, 0)),
          {{"stage", "loader"}});
    }
    monitor::AddPurgeGauge(vitals::Stage::kLoader, staging->miner, stage, gauges);
  }
  add(kStagingCap, staging_cap_);

  const Board::Overview board = Board::Get().Look();
  for (const auto& [state, count] : board.tables_by_state) add(kTableCount, count, {{"state", state}});
  if (!board.tables_by_state.empty()) add(kOpenDrift, board.drift_rows);
  for (const auto& [table, rows] : board.rejected_rows) add(kSetAside, rows, {{"table", table}});
  for (const monitor::TableReport& table : own.copies) {
    if (table.copied_percent)
      add(kCopyShare, static_cast<double>(*table.copied_percent) / 100, {{"table", table.name}});
  }
}

void LoaderMonitor::Tick(const monitor::Heartbeat& own) {
  const monitor::HistoryPoint totals{{}, metrics::Total(metrics::kRows), metrics::Total(metrics::kCopiedRows)};
  const std::lock_guard lock(mutex_);
  const monitor::HistoryPoint before = std::exchange(totals_, totals);
  history_.push_back(
      {own.stage.lag_ms, totals.streamed_rows - before.streamed_rows, totals.copied_rows - before.copied_rows});
  if (history_.size() > kHistorySeconds) history_.pop_front();
}

monitor::PageReport LoaderMonitor::PageReport() {
  const std::optional<monitor::StagingView> staging = Staging();
  const monitor::Heartbeat miner =
      staging ? staging->miner : monitor::Heartbeat{{.detail = "staging has not answered"}};
  monitor::PageReport page{monitor::Combine(pipeline_, miner, Assess(), Board::Get().ListTables(kMostTablesOnPage))};
  if (staging) page.status.staging_bytes = staging->bytes;
  page.tables_left_out = std::max<std::uint64_t>(Board::Get().Look().tables, kMostTablesOnPage) - kMostTablesOnPage;
  const std::lock_guard lock(mutex_);
  page.history.assign(history_.begin(), history_.end());
  return page;
}

monitor::Pages LoaderMonitor::MorePages() {
  const auto page = [] { return monitor::Reply{kStatusPage, "text/html; charset=utf-8"}; };
  const auto data = [this] { return monitor::Reply{monitor::Serialize(PageReport()), "application/json"}; };
  return {{"/", page}, {"/status.json", data}};
}

}  // namespace binlogsync::loader
