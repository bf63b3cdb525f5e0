#include "cli/mysql2pgsql/tasks.h"

#include <fmt/core.h>

#include "common/config/mapping.h"
#include "common/config/table_list.h"
#include "common/mysql/source.h"
#include "snapshot/table_reader.h"

namespace binlogsync::migration {
namespace {

// Showing a view's definition takes a privilege that reading it does not.
bool IsView(mysql::Connection& source, const TableName& name) {
  return source.QueryValue(
             fmt::format("SELECT TABLE_TYPE FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}",
                         mysql::QuoteText(name.database), mysql::QuoteText(name.table))) == "VIEW";
}

}  // namespace

std::vector<Task> PlanTasks(Config& config, const std::filesystem::path& list) {
  const std::vector<TableListEntry> entries = list.empty() ? std::vector<TableListEntry>() : ReadTableList(list);
  mysql::Connection source(config.source.address);
  Selection& selection = config.source.selection;
  selection.ignore_case = mysql::IgnoresNameCase(source);
  std::vector<Task> tasks;
  tasks.reserve(entries.size());
  for (const TableListEntry& entry : entries) {
    tasks.push_back({{selection.databases.front(), entry.query.empty() ? entry.table : entry.name},
                     entry.query,
                     entry.name == entry.table ? "" : entry.name,
                     entry.is_query});
  }
  if (!list.empty()) return tasks;
  for (const snapshot::ListedTable& table : snapshot::ListTables(source, selection)) tasks.push_back({table.name});
  if (tasks.empty()) {
    throw Error(ErrorCode::kSourceRefused, fmt::format("the source shows no table in {}", selection.databases.front()),
                "check the database's name and the user's grants");
  }
  return tasks;
}

TaskShape ShapeOf(const Config& config, mysql::Connection& source, const Task& task) {
  const bool is_table = task.query.empty() && !IsView(source, task.source);
  std::optional<Table> table = is_table ? snapshot::ReadDefinition(source, task.source) : std::nullopt;
  TaskShape shape{.query = task.query};
  // For a name that is no view either, the server's own error says so.
  if (!table && shape.query.empty()) shape.query = "SELECT * FROM " + mysql::QuoteName(task.source);
  shape.table = table ? std::move(*table) : snapshot::DescribeQuery(source, task.source, shape.query);
  shape.layout = MapTable(config, shape.table);
  if (!task.target_name.empty()) {
    shape.layout.name = config.target.lowercase ? LowerName(task.target_name) : task.target_name;
  }
  return shape;
}

}  // namespace binlogsync::migration
