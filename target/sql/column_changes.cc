#include "target/sql/column_changes.h"

#include <algorithm>

#include "common/model/cells.h"
#include "target/sql/shapes.h"
#include "target/sql/values.h"

namespace binlogsync::sql {
namespace {

// The steps of one change, in the order that lets names be swapped and used again.
class ColumnAlteration {
 public:
  ColumnAlteration(Journal& journal, const Place& place, const Layout& before, const Layout& after,
                   std::span<const ColumnChange> changes)
      : journal_(journal),
        driver_(journal.Locked()),
        dialect_(driver_.dialect()),
        before_(before),
        after_(after),
        changes_(changes),
        table_(driver_.Describe(place)) {
    for (std::uint32_t at = 0; at < changes.size(); ++at) {
      const std::optional<std::uint32_t> was = changes[at].place_before;
      const ActualColumn* actual = was ? FindColumn(dialect_, table_, before.columns[*was]) : nullptr;
      if (was && actual == nullptr) BoundTable(dialect_, before, table_);  // NOLINT(bugprone-unused-raii): it throws.
      present_names_.push_back(was ? actual->name : "");
      wanted_.push_back(was ? FollowedColumn(dialect_, *actual, before, *was, after, at)
                            : DeclaredColumn(dialect_, after, at));
    }
  }

  void Run(OnDrop on_drop) {
    std::vector<Edit> edits = DropOutdatedKey(dialect_, table_, before_, after_, changes_);
    std::vector<std::string> gone = GoneColumns();
    std::vector<std::string> kept = on_drop == OnDrop::kKeep ? std::exchange(gone, {}) : std::vector<std::string>();
    if (ChangesNames()) {
      std::ranges::move(DropEdits(table_, std::exchange(gone, {})), std::back_inserter(edits));
      table_ = RunEdits(driver_, table_, std::exchange(edits, {}));
      Rename(kept);
    }
    for (const std::string& name : gone) edits.push_back({Edit::Kind::kDropColumn, *table_.Find(name)});
    for (const std::string& name : kept) {
      Edit loosen{Edit::Kind::kChangeColumn, *table_.Find(name), *table_.Find(name)};
      if (std::exchange(loosen.now.not_null, false)) edits.push_back(std::move(loosen));
    }
    std::vector<std::pair<Field, std::string>> fills;
    std::vector<Chore> undoing;
    for (Edit& edit : ColumnEdits(dialect_, table_, wanted_, gone)) {
      if (edit.kind == Edit::Kind::kAddColumn) {
        undoing.push_back({.kind = Chore::Kind::kDropColumn, .place = table_.place, .column = edit.now.name});
        PlanFill(edit, fills);
      }
      edits.push_back(std::move(edit));
    }
    journal_.UndoBy(undoing);
    if (!fills.empty()) {
      std::ranges::move(IndexEditsNow(/*drops_alone=*/true), std::back_inserter(edits));
      table_ = RunEdits(driver_, table_, std::move(edits));
      for (const auto& [field, cell] : fills) Fill(field, cell);
      edits = ColumnEdits(dialect_, table_, wanted_, {});
    }
    std::ranges::move(IndexEditsNow(/*drops_alone=*/false), std::back_inserter(edits));
    RunEdits(driver_, table_, std::move(edits));
  }

 private:
  [[nodiscard]] std::vector<std::string> GoneColumns() const {
    std::vector<std::string> gone;
    for (std::uint32_t place = 0; place < before_.columns.size(); ++place) {
      const ActualColumn* actual = FindColumn(dialect_, table_, before_.columns[place]);
      if (actual != nullptr && std::ranges::count(changes_, std::optional(place), &ColumnChange::place_before) == 0) {
        gone.push_back(actual->name);
      }
    }
    return gone;
  }

  // Whether a column is renamed, or added under a name that is in use.
  [[nodiscard]] bool ChangesNames() const {
    for (std::size_t at = 0; at < wanted_.size(); ++at) {
      const std::string& present = present_names_[at];
      if (present.empty() ? table_.Find(wanted_[at].name) != nullptr : present != wanted_[at].name) return true;
    }
    return false;
  }

  // A column that was kept when the source dropped it, or one of the user's, makes way with its values.
  void Rename(std::vector<std::string>& kept) {
    std::vector<std::pair<std::string, std::string>> first;
    std::vector<std::pair<std::string, std::string>> second;
    for (std::size_t at = 0; at < wanted_.size(); ++at) {
      const std::string& present = present_names_[at];
      const std::string& name = wanted_[at].name;
      if (present == name) continue;
      const ActualColumn* taken = table_.Find(name);
      if (taken != nullptr && std::ranges::count(present_names_, taken->name) == 0) {
        first.emplace_back(taken->name, dialect_.ColumnName(NameForKept(taken->name)));
        std::ranges::replace(kept, first.back().first, first.back().second);
      }
      if (present.empty()) continue;
      first.emplace_back(present, taken == nullptr ? name : OwnName(dialect_));
      if (taken != nullptr) second.emplace_back(first.back().second, name);
    }
    RenameAll(first);
    RenameAll(second);
  }

