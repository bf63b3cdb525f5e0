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
  for (const TableName& child : tables.index().children_of_unselected()) {
    std::ranges::copy(ParentsOf(*tables.Find(child)), std::back_inserter(open));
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
  for (const TableName& name : tables.index().unselected()) {
    const TableState& table = *tables.Find(name);
    const bool is_users = table.target && !IsAncestorCopy(table);
    if (!is_users && !needed.contains(name)) unneeded.push_back(name);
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

}  // namespace

void DropAncestorCopy(Tables& tables, TableState& table) {
  if (table.target && !IsAncestorCopy(table)) return;
  if (table.target) tables.target().editor().Drop(table.target->layout);
  table.target = std::exchange(table.released, std::nullopt);
  table.filled = table.target.has_value();
}

void ReconcileCascadeGroups(Tables& tables) {
  ReconcileAncestors(tables);
  // Only a change to one of its tables can have left a group stale in part.
  std::set<TableName> seen;
  for (const TableName& updated : tables.index().TakeUpdated()) {
    if (tables.stale_count() == 0 || seen.contains(updated) || tables.FindFollowed(updated) == nullptr) continue;
    const std::vector<TableName> group = GroupOf(tables, updated);
    seen.insert(group.begin(), group.end());
    const auto is_stale = [&](const TableName& name) { return tables.Find(name)->phase == TablePhase::kStale; };
    if (std::ranges::none_of(group, is_stale)) continue;
    for (const TableName& name : group) {
      tables.MarkStale(name, "foreign key actions link it with a table that is copied");
    }
  }
}

std::vector<TableName> GroupOf(Tables& tables, const TableName& name) {
  std::set<TableName> group{name};
  for (std::vector<TableName> open{name}; !open.empty();) {
    const TableName member = std::move(open.back());
    open.pop_back();
    std::vector<TableName> neighbours = ParentsOf(*tables.Find(member));
    for (TableName& child : tables.index().ChildrenOf(member)) {
      if (std::ranges::count(ParentsOf(*tables.Find(child)), member) != 0) neighbours.push_back(std::move(child));
    }
    for (TableName& neighbour : neighbours) {
      if (tables.FindFollowed(neighbour) != nullptr && group.insert(neighbour).second)
        open.push_back(std::move(neighbour));
    }
  }
  return {group.begin(), group.end()};
}

}  // namespace binlogsync::loader
