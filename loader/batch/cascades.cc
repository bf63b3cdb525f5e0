#include "loader/batch/cascades.h"

#include <algorithm>
#include <utility>

#include "common/model/cells.h"

namespace binlogsync::batch {
namespace {

// In rows of the usual size.
std::size_t WeightOf(std::string_view row) { return 1 + row.size() / 256; }

Cells CellsOf(std::string_view row) {
  Cells cells;
  SplitCells(row, cells);
  return cells;
}

}  // namespace

bool Cascades::MayCascade(const LinkedTable& table, std::string_view before, std::string_view after) {
  if (before.empty() || table.children.empty()) return false;
  SplitCells(before, before_);
  SplitCells(after, after_);
  return std::ranges::any_of(
      table.children, [this](const Link* link) { return link->ActionFor(before_, after_) != ForeignKeyAction::kNone; });
}

void Cascades::Add(const LinkedTable& table, std::string_view before, std::string_view after, bool may_cascade) {
  if (held_.empty() && !may_cascade) {
    SplitCells(before, before_);
    table.emit(table.KeyOf(before_), after);
    return;
  }
  held_.push_back({&table, std::string(before), std::string(after), may_cascade});
  held_weight_ += std::max(WeightOf(before), WeightOf(after));
}

bool Cascades::full() const { return held_weight_ >= most_rows_ / 4; }

void Cascades::Resolve() {
  held_weight_ = 0;
  if (!held_.empty()) Resolve(std::exchange(held_, {}));
}

void Cascades::Resolve(std::span<const Held> changes) {
  flush_();
  if (ResolveInMemory(changes)) return;
  if (changes.size() == 1) return ResolveInPages(changes[0]);
  Resolve(changes.first(changes.size() / 2));
  Resolve(changes.subspan(changes.size() / 2));
}

bool Cascades::ResolveInMemory(std::span<const Held> changes) {
  Facts facts;
  std::size_t weight = 0;
  for (;;) {
    std::map<Question, std::set<std::string>> unknown;
    {
      Simulation simulation(facts);
      for (const Held& change : changes) {
        simulation.Run(*change.table, CellsOf(change.before), CellsOf(change.after), change.cascades);
      }
      unknown = simulation.unknown();
      if (unknown.empty()) {
        for (const LinkedTable* table : simulation.unsure()) table->on_unsure();
        for (const Simulation::Effect& effect : simulation.effects()) effect.table->emit(effect.key, effect.row);
        return true;
      }
    }
    for (const auto& [question, values] : unknown) {
      if (!Learn(question, values, facts, weight)) return false;
    }
  }
}

bool Cascades::Learn(const Question& question, const std::set<std::string>& values, Facts& facts,
                     std::size_t& weight) const {
  const LinkedTable& table = *question.first;
  std::unordered_map<std::string, Facts::Row> found;
  table.lookup(question.second, {values.begin(), values.end()}, [&](std::vector<std::string>& page) {
    for (std::string& cells : page) {
      weight += WeightOf(cells);
      Facts::Row& row = found[table.KeyOf(CellsOf(cells))];
      row = {std::move(cells), row.copies + 1};
    }
    return weight <= most_rows_ || question.second == nullptr;
  });
  facts.asked[question].insert(values.begin(), values.end());
  facts.rows[&table].merge(found);  // A row that another lookup brought is not counted twice.
  return weight <= most_rows_ || question.second == nullptr;
}

// For one change with more descendants than memory should hold: each page of its children is a batch of its own.
void Cascades::ResolveInPages(const Held& change) {
  const LinkedTable& table = *change.table;
  Cells before = CellsOf(change.before);
  const std::string key = table.KeyOf(before);
  std::string stored;
  if (table.LacksWanted(before)) {
    table.lookup(nullptr, {key}, [&](std::vector<std::string>& page) {
      if (!page.empty()) stored = std::move(page[0]);
      return false;
    });
    FillUnlogged(before, CellsOf(stored));
  }
  const Cells after = CellsOf(change.after);
  table.emit(key, change.after);
  for (const Link* link : table.children) {
    const std::string match = link->Affected(before, after);
    if (match.empty()) continue;
    flush_();
    link->child->lookup(link, {match}, [&](std::vector<std::string>& page) {
      std::vector<Held> children;
      for (std::string& child : page) {
        std::string child_after = JoinCells(link->ChildAfter(before, after, CellsOf(child)));
        children.push_back({link->child, std::move(child), std::move(child_after), /*cascades=*/true});
      }
      if (!children.empty()) Resolve(children);
      return true;
    });
  }
}

}  // namespace binlogsync::batch
