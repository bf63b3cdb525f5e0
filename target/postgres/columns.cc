#include "target/postgres/columns.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/model/cells.h"
#include "common/model/random_name.h"
#include "common/service/log.h"
#include "target/postgres/bound_table.h"
#include "target/postgres/indexes.h"
#include "target/postgres/row_buffers.h"

namespace binlogsync::postgres {
namespace {

// The steps of one change, in the order that lets names be swapped and used again.
class ColumnEdit {
 public:
  ColumnEdit(Connection& connection, const Layout& before, const Layout& after, std::span<const ColumnChange> changes)
      : connection_(connection), before_(before), after_(after), changes_(changes) {
    Refresh();
  }

  [[nodiscard]] bool KeyChanged() const {
    return !std::ranges::equal(before_.key, after_.key, [this](std::uint32_t old_place, std::uint32_t new_place) {
      return changes_[new_place].place_before == old_place;
    });
  }

  void RemoveDropped(OnDrop on_drop) {
    for (std::uint32_t place = 0; place < before_.columns.size(); ++place) {
      const ActualColumn* actual = table_.Find(before_.columns[place]);
      if (actual == nullptr || std::ranges::count(changes_, std::optional(place), &ColumnChange::place_before) != 0)
        continue;
      if (on_drop == OnDrop::kDrop && !StaysForPartitions(before_.columns[place])) {
        Alter("DROP COLUMN " + QuoteName(actual->name));
      } else {
        if (KeyChanged()) DropOwnIndexes(connection_, before_);
        Alter(fmt::format("ALTER COLUMN {} DROP NOT NULL", QuoteName(actual->name)));
      }
    }
    Refresh();
  }

  void Rename() {
    std::vector<std::pair<std::string, const LayoutColumn*>> parked;
    ForEachKept([&](const LayoutColumn& was, const LayoutColumn& now) {
      const ActualColumn* actual = table_.Find(was);
      if (actual == nullptr || was.name == now.name) return;
      RenameColumn(actual->name, parked.emplace_back(RandomName(), &now).first);
    });
    if (!parked.empty()) Refresh();
    for (const auto& [name, column] : parked) {
      FreeName(*column);
      RenameColumn(name, FittedColumnName(column->name));
    }
    if (!parked.empty()) Refresh();
  }

  void Retype(Rows rows) {
    ForEachKept([&](const LayoutColumn& was, const LayoutColumn& now) {
      const ActualColumn* actual = table_.Find(now);
      const std::string type = DeclaredType(now);
      if (actual == nullptr || KeepsActualType(was, now, *actual)) return;
      const std::string name = QuoteName(actual->name);
      AlterType(*actual, fmt::format("ALTER COLUMN {} TYPE {} USING {}::{}", name, type,
                                     rows == Rows::kNone ? "NULL" : name, type));
    });
  }

  // Whether Greenplum spreads the table by its key, or by a part of it, with no setting that says otherwise.
  [[nodiscard]] bool IsSpreadByKey() const {
    const Placement placement = ReadPlacement(connection_, table_.sql_name);
    const GreenplumOptions& options = after_.greenplum;
    const bool is_chosen =
        !options.distributed_by.empty() || options.distribution == GreenplumOptions::Distribution::kRandom;
    if (is_chosen || placement.spread == Placement::Spread::kReplicated || !placement.on_greenplum()) return false;
    return before_.key.empty() ? placement.distribution_key.empty() : placement.KeepsTogether(KeyNumbers(before_));
  }

  void SpreadByNewKey() {
    const std::vector<int> key = KeyNumbers(after_);
    if (ReadPlacement(connection_, table_.sql_name).KeepsTogether(key) || HasUsersUniqueIndex(connection_, after_))
      return;
    DropOwnIndexes(connection_, after_);
    Distribute(key);
  }

  void Add(Rows rows) {
    for (std::size_t place = 0; place < changes_.size(); ++place) {
      const LayoutColumn& column = after_.columns[place];
      const bool is_missing = rows == Rows::kNone && table_.Find(column) == nullptr;
      if (changes_[place].place_before && !is_missing) continue;
      FreeName(column);
      const std::string name = QuoteName(FittedColumnName(column.name));
      const Value& fill = changes_[place].fill;
      if (fill.kind <= ValueKind::kNull) {
        Alter(fmt::format("ADD COLUMN {} {}", name, DeclaredType(column)));
      } else {
        Alter(fmt::format("ADD COLUMN {} {} DEFAULT {}", name, DeclaredType(column), Literal(place, fill)));
        Alter(fmt::format("ALTER COLUMN {} DROP DEFAULT", name));
      }
    }
    Refresh();
  }

  void FollowNullability() {
    for (std::size_t place = 0; place < changes_.size(); ++place) {
      const std::optional<std::uint32_t> old_place = changes_[place].place_before;
      const bool was_never_null = old_place && IsNeverNull(before_.columns[*old_place], before_);
      const bool never_null = IsNeverNull(after_.columns[place], after_);
      const ActualColumn* actual = table_.Find(after_.columns[place]);
      if (actual == nullptr || was_never_null == never_null || actual->not_null == never_null) continue;
      Alter(fmt::format("ALTER COLUMN {} {} NOT NULL", QuoteName(actual->name), never_null ? "SET" : "DROP"));
    }
  }

 private:
  void Refresh() { table_ = ReadActualTable(connection_, before_); }

