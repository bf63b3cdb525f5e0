#include "cli/jobs/reading.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/jobs/job_name.h"
#include "common/config/mapping.h"
#include "common/config/text_file.h"
#include "snapshot/table_reader.h"

namespace binlogsync::jobs {
namespace {

constexpr unsigned kCommandDenied = 1142;
constexpr std::uint64_t kFewRows = 50'000;
constexpr unsigned kRangesPerWorker = 4;

// Empty also where a definition is out of reach but rows may not be: for a view, or with grants on single columns.
std::optional<Table> TryDefinition(mysql::Connection& server, const TableName& name) {
  try {
    return snapshot::ReadDefinition(server, name);
  } catch (const mysql::ServerError& error) {
    if (error.number() != kCommandDenied) throw;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kSourceUnsuitable) throw;  // Only to the binlog.
  }
  return std::nullopt;
}

std::string WithoutBackticks(std::string_view name) {
  name = Trimmed(name);
  const bool is_quoted = name.size() > 2 && name.front() == '`' && name.back() == '`';
  return std::string(is_quoted ? name.substr(1, name.size() - 2) : name);
}

bool SelectsAll(const Task& task) { return task.select.empty() || task.select == std::vector<std::string>{"*"}; }

// The table with just these columns, and the indexes within them. Empty unless they are distinct columns of it.
std::optional<Table> Narrowed(const Table& whole, const std::vector<std::string>& names) {
  Table table = whole;
  table.columns.clear();
  for (const std::string& written : names) {
    const std::string name = WithoutBackticks(written);
    const std::optional<std::size_t> place = whole.FindColumn(name);
    if (!place || table.FindColumn(name)) return std::nullopt;
    table.columns.push_back(whole.columns[*place]);
  }
  std::erase_if(table.indexes, [&](const Index& index) {
    return std::ranges::any_of(index.parts, [&](const IndexPart& part) { return !table.FindColumn(part.column); });
  });
  return table;
}

// Its own keys become plain indexes.
void GiveKey(Table& table, const std::vector<std::string>& names) {
  for (Index& index : table.indexes) index.kind = std::max(index.kind, IndexKind::kPlain);
  if (names.empty()) return;
  Index key{"PRIMARY", IndexKind::kPrimary};
  for (const std::string& name : names) {
    const std::optional<std::size_t> place = table.FindColumn(name);
    if (!place)
      throw Error(ErrorCode::kConfig, fmt::format("key: no column {} is read", name), "select it, or correct the key");
    table.columns[*place].nullable = false;
    key.parts.push_back({table.columns[*place].name});
  }
  table.indexes.insert(table.indexes.begin(), std::move(key));
}

bool MayRecodeText(const Config& config, const TableName& name) {
  const TableConfig& settings = SettingsOf(config, name);
  const auto recodes = [](const auto& entry) { return !entry.second.actual_charset.empty(); };
  return !settings.actual_charset.empty() || std::ranges::any_of(settings.columns, recodes) ||
         std::ranges::any_of(config.databases, recodes);
}

}  // namespace

std::string BothConditions(const std::string& first, const std::string& second) {
  if (first.empty() || second.empty()) return first + second;
  return fmt::format("({}) AND ({})", first, second);
}

Reading::Reading(const Config& config, const Task& task, const Source& source, mysql::Connection& server)
    : task_(task), source_(source) {
  // The line break ends a remark at the condition's end.
  if (source.query.empty() && !task.where.empty()) where_ = task.where + "\n";
  if (source.query.empty()) whole_ = TryDefinition(server, source.table);
  DescribeRows(server);
  // A wrong condition must show before any of the task's statements has run.
  if (!is_query_ && !where_.empty()) snapshot::DescribeQuery(server, source.table, Query(""));

  Table mapped = selected_;
  const bool matches_rows = task.mode == Mode::kUpsert || task.mode == Mode::kReplace;
  // What is unique in each of several sources need not be so in all.
  if (!task.key.empty() || (task.sources.size() > 1 && !matches_rows)) GiveKey(mapped, task.key);
  if (config.tables.contains(task.name)) mapped.name = TableOfTask(task);
  if (is_query_ && MayRecodeText(config, mapped.name)) {
    Table stored = selected_;
    snapshot::KeepStoredCharsets(server, stored, Query(""));
    for (std::size_t place = 0; place < stored.columns.size(); ++place) {
      selected_.columns[place].charset = mapped.columns[place].charset = stored.columns[place].charset;
    }
  }
  layout_ = MapTable(config, mapped);
  layout_.source = OriginOfTask(task);
  if (SelectsAll(task)) {
    for (const std::string& line : IdleSettings(config, mapped)) log::Warning("{}", line);
  }
}

void Reading::DescribeRows(mysql::Connection& server) {
  std::optional<Table> plain = !whole_ || SelectsAll(task_) ? whole_ : Narrowed(*whole_, task_.select);
  const auto is_read_by_clock = [this](const Column& column) {
    return task_.reads_clock_times && column.type == ColumnType::kTimestamp;
  };
  is_query_ = !plain || std::ranges::any_of(plain->columns, is_read_by_clock);
  selected_ = is_query_ ? snapshot::DescribeQuery(server, source_.table, Query("")) : std::move(*plain);
  for (Column& column : selected_.columns) {
    if (is_read_by_clock(column)) column.type = ColumnType::kDateTime;
  }
}

void Reading::UseDatabase(mysql::Connection& server) const {
  server.Query("USE " + mysql::QuoteName(source_.table.database));
}

