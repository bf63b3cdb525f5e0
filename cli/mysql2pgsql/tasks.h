#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/model/layout.h"
#include "common/mysql/connection.h"

namespace binlogsync::migration {

// One source table or query, and the table that takes its rows.
struct Task {
  TableName source;  // For a query, its default database and the name in the list.
  std::string query;
  std::string target_name;  // As the list has it. Empty leaves it to the config.
  bool is_query = false;    // Also for `select * from table`, which is read as the table.

  // For messages: as the list has it, since a query's source may be shared or no table at all.
  [[nodiscard]] std::string Name() const {
    if (!is_query) return source.ToString();
    return target_name.empty() ? source.table : target_name;
  }
};

// Those of a table list, or with an empty path all selected tables. Settles the selection's ignore_case.
std::vector<Task> PlanTasks(Config& config, const std::filesystem::path& list);

// What a task reads, and how the config maps it.
struct TaskShape {
  Table table;
  Layout layout;
  std::string query;  // The task's, or one that reads a view.
};

TaskShape ShapeOf(const Config& config, mysql::Connection& source, const Task& task);

}  // namespace binlogsync::migration