  void RenameAll(const std::vector<std::pair<std::string, std::string>>& renames) {
    std::vector<Edit> edits;
    std::vector<Chore> undoing;
    for (const auto& [from, to] : renames) {
      edits.emplace_back(Edit{Edit::Kind::kRenameColumn, *table_.Find(from), *table_.Find(from)}).now.name = to;
      undoing.push_back(
          {.kind = Chore::Kind::kRenameColumn, .place = table_.place, .column = to, .other_column = from});
    }
    journal_.UndoBy(undoing);
    table_ = RunEdits(driver_, table_, std::move(edits));
  }

  // The value passes through the encoder, so it is mapped exactly as a row's would be.
  void PlanFill(Edit& add, std::vector<std::pair<Field, std::string>>& fills) const {
    const std::size_t place = std::ranges::find(wanted_, add.now.name, &ActualColumn::name) - wanted_.begin();
    Layout alone{
        .source = after_.source, .columns = {after_.columns[place]}, .zero_dates_as_null = after_.zero_dates_as_null};
    alone.columns[0].source_place = 0;
    if (std::ranges::count(after_.key, place) != 0) alone.key = {0};
    std::string cell;
    MakeRowEncoder(alone, {&add.now, 1})->EncodeRow({&changes_[place].fill, 1}, cell, nullptr);
    if (cell == kNullCell || cell == kNotLoggedCell) return;
    if (const std::optional<std::string> literal = dialect_.Literal(add.now, cell)) {
      add.fill = *literal;
    } else {
      add.now.not_null = false;
      fills.emplace_back(Field{add.now}, std::move(cell));
    }
  }

  void Fill(const Field& field, const std::string& cell) {
    const std::string head = "UPDATE " + dialect_.Qualified(table_.place) + " SET " + dialect_.Quote(field.column.name);
    Write{Shared({head, {{" = ", 0, field.column}}}), {cell}}.RunOn(driver_);
  }

  [[nodiscard]] std::vector<Edit> IndexEditsNow(bool drops_alone) const {
    ActualTable table = table_;
    for (const Edit& outdated : DropOutdatedKey(dialect_, table_, before_, after_, changes_)) {
      std::erase(table.indexes, outdated.index);
    }
    std::vector<Edit> edits = IndexEdits(
        dialect_, table, PlanIndexes(dialect_, after_, wanted_, table.is_marked == true, /*key_alone=*/false));
    std::erase_if(edits, [&](const Edit& edit) { return drops_alone && edit.kind == Edit::Kind::kAddIndex; });
    return edits;
  }

  Journal& journal_;
  Driver& driver_;
  const Dialect& dialect_;
  const Layout& before_;
  const Layout& after_;
  std::span<const ColumnChange> changes_;
  ActualTable table_;
  // For each column of `after_`: its name before the change, if it had one, and what it is to be.
  std::vector<std::string> present_names_;
  std::vector<ActualColumn> wanted_;
};

}  // namespace

void AlterColumns(Journal& journal, const Place& place, const Layout& before, const Layout& after,
                  std::span<const ColumnChange> changes, OnDrop on_drop) {
  ColumnAlteration(journal, place, before, after, changes).Run(on_drop);
}

ActualTable ShapeAfterReset(const Dialect& dialect, const ActualTable& table, const Layout& before, const Layout& after,
                            OnDrop on_drop) {
  ActualTable shape{table.place};
  for (std::uint32_t place = 0; place < after.columns.size(); ++place) {
    const std::optional<std::uint32_t> was = PlaceByName(before, after, place);
    const ActualColumn* actual = FindColumn(dialect, table, after.columns[place]);
    shape.columns.push_back(was && actual != nullptr ? FollowedColumn(dialect, *actual, before, *was, after, place)
                                                     : DeclaredColumn(dialect, after, place));
  }
  if (dialect.traits().builds_key_first) {
    shape.indexes = PlanIndexes(dialect, after, shape.columns, table.is_marked == true, /*key_alone=*/true);
  }
  for (const ActualColumn& column : table.columns) {
    if (shape.Find(column.name) != nullptr) continue;
    const bool was_mapped = std::ranges::any_of(
        before.columns, [&](const LayoutColumn& mapped) { return FindColumn(dialect, table, mapped) == &column; });
    if (was_mapped && on_drop == OnDrop::kDrop) continue;
    shape.columns.emplace_back(column).not_null = column.not_null && !was_mapped;
  }
  return shape;
}

std::vector<Edit> DropOutdatedKey(const Dialect& dialect, const ActualTable& table, const Layout& before,
                                  const Layout& after, std::span<const ColumnChange> changes) {
  std::vector<std::optional<std::uint32_t>> new_key;
  new_key.reserve(after.key.size());
  for (const std::uint32_t place : after.key) new_key.push_back(changes[place].place_before);
  if (std::ranges::is_permutation(new_key,
                                  std::vector<std::optional<std::uint32_t>>(before.key.begin(), before.key.end()))) {
    return {};
  }
  std::vector<std::string> old_key;
  for (const std::uint32_t place : before.key) {
    const ActualColumn* actual = FindColumn(dialect, table, before.columns[place]);
    old_key.push_back(actual == nullptr ? "" : actual->name);
  }
  std::vector<Edit> edits;
  for (const ActualIndex& index : table.indexes) {
    if (!IsOwnIndex(table, index) && IsUniqueOn(index, old_key))
      edits.push_back({.kind = Edit::Kind::kDropIndex, .index = index});
  }
  return edits;
}

}  // namespace binlogsync::sql
