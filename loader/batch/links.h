#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/collation_fold.h"
#include "common/model/table.h"

// Tables tied by foreign key actions, and what one action does to one row.
namespace binlogsync::batch {

// A row split into its cells; none where there is no row.
using Cells = std::vector<std::string_view>;

struct Link;

struct LinkedTable {
  // Hands over pages of the target's rows until told to stop: those whose key is among `values` if `by` is null, and
  // otherwise those that refer to one of them.
  using Lookup = std::function<void(const Link* by, const std::vector<std::string_view>& values,
                                    const std::function<bool(std::vector<std::string>&)>& visit)>;

  std::vector<std::uint32_t> key;
  std::vector<std::uint32_t> wanted;  // The cells that a lookup brings: of the key and of all links, or else all.
  std::vector<const Link*> parents;
  std::vector<const Link*> children;
  Lookup lookup;
  std::function<void(std::string_view key, std::string_view row)> emit;  // As NetEffect::Add.
  // Called before `emit` when what became of the rows depends on the order in which InnoDB ran two actions.
  std::function<void()> on_unsure;

  // Whether actions that start from this table can come back to it.
  [[nodiscard]] bool IsOnCycle() const;

  // Whether an action may change a column that another link goes by. Only then can their order matter.
  [[nodiscard]] bool HasEntangledLinks() const;

  // The key's cells joined, or with no key all of them.
  [[nodiscard]] std::string KeyOf(const Cells& row) const;
  [[nodiscard]] bool LacksWanted(const Cells& row) const;
};

struct Link {
  struct Pair {
    std::uint32_t parent = 0;
    std::uint32_t child = 0;
    const CollationFold* fold = nullptr;  // Of text.
  };

  const LinkedTable* child = nullptr;
  std::vector<Pair> columns;
  ForeignKeyAction on_delete = ForeignKeyAction::kNone;
  ForeignKeyAction on_update = ForeignKeyAction::kNone;
  // Both optional: told of each parent change that has an action, and of each child that stays and changes.
  std::function<void(const Cells& before, const Cells& after)> on_action;
  std::function<void()> on_child_updated;

  // Equal for the children of one parent. Empty if a cell is NULL or not known.
  [[nodiscard]] std::string MatchOfChild(const Cells& row) const;

  // The match of the children that this change of a parent acts on; empty if it acts on none.
  [[nodiscard]] std::string Affected(const Cells& before, const Cells& after) const;

  // What this change of a parent does to its children, if it has any.
  [[nodiscard]] ForeignKeyAction ActionFor(const Cells& before, const Cells& after) const;

  // A child after that action: none if it is deleted. Cells outside the key that stay as they are are not logged.
  [[nodiscard]] Cells ChildAfter(const Cells& parent_before, const Cells& parent_after, const Cells& child_row) const;
};

std::string JoinCells(const Cells& row);

// Takes the cells that `row` lacks from `base`.
void FillUnlogged(Cells& row, const Cells& base);

}  // namespace binlogsync::batch
