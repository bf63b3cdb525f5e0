#include <fmt/core.h>

#include <algorithm>

#include "cli/verbs.h"
#include "common/model/plural.h"
#include "common/monitor/findings.h"
#include "common/monitor/heartbeats.h"
#include "common/program/staging_server.h"
#include "common/service/printable.h"
#include "loader/telemetry.h"
#include "target/inspector.h"

namespace binlogsync::cli {
namespace {

std::optional<monitor::StagingView> ReadStaging(const Config& config, const std::stop_token& stop) {
  if (IsPrivateStagingDown(config)) return std::nullopt;
  monitor::StagingView view;
  monitor::WithPostgres(StagingServer(config).connection(), postgres::Role::kStaging, stop,
                        [&](postgres::Connection& staging) { view = monitor::ViewStaging(staging, config.name); });
  return view;
}

// The target knows the tables and the position whether or not a loader runs. Only a live one knows its copies.
std::vector<monitor::TableReport> ReadTarget(const Config& config, monitor::Heartbeat& loader) {
  const std::unique_ptr<TargetInspector> target = OpenInspector(config);
  if (const std::optional<std::string> stored = target->LoadCheckpoint()) {
    loader.stage.position = loader::ParseCheckpoint(*stored).stream.applied();
    // A run with a goal writes no heartbeat, so the daemon's last error may have been overcome since.
    if (loader.stage.state == monitor::state::kDead && target->Load(loader::kErrorRecords).empty())
      loader.stage.error.reset();
  }
  const std::map<std::string, std::string> drift = target->Load(loader::kDriftRecords);
  const std::map<TableName, std::uint64_t> rejected = target->CountRejectedRows();
  std::vector<monitor::TableReport> tables;
  for (const auto& [record, stored] : target->Load(loader::kTableRecords)) {
    const loader::TableState table = loader::ParseTableState(stored);
    if (table.phase == loader::TablePhase::kRetired) continue;
    tables.push_back(loader::ReportOf(table, drift, rejected));
    if (table.phase == loader::TablePhase::kStreaming) continue;
    const auto live = std::ranges::find(loader.copies, tables.back().name, &monitor::TableReport::name);
    if (live != loader.copies.end()) tables.back() = *live;
  }
  return tables;
}

monitor::PipelineReport GatherStatus(const Config& config, const std::stop_token& stop) {
  std::vector<monitor::Trouble> unreachable;
  std::optional<monitor::StagingView> staging;
  monitor::Heartbeat unheard{{.detail = "it is not running"}};
  try {
    staging = ReadStaging(config, stop);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kConfig) throw;
    unreachable.push_back(monitor::Trouble::Of(error));
    unheard.stage = {.state = monitor::state::kUnknown, .detail = "its heartbeat cannot be read"};
  }
  monitor::Heartbeat loader = staging ? staging->loader : unheard;
  std::vector<monitor::TableReport> tables;
  try {
    tables = ReadTarget(config, loader);
  } catch (const Error& error) {
    unreachable.push_back(monitor::Trouble::Of(error));
  }
  monitor::PipelineReport report = Combine(config.name, staging ? staging->miner : unheard, loader, std::move(tables));
  if (staging) report.staging_bytes = staging->bytes;
  report.healthy = report.healthy && unreachable.empty();
  report.unreachable = std::move(unreachable);
  return report;
}

void PrintTrouble(const monitor::Trouble& trouble) {
  fmt::print("          [{}] {}\n          Next step: {}\n", trouble.code, Printable(trouble.cause),
             Printable(trouble.remedy));
}

void PrintStage(std::string_view name, const monitor::StageReport& stage) {
  fmt::print("{:<9} {}", name, Printable(Summary(stage)));
  if (stage.backlog_bytes > 0) fmt::print(", {} bytes of binlog to read", *stage.backlog_bytes);
  if (stage.backlog_segments > 0) fmt::print(", {} to apply", Plural(*stage.backlog_segments, "segment"));
  fmt::print("\n");
  if (stage.error) PrintTrouble(*stage.error);
}

void PrintTables(const std::vector<monitor::TableReport>& tables) {
  if (tables.empty()) return;
  std::size_t width = 5;
  for (const monitor::TableReport& table : tables) width = std::max(width, table.name.size());
  fmt::print("\n{:<{}}  {:<16} {:>8} {:>6} {:>8}\n", "TABLE", width, "STATE", "LAG", "DRIFT", "REJECTED");
  for (const monitor::TableReport& table : tables) {
    std::string note = table.error ? fmt::format("[{}] {}", table.error->code, table.error->cause) : table.reason;
    if (note.empty() && table.rejected_rows > 0) note = "rows are set aside; binlogsync rejected lists them";
    if (note.empty() && table.drift_rows > 0)
      note = "rows were missing in the target; binlogsync resync copies it again";
    fmt::print("{:<{}}  {:<16} {:>8} {:>6} {:>8}{}\n", Printable(table.name), width,
               table.copied_percent ? fmt::format("{} {}%", table.state, *table.copied_percent) : table.state,
               table.lag_ms ? monitor::ShowDuration(*table.lag_ms) : "-", table.drift_rows, table.rejected_rows,
               note.empty() ? "" : "  " + Printable(note));
  }
}

void PrintStatus(const monitor::PipelineReport& report) {
  fmt::print("pipeline  {}: {}{}\n", report.pipeline, report.state,
             report.lag_ms ? fmt::format(", {} behind", monitor::ShowDuration(*report.lag_ms)) : "");
  for (const monitor::Trouble& trouble : report.unreachable) PrintTrouble(trouble);
  if (report.source_position) {
    fmt::print("source    last seen at {}", Printable(report.source_position->ToString()));
    if (const auto left = report.seconds_until_purge)
      fmt::print(", purges needed binlog in {}", monitor::ShowDuration(*left * 1000));
    fmt::print("\n");
  }
  PrintStage("miner", report.miner);
  if (report.staging_bytes) fmt::print("staging   {:.1f} MB\n", static_cast<double>(*report.staging_bytes) / (1 << 20));
  PrintStage("loader", report.loader);
  PrintTables(report.tables);
}

}  // namespace

Verb StatusVerb() {
  const auto as_json = std::make_shared<bool>(false);
  return {"status",
          "Shows state, position and lag of each stage and table; exits with 1 unless the pipeline is moving or idle",
          {{"--json", "Print one JSON object", as_json.get()}},
          [as_json](const Config& config, const std::stop_token& stop) {
            const monitor::PipelineReport report = GatherStatus(config, stop);
            *as_json ? fmt::print("{}\n", Serialize(report)) : PrintStatus(report);
            return report.healthy ? kExitDone : kExitFailed;
          }};
}

}  // namespace binlogsync::cli