  // Greenplum cannot drop it. New rows have NULL there, which the default partition takes.
  bool StaysForPartitions(const LayoutColumn& column) {
    const auto& partitions = before_.greenplum.partitions;
    if (!partitions || !SameName(partitions->column, column.source.name)) return false;
    if (!ReadPlacement(connection_, table_.sql_name).partitioned) return false;
    log::Warning(
        "tables.{}.greenplum.partitions.column names {}, which is gone from the source; it stays in the target, and "
        "new rows go to the default partition",
        after_.source.ToString(), partitions->column);
    return true;
  }

  void Alter(const std::string& clause) {
    connection_.Execute(fmt::format("ALTER TABLE {} {}", table_.sql_name, clause));
  }

  // Greenplum changes the type of no column that is indexed or that places rows.
  void AlterType(const ActualColumn& column, const std::string& clause) {
    const Placement placement = ReadPlacement(connection_, table_.sql_name);
    if (!placement.on_greenplum()) return Alter(clause);
    const std::vector<std::string> rebuilds = DropIndexesOn(connection_, before_, column.number);
    const bool places_rows = std::ranges::count(placement.distribution_key, column.number) != 0;
    if (places_rows) Distribute({});
    Alter(clause);
    if (places_rows) Distribute(placement.distribution_key);
    for (const std::string& rebuild : rebuilds) connection_.Execute(rebuild);
  }

  void Distribute(const std::vector<int>& numbers) {
    std::vector<std::string> names;
    names.reserve(numbers.size());
    for (const int number : numbers) {
      names.push_back(QuoteName(std::ranges::find(table_.columns, number, &ActualColumn::number)->name));
    }
    Alter("SET " + DistributionClause(names));
  }

  [[nodiscard]] std::vector<int> KeyNumbers(const Layout& layout) const {
    std::vector<int> numbers;
    for (const std::uint32_t place : layout.key) {
      if (const ActualColumn* actual = table_.Find(layout.columns[place])) numbers.push_back(actual->number);
    }
    return numbers;
  }

  void RenameColumn(const std::string& from, const std::string& to) {
    Alter(fmt::format("RENAME COLUMN {} TO {}", QuoteName(from), QuoteName(to)));
  }

  // A column that was kept when the source dropped it, or one of the user's, makes way with its values.
  void FreeName(const LayoutColumn& column) {
    if (const ActualColumn* taken = table_.Find(column))
      RenameColumn(taken->name, FittedName(NameForKept(taken->name)));
  }

  template <class Visit>
  void ForEachKept(Visit visit) {
    for (std::size_t place = 0; place < changes_.size(); ++place) {
      if (changes_[place].place_before) visit(before_.columns[*changes_[place].place_before], after_.columns[place]);
    }
  }

  // The value passes through the encoder, so it is mapped exactly as a row's would be.
  std::string Literal(std::size_t place, const Value& value) {
    Layout alone = after_;
    alone.columns = {after_.columns[place]};
    alone.columns[0].source_place = 0;
    alone.key.clear();
    if (IsNeverNull(after_.columns[place], after_)) alone.zero_dates_as_null = false;
    const std::string type = DeclaredType(alone.columns[0]);
    const Wire wire =
        WireFor(alone.columns[0], connection_.Run("SELECT format_type($1::regtype, NULL)", {type}).Text(0, 0));
    std::string cell;
    MakeRowEncoder(alone, {wire})->EncodeRow({&value, 1}, cell, nullptr);
    if (cell == kNullCell) return "NULL";
    const std::string wire_type = UnsizedType(wire.type);
    const Result text =
        connection_.Run(fmt::format("SELECT $1::{}::text", wire_type), {Param::Binary(CellBytes(cell))});
    return fmt::format("{}::{}::{}", QuoteText(text.Bytes(0, 0)), wire_type, type);
  }

  Connection& connection_;
  const Layout& before_;
  const Layout& after_;
  std::span<const ColumnChange> changes_;
  ActualTable table_;
};

}  // namespace

std::string ColumnDefinition(const LayoutColumn& column, const Layout& layout, const std::string& type) {
  return fmt::format("{} {}{}", QuoteName(FittedColumnName(column.name)), type,
                     IsNeverNull(column, layout) ? " NOT NULL" : "");
}

bool KeepsActualType(const LayoutColumn& was, const LayoutColumn& now, const ActualColumn& actual) {
  const bool is_users_choice =
      was.type_override.empty() && now.type_override.empty() && actual.type != DeclaredType(was);
  return is_users_choice || DeclaredType(was) == DeclaredType(now);
}

void ChangeColumns(Connection& connection, const Layout& before, const Layout& after,
                   std::span<const ColumnChange> changes, OnDrop on_drop, Rows rows) {
  ColumnEdit edit(connection, before, after, changes);
  const bool respreads = edit.KeyChanged() && edit.IsSpreadByKey();
  if (edit.KeyChanged()) DropAdoptedKey(connection, before);
  edit.RemoveDropped(on_drop);
  edit.Rename();
  edit.Retype(rows);
  edit.Add(rows);
  if (respreads) edit.SpreadByNewKey();
  DropUnwantedIndexes(connection, after);
  edit.FollowNullability();
}

std::vector<ColumnChange> MatchColumnsByName(const Layout& before, const Layout& after) {
  std::vector<ColumnChange> changes(after.columns.size());
  for (std::size_t place = 0; place < changes.size(); ++place) {
    for (std::uint32_t old_place = 0; old_place < before.columns.size(); ++old_place) {
      if (SameName(before.columns[old_place].source.name, after.columns[place].source.name)) {
        changes[place].place_before = old_place;
      }
    }
  }
  return changes;
}

}  // namespace binlogsync::postgres
