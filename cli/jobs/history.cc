#include "cli/jobs/history.h"

#include "target/mysql/own_zone.h"

namespace binlogsync::jobs {
namespace {

Layout HistoryLayout() {
  Layout layout{.source = {std::string(kBookkeepingSchema), "copy_runs"}};
  layout.schema = layout.source.database;
  layout.name = layout.source.table;
  const auto add = [&layout](std::initializer_list<const char*> names, Column column) {
    for (const char* name : names) {
      column.name = name;
      layout.columns.push_back({name, column, static_cast<std::uint32_t>(layout.columns.size())});
    }
  };
  Column text{.type = ColumnType::kVarchar, .length = 255, .charset = "utf8mb4", .collation = "utf8mb4_bin"};
  add({"job", "run_id", "table_name", "target_table", "status", "watermark"}, text);
  add({"started_at", "logged_at"}, {.type = ColumnType::kTimestamp, .scale = 6});
  add({"rows_read", "rows_written", "rows_rejected", "attempts"}, {.type = ColumnType::kInteger, .length = 8});
  text.type = ColumnType::kText;
  text.length = 65535;
  add({"error"}, text);
  return layout;
}

Value TextOrNull(std::string_view text, std::size_t most_bytes = 255) {
  return text.empty() ? Value::Null() : Value::Bytes(text.substr(0, most_bytes));
}

Value MomentOf(std::chrono::system_clock::time_point time) {
  const auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(time.time_since_epoch());
  return Value::Moment(DateTime::FromUnixMicroseconds(microseconds.count()));
}

}  // namespace

History::History(const Config& config, std::string job, std::string run_id)
    : is_kept_(config.target.kind != TargetKind::kFiles),
      is_session_zoned_(mysql::UsesOwnZone(config.target)),
      job_(std::move(job)),
      run_id_(std::move(run_id)),
      layout_(HistoryLayout()) {}

void History::Prepare(Target& target) const {
  if (!is_kept_ || target.editor().Examine(layout_) != Occupancy::kAbsent) return;
  target.editor().Create(layout_, nullptr);
  target.Commit(std::nullopt);
  target.Settle();
}

void History::Add(Target& target, const Outcome& outcome) const {
  if (!is_kept_) return;
  const auto count = [](std::uint64_t number) { return Value::Integer(static_cast<std::int64_t>(number)); };
  const std::vector<Value> values{TextOrNull(job_),
                                  TextOrNull(run_id_),
                                  outcome.target.empty() ? Value::Null() : TextOrNull(outcome.name),
                                  TextOrNull(outcome.target),
                                  TextOrNull(outcome.status),
                                  TextOrNull(outcome.watermark),
                                  MomentOf(outcome.started_at),
                                  MomentOf(std::chrono::system_clock::now()),
                                  count(outcome.rows_read),
                                  count(outcome.rows_written),
                                  count(outcome.rows_rejected),
                                  count(outcome.attempts),
                                  TextOrNull(outcome.error, 4000)};
  const std::unique_ptr<TableWriter> writer = target.Open(layout_);
  std::string row;
  writer->encoder().EncodeRow(values, row, nullptr);
  if (is_session_zoned_) target.RunSql("SET @binlogsync_zone = @@time_zone, time_zone = '+00:00'");
  writer->Apply({.inserted = {row}});
  target.Settle();
  if (is_session_zoned_) target.RunSql("SET time_zone = @binlogsync_zone");
}

}  // namespace binlogsync::jobs
