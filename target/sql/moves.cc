#include "target/sql/moves.h"

#include <fmt/core.h>

#include <algorithm>

#include "target/sql/shapes.h"

namespace binlogsync::sql {

ActualTable CloneOf(const Dialect& dialect, ActualTable table, Place place) {
  std::vector<ActualIndex> indexes;
  for (const ActualIndex& index : table.indexes) {
    if (IsOwnIndex(table, index)) indexes.emplace_back(index).name = OwnName(dialect);
  }
  for (ActualColumn& column : table.columns) column.is_generated = false;
  return {std::move(place), std::move(table.columns), std::move(indexes)};
}

std::optional<Place> Moves::WhereIs(const Place& place) const {
  if (const auto found = pending_.find(place); found != pending_.end()) return found->second;
  const bool leaves = std::ranges::any_of(pending_, [&](const auto& move) { return move.second == place; });
  return leaves || journal_.WillDrop(place) ? std::nullopt : std::optional(place);
}

ActualTable Moves::Describe(const Place& place) {
  const std::optional<Place> now = WhereIs(place);
  return now ? journal_.Aside().Describe(*now) : ActualTable{place};
}

Place Moves::Spare(const std::string& schema, std::string_view purpose) const {
  return {schema, OwnName(session_.dialect(), purpose)};
}

// Under a name that nobody else uses, so that undoing it cannot drop a table of the user's.
Place Moves::Create(ActualTable table) {
  Driver& driver = journal_.Locked();
  EnsureSchema(driver, table.place.schema);
  const Place wanted = table.place;
  table.place = Spare(wanted.schema, "new_");
  journal_.UndoBy({{{Chore::Kind::kDropTable, table.place}}});
  RunScript(driver, driver.dialect().CreateTable(table));
  pending_[wanted] = table.place;
  return table.place;
}

void Moves::Copy(const ActualTable& table, const Place& to) {
  ActualTable clone = CloneOf(session_.dialect(), table, to);
  clone.place = Create(clone);
  journal_.Locked().Run(CopyRowsSql(session_.dialect(), clone, table.place));
}

void Moves::Move(const Place& from, const Place& to) {
  Driver& driver = journal_.Locked();
  const std::optional<Place> now = WhereIs(from);
  if (!now || from == to) return;
  if (now->schema != to.schema) {
    EnsureSchema(driver, to.schema);
    if (!driver.dialect().traits().moves_across_schemas) {
      Copy(driver.Describe(*now), to);
      return Drop(from);
    }
  }
  pending_.erase(from);
  if (*now != to) pending_[to] = *now;
}

void Moves::Drop(const Place& place) {
  journal_.Locked();
  const ActualTable table = Describe(place);
  pending_.erase(place);
  if (!table.exists()) return;
  // It frees its name at once if it can.
  const Place doomed = session_.HasTouched(table.place) ? table.place : Spare(table.place.schema, "old_");
  if (doomed != table.place) pending_[doomed] = table.place;
  journal_.AfterCommit({Chore::Kind::kDropTable, doomed});
}

void Moves::Flush() {
  while (!pending_.empty()) {
    std::set<Place> taken;
    for (const auto& [to, from] : pending_) taken.insert(from);
    std::vector<std::pair<Place, Place>> moves;
    // Each move to a free name frees another.
    for (const auto& [last, unused] : std::map(pending_)) {
      for (Place to = last; !taken.contains(to) && pending_.contains(to); to = moves.back().first) {
        moves.emplace_back(pending_.extract(to).mapped(), to);
        taken.erase(moves.back().first);
      }
    }
    // Tables that trade names look the same before and after, so a chore could not tell whether they have. One of them
    // steps aside first.
    if (moves.empty()) {
      Place& from = pending_.begin()->second;
      moves.emplace_back(from, Spare(from.schema, "moving_"));
      from = moves.back().second;
    }
    Rename(moves);
  }
}

void Moves::Rename(const std::vector<std::pair<Place, Place>>& moves) {
  std::vector<Chore> undoing;
  for (const auto& [from, to] : moves) {
    RequireUntouched(from);
    undoing.push_back({Chore::Kind::kRenameTable, to, from});
  }
  journal_.UndoBy(undoing);
  RunScript(journal_.Locked(), session_.dialect().RenameTables(moves));
}

void Moves::RequireUntouched(const Place& place) const {
  if (!session_.HasTouched(place)) return;
  throw Error(
      ErrorCode::kTargetConflict,
      fmt::format("the target table {} would get rows and a schema change in one transaction", place.ToString()),
      "run binlogsync resync for its source table");
}

}  // namespace binlogsync::sql