std::string Reading::Select(const std::string& expressions, const std::string& condition) const {
  const std::string filter = BothConditions(where_, condition);
  return fmt::format("SELECT {}\nFROM {}{}{}", expressions,
                     source_.query.empty() ? mysql::QuoteName(source_.table) : snapshot::AsDerivedTable(source_.query),
                     filter.empty() ? "" : " WHERE ", filter);
}

std::string Reading::Query(const std::string& condition) const {
  if (!source_.query.empty()) return condition.empty() ? source_.query : Select("*", condition);
  return Select(SelectsAll(task_) ? "*" : fmt::to_string(fmt::join(task_.select, "\n, ")), condition);
}

Column Reading::DescribeColumn(mysql::Connection& server, const std::string& name) const {
  const std::string plain = WithoutBackticks(name);
  const Table table = whole_ ? *whole_ : snapshot::DescribeQuery(server, source_.table, Select("*", ""));
  const std::optional<std::size_t> place = table.FindColumn(plain);
  if (!place) throw Error(ErrorCode::kConfig, fmt::format("the source has no column {}", plain), "correct the job");
  return table.columns[*place];
}

mysql::Row Reading::Ask(mysql::Connection& server, const std::string& expressions, const std::string& condition) const {
  UseDatabase(server);
  std::vector<mysql::Row> rows;
  snapshot::AsUsersQuery(server, [&] { rows = server.Query(Select(expressions, condition) + " LIMIT 1"); });
  return rows.empty() ? mysql::Row() : rows.front();
}

// Ranges of the key would then each search for the same few rows.
bool Reading::FindsFewRows(mysql::Connection& server, const std::string& condition) const {
  UseDatabase(server);
  const std::vector<mysql::Row> plan = server.Query("EXPLAIN FORMAT=TRADITIONAL " + Select("*", condition));
  const std::uint64_t few = task_.batch_rows == 0 ? kFewRows : task_.batch_rows;
  const std::size_t rows_place = server.is_mariadb() ? 8 : 9;
  return std::ranges::all_of(plan, [&](const mysql::Row& step) {
    return std::strtoull(step.at(rows_place).value_or("0").c_str(), nullptr, 10) < few;
  });
}

std::vector<std::string> Reading::Split(mysql::Connection& server, const std::string& condition,
                                        unsigned workers) const {
  std::vector<std::string> ranges{""};
  const std::vector<std::size_t> key = whole_ ? whole_->Key() : std::vector<std::size_t>();
  const bool is_filtered = !where_.empty() || !condition.empty();
  // The bounds of ranges are in UTC, and the server's own zone may spell two moments alike.
  const bool is_key_zoned = (is_query_ || is_filtered) && std::ranges::any_of(key, [this](std::size_t place) {
                              return whole_->columns[place].type == ColumnType::kTimestamp;
                            });
  if (!task_.splits) return {condition};
  if (key.empty() && !task_.split_column.empty()) {
    ranges = SplitByColumn(server, condition, workers);
  } else if (!key.empty() && !is_key_zoned && !(is_filtered && FindsFewRows(server, condition))) {
    snapshot::RangeSize size;
    if (task_.batch_rows != 0) size.most_rows = task_.batch_rows;
    ranges = snapshot::SplitIntoRanges(server, *whole_, size);
  }
  for (std::string& range : ranges) range = BothConditions(condition, range);
  return ranges;
}

std::vector<std::string> Reading::SplitByColumn(mysql::Connection& server, const std::string& condition,
                                                unsigned workers) const {
  const Column column = DescribeColumn(server, task_.split_column);
  if (column.type != ColumnType::kInteger) {
    log::Warning("{}: {} holds no integers, so the rows are read in one piece", task_.name, column.name);
    return {""};
  }
  const std::string name = mysql::QuoteName(column.name);
  const mysql::Row ends = Ask(server, fmt::format("MIN({0}), MAX({0})", name), condition);
  if (!ends.at(0)) return {""};
  const snapshot::WideInteger least = snapshot::ParseWideInteger(*ends[0]);
  const snapshot::WideInteger span = snapshot::ParseWideInteger(ends[1].value_or("0")) - least + 1;
  const auto count = std::min<snapshot::WideInteger>(span, workers == 1 ? 1 : workers * kRangesPerWorker);
  std::vector<std::string> ranges{""};
  for (snapshot::WideInteger range = 1; range < count; ++range) {
    const snapshot::WideInteger bound = least + span * range / count;
    ranges.back() += fmt::format(fmt::runtime(range == 1 ? "{0} IS NULL OR {0} < {1}" : " AND {0} < {1}"), name, bound);
    ranges.push_back(fmt::format("{} >= {}", name, bound));
  }
  return ranges;
}

void Reading::Read(mysql::Connection& server, const std::string& condition,
                   const std::function<void(std::span<const Value>)>& visit) const {
  if (!is_query_ && where_.empty() && !task_.incremental && (condition.empty() || !whole_->Key().empty())) {
    return snapshot::ReadRows(server, selected_, layout_, condition, visit);
  }
  UseDatabase(server);
  if (is_query_) return snapshot::ReadQueryRows(server, selected_, Query(condition), visit);
  const std::string filter = BothConditions(where_, condition);
  filter.empty() ? snapshot::ReadRows(server, selected_, layout_, "", visit)
                 : snapshot::ReadRowsWhere(server, selected_, layout_, filter, visit);
}

}  // namespace binlogsync::jobs
