#include "loader/cascade_groups.h"

#include <algorithm>
#include <utility>

namespace binlogsync::loader {
namespace {

std::vector<TableName> ParentsOf(const TableState& table) {
  std::vector<TableName> parents;
  if (!table.definition || table.phase == TablePhase::kRetired) return parents;
  for (const ForeignKey& key : table.definition->foreign_keys) {
    if (key.acts()) parents.push_back(key.parent);
  }
  return parents;
}

std::set<TableName> NeededAncestors(Tables& tables) {
  std::vector<TableName> open;
  for (const auto& [name, table] : tables.all()) {
    const std::vector<TableName> parents = ParentsOf(table);
    if (!parents.empty() && tables.IsSelected(name)) open.insert(open.end(), parents.begin(), parents.end());
  }
  std::set<TableName> needed;
  while (!open.empty()) {
    const TableName name = std::move(open.back());
    open.pop_back();
    if (tables.IsSelected(name) || !needed.insert(name).second) continue;
    if (const TableState* table = tables.Find(name)) std::ranges::copy(ParentsOf(*table), std::back_inserter(open));
  }
  return needed;
}

bool IsAncestorCopy(const TableState& table) {
  return table.target && table.target->layout.schema == kBookkeepingSchema;
}

bool HoldsWantedColumns(Tables& tables, const TableState& table) {
  const Layout wanted = tables.WantedLayout(*table.definition);
  return std::ranges::all_of(wanted.columns, [&](const LayoutColumn& column) {
    return table.target->layout.PlaceOf(column.source_place).has_value();
  });
}

void ReconcileAncestors(Tables& tables) {
  const std::set<TableName> needed = NeededAncestors(tables);
  std::vector<TableName> unneeded;
  for (const auto& [name, table] : tables.all()) {
    const bool is_users = table.target && !IsAncestorCopy(table);
    if (!is_users && !needed.contains(name) && !tables.IsSelected(name)) unneeded.push_back(name);
  }
  for (const TableName& name : unneeded) {
    TableState& table = *tables.Find(name);
    DropAncestorCopy(tables, table);
    table.phase = TablePhase::kRetired;
    table.target ? tables.Save(table) : tables.Erase(name);
  }
  for (const TableName& name : needed) {
    TableState* table = tables.Find(name);
    const bool was_selected = table != nullptr && table->target && !IsAncestorCopy(*table);
    if (was_selected) table->released = std::exchange(table->target, std::nullopt);
    if (table == nullptr || was_selected ||
        (table->phase == TablePhase::kStreaming && !HoldsWantedColumns(tables, *table))) {
      tables.MarkStale(name, "its changes cascade into a selected table");
    }
  }
}

// Every group that has a stale table.
std::vector<std::vector<TableName>> GroupsWithStale(Tables& tables) {
  std::map<TableName, std::vector<TableName>> linked;
  for (const auto& [name, table] : tables.all()) {
    for (const TableName& parent : ParentsOf(table)) {
      if (tables.FindFollowed(parent) == nullptr) continue;
      linked[name].push_back(parent);
      linked[parent].push_back(name);
    }
  }
  std::vector<std::vector<TableName>> groups;
  std::set<TableName> grouped;
  for (const auto& [name, table] : tables.all()) {
    if (table.phase != TablePhase::kStale || !grouped.insert(name).second) continue;
    std::vector<TableName>& group = groups.emplace_back(1, name);
    for (std::size_t next = 0; next < group.size(); ++next) {
      for (const TableName& neighbour : linked[group[next]]) {
        if (grouped.insert(neighbour).second) group.push_back(neighbour);
      }
    }
    std::ranges::sort(group);
  }
  return groups;
}

}  // namespace

void DropAncestorCopy(Tables& tables, TableState& table) {
  if (table.target && !IsAncestorCopy(table)) return;
  if (table.target) tables.target().editor().Drop(table.target->layout);
  table.target = std::exchange(table.released, std::nullopt);
  table.filled = table.target.has_value();
}

void ReconcileCascadeGroups(Tables& tables) {
  ReconcileAncestors(tables);
  for (const std::vector<TableName>& group : StaleGroups(tables)) {
    for (const TableName& name : group)
      tables.MarkStale(name, "foreign key actions link it with a table that is copied");
  }
}

std::vector<std::vector<TableName>> StaleGroups(Tables& tables) {
  return tables.stale_count() == 0 ? std::vector<std::vector<TableName>>() : GroupsWithStale(tables);
}

}  // namespace binlogsync::loader
