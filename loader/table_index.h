#pragma once

#include <set>
#include <vector>

#include "loader/state.h"

namespace binlogsync::loader {

// Finds the few tables that a step is about, so that its work does not grow with the number of the others.
class TableIndex {
 public:
  explicit TableIndex(const Selection& selection) : selection_(selection) {}

  void Update(const TableState& table);
  void Remove(const TableName& name);

  [[nodiscard]] const std::set<TableName>& stale() const { return stale_; }
  [[nodiscard]] const std::set<TableName>& unselected() const { return unselected_; }
  // The selected tables with a foreign key to one that is not.
  [[nodiscard]] const std::set<TableName>& children_of_unselected() const { return children_of_unselected_; }

  // The tables whose definitions have a foreign key to this one, with or without actions.
  [[nodiscard]] std::vector<TableName> ChildrenOf(const TableName& parent) const;

  // The tables that were updated since the last call.
  std::set<TableName> TakeUpdated();

 private:
  const Selection& selection_;
  std::set<TableName> stale_;
  std::set<TableName> unselected_;
  std::set<TableName> children_of_unselected_;
  std::set<TableName> updated_;
  std::set<std::pair<TableName, TableName>> by_child_;   // Child and parent.
  std::set<std::pair<TableName, TableName>> by_parent_;  // Parent and child.
};

}  // namespace binlogsync::loader
