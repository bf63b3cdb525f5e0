#include "loader/renames.h"

#include <algorithm>
#include <utility>

#include "common/service/log.h"

namespace binlogsync::loader {
namespace {

// From each name after the statement to the name that its table had before.
using Arrivals = std::map<TableName, TableName>;

Arrivals NetArrivals(const schema::TablesRenamed& renamed) {
  Arrivals arrivals;
  for (const auto& [from, to] : renamed.steps) {
    const auto moved = arrivals.extract(from);
    arrivals[to] = moved ? moved.mapped() : from;
  }
  std::erase_if(arrivals, [](const auto& arrival) { return arrival.first == arrival.second; });
  return arrivals;
}

// Gives the definitions their new names, and has foreign keys follow their parents.
void RenameDefinitions(Tables& tables, const schema::TablesRenamed& renamed) {
  std::set<TableName> concerned;
  for (const auto& [from, to] : renamed.steps) {
    if (tables.Find(from) != nullptr) concerned.insert(from);
    for (TableName& child : tables.index().ChildrenOf(from)) concerned.insert(std::move(child));
  }
  for (const TableName& name : concerned) {
    TableState& table = *tables.Find(name);
    if (!table.definition) continue;
    const std::vector<ForeignKey> keys = table.definition->foreign_keys;
    for (const auto& [from, to] : renamed.steps) schema::FollowRename(*table.definition, from, to);
    if (table.definition->foreign_keys != keys) tables.Save(table);
  }
}

class Renaming {
 public:
  Renaming(Tables& tables, const Arrivals& arrivals) : tables_(tables), arrivals_(arrivals) {
    for (const auto& [to, from] : arrivals) {
      for (const TableName& name : {to, from}) {
        if (const TableState* table = tables.FindFollowed(name)) before_.emplace(name, *table);
      }
    }
    for (const auto& [to, from] : arrivals) {
      const auto origin = before_.find(from);
      const bool has_target = origin != before_.end() && origin->second.target;
      if (has_target && CanCarry(origin->second, to)) carried_.insert(from);
    }
    // A name whose new rows have to be copied keeps its old ones for its readers, so those cannot move on.
    for (bool changed = true; changed;) {
      changed = false;
      for (const auto& [to, from] : arrivals) {
        if (!carried_.contains(from) && tables.IsSelected(to)) changed = carried_.erase(to) > 0 || changed;
      }
    }
  }

  void Run() {
    std::map<TableName, Layout> aside;
    for (const TableName& from : carried_) aside.emplace(from, Depart(before_.at(from)));
    for (const auto& [name, table] : before_) {
      if (arrivals_.contains(name) && tables_.IsSelected(name)) continue;
      carried_.contains(name) ? tables_.Erase(name) : tables_.Drop(name);
    }
    for (const auto& [to, from] : arrivals_) {
      if (carried_.contains(from)) {
        Arrive(before_.at(from), aside.at(from), to);
      } else if (tables_.IsSelected(to) || (tables_.Find(to) != nullptr && !tables_.Find(to)->target)) {
        tables_.MarkStale(to, fmt::format("{} was renamed to it", from.ToString()));
        tables_.Find(to)->definition.reset();
        tables_.Save(*tables_.Find(to));
      }
    }
  }

 private:
  // Readers of a name never get rows that were mapped by another name's settings.
  bool CanCarry(const TableState& table, const TableName& to) {
    if (tables_.IsSelected(table.name) != tables_.IsSelected(to)) return false;
    const TableState* occupant = tables_.Find(to);
    if (!tables_.IsSelected(to) || occupant == nullptr || !occupant->target || !table.definition) return true;
    return MapTable(tables_.config(), *table.definition).columns == table.target->layout.columns;
  }

  // Returns where the table's rows are now.
  Layout Depart(const TableState& table) {
    if (!tables_.IsSelected(table.name)) return table.target->layout;  // An ancestor's name in the target is random.
    Layout aside = Scratch(table.target->layout, "renaming");
    if (arrivals_.contains(table.name)) {
      editor().SetAside(*table.target, aside);
    } else {
      editor().Move(table.target->layout, aside);
    }
    return aside;
  }

  void Arrive(TableState table, Layout rows, const TableName& to) {
    const TableName from = std::exchange(table.name, to);
    rows.source = to;
    Layout layout = rows;
    if (tables_.IsSelected(to)) {
      layout = rows.At(MapTable(tables_.config(), Table{.name = to}));
      TableState& occupant = tables_.Ensure(to);
      const bool is_replaced =
          occupant.target && !occupant.dropped_at_source && SamePlace(occupant.target->layout, layout);
      if (is_replaced || tables_.CheckClaim(layout) != Occupancy::kAbsent) {
        const StandingTable standing = is_replaced ? *occupant.target : StandingTable{layout, /*adopted=*/true};
        if (!is_replaced) editor().Adopt(layout);
        ReplaceCarefully(tables_.target(), standing, rows, tables_.reject_policy(), "the rename of " + from.ToString());
        table.target->adopted = standing.adopted;
      } else {
        editor().Move(rows, layout);
      }
      log::Info("{} was renamed to {}", from.ToString(), to.ToString());
    }
    table.target->layout = layout;
    TableState& stored = tables_.Ensure(to) = std::move(table);
    tables_.Save(stored);
    if (tables_.IsSelected(to)) tables_.Remap(stored);
  }

  TableEditor& editor() { return tables_.target().editor(); }

  Tables& tables_;
  const Arrivals& arrivals_;
  std::map<TableName, TableState> before_;
  std::set<TableName> carried_;  // The old names of the tables whose rows in the target move with them.
};

}  // namespace

void FollowRenames(Tables& tables, Copies& copies, const schema::TablesRenamed& renamed, std::int64_t time) {
  const Arrivals arrivals = NetArrivals(renamed);
  for (const auto& [to, from] : arrivals) {
    const TableState* moving = tables.Find(from);
    if (moving == nullptr || moving->renamed_from != to) tables.RecallFromRename(to, time);
    for (const TableName& name : {to, from}) {
      copies.Cancel(name);
      if (TableState* table = tables.Find(name)) tables.ConfirmOwnership(*table);
    }
  }
  std::set<TableName> taken;
  for (const auto& [to, from] : arrivals) {
    if (const TableState* table = tables.Find(to); table != nullptr && table->target) taken.insert(to);
  }
  std::vector<TableName> incomplete;
  for (const auto& [to, from] : arrivals) {
    if (tables.target().rejects().Forget(from)) incomplete.push_back(to);
  }
  RenameDefinitions(tables, renamed);
  Renaming(tables, arrivals).Run();
  for (const auto& [to, from] : arrivals) {
    TableState* table = tables.FindFollowed(to);
    if (table == nullptr) continue;
    const bool left_free = tables.IsSelected(to) && tables.IsSelected(from) && !arrivals.contains(from);
    // A table that took another's place has that name's views and grants, not its own old name's.
    table->renamed_from = left_free && !taken.contains(to) ? std::optional(from) : std::nullopt;
    table->renamed_at = time;
    tables.Save(*table);
  }
  for (const TableName& name : incomplete) {
    if (tables.FindFollowed(name) != nullptr)
      tables.MarkStale(name, "it was renamed while some of its rows were set aside");
  }
}

}  // namespace binlogsync::loader
