#include "loader/batch/links.h"

#include <algorithm>

#include "common/model/cells.h"

namespace binlogsync::batch {
namespace {

std::string MatchOf(const Link& link, const Cells& row, std::uint32_t Link::Pair::*side) {
  std::string match;
  for (const Link::Pair& pair : link.columns) {
    const std::string_view cell = row[pair.*side];
    if (cell == kNullCell || cell == kNotLoggedCell) return "";
    if (pair.fold == nullptr) {
      match += cell;
    } else {
      AppendCell(match, pair.fold->Apply(CellBytes(cell)));
    }
  }
  return match;
}

// By bytes, as InnoDB tells it: 'abc' to 'ABC' is a change.
bool Changes(const Link::Pair& pair, const Cells& before, const Cells& after) {
  return after[pair.parent] != kNotLoggedCell && after[pair.parent] != before[pair.parent];
}

}  // namespace

bool LinkedTable::IsOnCycle() const {
  std::vector<const Link*> reached = children;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    if (reached[next]->child == this) return true;
    for (const Link* link : reached[next]->child->children) {
      if (std::ranges::count(reached, link) == 0) reached.push_back(link);
    }
  }
  return false;
}

bool LinkedTable::HasEntangledLinks() const {
  return std::ranges::any_of(parents, [this](const Link* link) {
    if (link->on_delete != ForeignKeyAction::kSetNull && link->on_update == ForeignKeyAction::kNone) return false;
    const auto shares = [link](const Link* other, std::uint32_t Link::Pair::*side) {
      return std::ranges::find_first_of(link->columns, other->columns, {}, &Link::Pair::child, side) !=
             link->columns.end();
    };
    return std::ranges::any_of(parents,
                               [&](const Link* other) { return other != link && shares(other, &Link::Pair::child); }) ||
           std::ranges::any_of(children, [&](const Link* other) { return shares(other, &Link::Pair::parent); });
  });
}

std::string LinkedTable::KeyOf(const Cells& row) const {
  if (key.empty() || row.empty()) return JoinCells(row);
  std::string joined;
  for (const std::uint32_t place : key) joined += row[place];
  return joined;
}

bool LinkedTable::LacksWanted(const Cells& row) const {
  return std::ranges::any_of(wanted, [&](std::uint32_t place) { return row[place] == kNotLoggedCell; });
}

std::string Link::Affected(const Cells& before, const Cells& after) const {
  if (ActionFor(before, after) == ForeignKeyAction::kNone) return "";
  std::string match = MatchOf(*this, before, &Pair::parent);
  if (on_action && !match.empty()) on_action(before, after);
  return match;
}

std::string Link::MatchOfChild(const Cells& row) const { return MatchOf(*this, row, &Pair::child); }

ForeignKeyAction Link::ActionFor(const Cells& before, const Cells& after) const {
  if (before.empty()) return ForeignKeyAction::kNone;
  if (after.empty()) return on_delete;
  const bool changes = std::ranges::any_of(columns, [&](const Pair& pair) { return Changes(pair, before, after); });
  return changes ? on_update : ForeignKeyAction::kNone;
}

Cells Link::ChildAfter(const Cells& parent_before, const Cells& parent_after, const Cells& child_row) const {
  const bool sets_null = ActionFor(parent_before, parent_after) == ForeignKeyAction::kSetNull;
  if (parent_after.empty() && !sets_null) return {};
  if (on_child_updated) on_child_updated();
  Cells after = child->key.empty() ? child_row : Cells(child_row.size(), kNotLoggedCell);
  for (const std::uint32_t place : child->key) after[place] = child_row[place];
  for (const Pair& pair : columns) {
    if (sets_null) {
      after[pair.child] = kNullCell;
    } else if (Changes(pair, parent_before, parent_after)) {
      after[pair.child] = parent_after[pair.parent];
    }
  }
  return after;
}

std::string JoinCells(const Cells& row) {
  std::string joined;
  for (const std::string_view cell : row) joined += cell;
  return joined;
}

void FillUnlogged(Cells& row, const Cells& base) {
  for (std::size_t place = 0; place < std::min(row.size(), base.size()); ++place) {
    if (row[place] == kNotLoggedCell) row[place] = base[place];
  }
}

}  // namespace binlogsync::batch
