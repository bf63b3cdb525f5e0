#include "loader/table_index.h"

#include <utility>

namespace binlogsync::loader {

void TableIndex::Update(const TableState& table) {
  Remove(table.name);
  updated_.insert(table.name);
  if (table.phase == TablePhase::kStale) stale_.insert(table.name);
  const bool is_selected = selection_.Contains(table.name);
  if (!is_selected) unselected_.insert(table.name);
  if (!table.definition) return;
  for (const ForeignKey& key : table.definition->foreign_keys) {
    by_child_.emplace(table.name, key.parent);
    by_parent_.emplace(key.parent, table.name);
    if (is_selected && !selection_.Contains(key.parent)) children_of_unselected_.insert(table.name);
  }
}

void TableIndex::Remove(const TableName& name) {
  for (std::set<TableName>* names : {&stale_, &unselected_, &children_of_unselected_, &updated_}) names->erase(name);
  for (auto link = by_child_.lower_bound({name, {}}); link != by_child_.end() && link->first == name;) {
    by_parent_.erase({link->second, name});
    link = by_child_.erase(link);
  }
}

std::vector<TableName> TableIndex::ChildrenOf(const TableName& parent) const {
  std::vector<TableName> children;
  for (auto link = by_parent_.lower_bound({parent, {}}); link != by_parent_.end() && link->first == parent; ++link) {
    children.push_back(link->second);
  }
  return children;
}

std::set<TableName> TableIndex::TakeUpdated() { return std::exchange(updated_, {}); }

}  // namespace binlogsync::loader
