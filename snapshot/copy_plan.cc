#include "snapshot/copy_plan.h"

#include <algorithm>

#include "snapshot/table_reader.h"

namespace binlogsync::snapshot {
namespace {

std::vector<Table> ReadDefinitions(mysql::Connection& source, const std::vector<TableName>& names) {
  std::vector<Table> definitions;
  for (const TableName& name : names) {
    if (std::optional<Table> definition = ReadDefinition(source, name)) definitions.push_back(std::move(*definition));
  }
  return definitions;
}

// A foreign key action replayed over rows from another moment would hit the wrong ones.
bool HasCascades(const Table& table) { return std::ranges::any_of(table.foreign_keys, &ForeignKey::acts); }

}  // namespace

bool CopyPlan::CanConverge() const {
  return std::ranges::none_of(tables, [](const TableCopy& table) { return table.definition.Key().empty(); });
}

CopyPlan PlanCopy(mysql::Connection& source, const CopyRequest& request, std::size_t workers, VisiblePositions& visible,
                  std::vector<mysql::Connection>& views) {
  for (;;) {
    const std::vector<Table> definitions = ReadDefinitions(source, request.names);
    CopyPlan plan;
    std::size_t ranges = 0;
    for (const Table& definition : definitions) {
      ranges += plan.tables.emplace_back(TableCopy{definition, SplitIntoRanges(source, definition)}).ranges.size();
    }
    plan.exact = !definitions.empty() &&
                 (request.must_be_exact || !plan.CanConverge() || std::ranges::any_of(definitions, HasCascades));
    if (plan.exact) {
      ReadViews opened = OpenReadViews(source, definitions, std::min(ranges, workers), request.least);
      plan.low = std::move(opened.position);
      views = std::move(opened.connections);
    } else {
      plan.low = visible.Find(source, request.names, request.least);
    }
    // DDL before `low` is never replayed, so the definitions must not be older than it.
    if (ReadDefinitions(source, request.names) == definitions) return plan;
    views.clear();
  }
}

}  // namespace binlogsync::snapshot
