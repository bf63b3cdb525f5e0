#include "loader/batch/simulation.h"

#include <algorithm>

#include "common/model/cells.h"

namespace binlogsync::batch {

Simulation::Simulation(const Facts& facts) : facts_(facts) {
  Cells cells;
  for (const auto& [table, rows] : facts.rows) {
    for (const auto& [key, row] : rows) {
      SplitCells(row.cells, cells);
      Put(*table, cells, row.copies);
    }
  }
}

void Simulation::Run(const LinkedTable& table, Cells before, Cells after, bool cascades) {
  forestalled_.clear();
  Change(table, std::move(before), std::move(after), cascades);
}

void Simulation::Change(const LinkedTable& table, Cells before, Cells after, bool cascades) {
  const std::string key = table.KeyOf(before);
  effects_.push_back({&table, key, JoinCells(after)});
  if (!before.empty()) {
    if (const auto known = rows_[&table].find(key); known != rows_[&table].end())
      FillUnlogged(before, known->second.cells);
    if (table.LacksWanted(before)) Need({&table, nullptr}, key);
    Remove(table, key);
  }
  if (!after.empty()) {
    FillUnlogged(after, before);
    Put(table, after, 1);
  }
  if (!cascades) return;
  for (const Link* link : table.children) Cascade(*link, before, after);
}

void Simulation::Cascade(const Link& link, const Cells& before, const Cells& after) {
  const std::string match = link.Affected(before, after);
  if (match.empty()) return;
  Need({link.child, &link}, match);
  const ForeignKeyAction action = link.ActionFor(before, after);
  const Deed deed{action, after.empty() && action == ForeignKeyAction::kCascade};
  const bool is_entangled = link.child->parents.size() > 1 && link.child->HasEntangledLinks();
  if (is_entangled) {
    const std::set<Deed>& earlier = forestalled_[{&link, match}];
    if (earlier.size() > earlier.count(deed)) unsure_.insert(link.child);
  }
  // Acting on one child may remove another, change it or give it a new key, so each is looked at when its turn comes.
  const std::set<std::string>& referring = children_[&link][match];
  std::set<std::string> done;  // They still match, as after a change of letter case.
  while (!std::ranges::includes(done, referring)) {
    for (const std::string& key : std::vector(referring.begin(), referring.end())) {
      if (!referring.contains(key) || done.contains(key)) continue;
      const Known child = rows_[link.child][key];
      if (is_entangled) {
        for (const Link* other : link.child->parents) {
          forestalled_[{other, other->MatchOfChild(child.cells)}].insert(deed);
        }
      }
      const Cells child_after = link.ChildAfter(before, after, child.cells);
      for (std::int64_t copy = 0; copy < child.copies && referring.contains(key); ++copy) {
        Change(*link.child, child.cells, child_after, /*cascades=*/true);
      }
      if (std::string moved = link.child->KeyOf(child_after); referring.contains(moved)) done.insert(std::move(moved));
    }
  }
}

void Simulation::Put(const LinkedTable& table, const Cells& row, std::int64_t copies) {
  const std::string key = table.KeyOf(row);
  if (!table.key.empty()) Remove(table, key);
  Known& known = rows_[&table][key];
  known.cells = row;
  known.copies += copies;
  if (known.copies <= 0) return;
  for (const Link* link : table.parents) {
    if (const std::string match = link->MatchOfChild(row); !match.empty()) children_[link][match].insert(key);
  }
}

void Simulation::Remove(const LinkedTable& table, const std::string& key) {
  auto& rows = rows_[&table];
  const auto found = rows.find(key);
  if (found == rows.end() || --found->second.copies > 0) return;
  for (const Link* link : table.parents) children_[link][link->MatchOfChild(found->second.cells)].erase(key);
  rows.erase(found);
}

void Simulation::Need(const Question& question, const std::string& value) {
  const auto asked = facts_.asked.find(question);
  if (asked == facts_.asked.end() || !asked->second.contains(value)) unknown_[question].insert(value);
}

}  // namespace binlogsync::batch
