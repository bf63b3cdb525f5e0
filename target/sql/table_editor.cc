#include "target/sql/table_editor.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/service/log.h"
#include "target/sql/column_changes.h"
#include "target/sql/shapes.h"
#include "target/sql/triggers.h"
#include "target/sql_list.h"

namespace binlogsync::sql {
namespace {

// Under a table's place: whether it bears the mark, as 0 or 1, and then its name as configured.
constexpr const char* kOwnedRecords = "owned";

std::string OwnedName(const Place& place) { return place.schema + '\0' + place.name; }

std::string ConfiguredName(const Layout& table) { return table.schema + "." + table.name; }

bool IsScratch(const Layout& table) { return table.schema == kBookkeepingSchema; }

template <class Work>
void Explaining(const Layout& table, Work work) {
  try {
    work();
  } catch (const DriverError& error) {
    ThrowExplained(error, table.source.ToString(), /*has_users_unique_index=*/true);
  }
}

std::vector<ColumnChange> ChangesByName(const Layout& before, const Layout& after) {
  std::vector<ColumnChange> changes;
  for (std::uint32_t place = 0; place < after.columns.size(); ++place)
    changes.push_back({PlaceByName(before, after, place)});
  return changes;
}

bool KeepsKey(const Layout& before, const Layout& after) {
  return std::ranges::equal(before.key, after.key, [&](std::uint32_t old_place, std::uint32_t place) {
    return PlaceByName(before, after, place) == old_place;
  });
}

bool HasColumnsOf(const ActualTable& table, const ActualTable& shape) {
  return table.columns.size() == shape.columns.size() &&
         std::ranges::all_of(shape.columns, [&](const ActualColumn& column) {
           const ActualColumn* actual = table.Find(column.name);
           return actual != nullptr && SameType(*actual, column) && actual->not_null == column.not_null;
         });
}

}  // namespace

void RequireTransactional(const ActualTable& table) {
  if (table.is_transactional) return;
  throw Error(ErrorCode::kTargetConflict,
              fmt::format("the target table {} has no transactions, so a crash could lose or double its rows",
                          table.place.ToString()),
              "give it an engine that has them, such as InnoDB, or drop it so that binlogsync creates it");
}

void SqlTableEditor::TakeOver() {
  is_loader_ = true;
  journal_.Recover();
}

void SqlTableEditor::Commit() {
  Flush();
  journal_.Commit();
  has_users_sql_ = false;
  has_copied_aside_ = false;
}

SqlTableEditor::Savepoint SqlTableEditor::Save() {
  Flush();
  return {journal_.mark(), session_.Save()};
}

void SqlTableEditor::RollBackTo(const Savepoint& savepoint) {
  session_.RollBackTo(savepoint.rows);
  moves_.Forget();
  journal_.RollBackTo(savepoint.ddl);
}

Occupancy SqlTableEditor::Examine(const Layout& table) {
  RefuseSource(session_.Settled(), session_.config(), table, session_.PlaceOf(table), is_loader_ && !IsScratch(table));
  const ActualTable actual = Describe(table);
  if (!actual.exists()) return Occupancy::kAbsent;
  if (actual.is_view) {
    throw Error(ErrorCode::kTargetConflict, actual.place.ToString() + " exists in the target and is not a table",
                fmt::format("rename it, or set tables.{}.target_name", table.source.ToString()));
  }
  if (const auto owner = OwnerRecord(table); owner && owner->substr(1) != ConfiguredName(table) && !IsForeign(table)) {
    throw Error(ErrorCode::kTargetConflict,
                fmt::format("the tables {} and {} would both be {} in the target", owner->substr(1),
                            ConfiguredName(table), actual.place.ToString()),
                fmt::format("set tables.{}.target_name", table.source.ToString()));
  }
  Driver& driver = has_users_sql_ || session_.HasTouched(actual.place) ? session_.Settled() : journal_.Aside();
  return driver.Run(dialect_.SelectAnyRow(actual.place)).empty() ? Occupancy::kEmpty : Occupancy::kHasRows;
}

TableFacts SqlTableEditor::FactsOf(const Layout& table) {
  const ActualTable actual = Describe(table);
  TableFacts facts{.sql_name = dialect_.Qualified(session_.PlaceOf(table)),
                   .has_key = std::ranges::any_of(actual.indexes, &ActualIndex::is_unique),
                   .can_roll_back = actual.is_transactional};
  for (const ActualColumn& column : actual.columns) facts.columns.push_back(column.name);
  return facts;
}

void SqlTableEditor::Create(const Layout& table, const StandingTable* like) {
  const ActualTable model = like == nullptr ? ActualTable() : Describe(like->layout);
  ActualTable shape{session_.PlaceOf(table)};
  for (std::uint32_t place = 0; place < table.columns.size(); ++place) {
    ActualColumn& column = shape.columns.emplace_back(DeclaredColumn(dialect_, table, place));
    const std::optional<std::uint32_t> was = like == nullptr ? std::nullopt : PlaceByName(like->layout, table, place);
    const ActualColumn* actual = was ? FindColumn(dialect_, model, like->layout.columns[*was]) : nullptr;
    if (actual == nullptr) continue;
    ActualColumn inherited = FollowedColumn(dialect_, *actual, like->layout, *was, table, place);
    inherited.name = column.name;
    inherited.not_null = column.not_null;
    inherited.is_generated = false;
    column = std::move(inherited);
  }
  if (dialect_.traits().builds_key_first) {
    shape.indexes = PlanIndexes(dialect_, table, shape.columns, /*is_marked=*/true, /*key_alone=*/true);
  }
  Explaining(table, [&] { moves_.Create(std::move(shape)); });
  Adopt(table);
}

void SqlTableEditor::BuildIndexes(const Layout& table) {
  const Place place = session_.PlaceOf(table);
  Flush();
  // With no lock, since it may take long and leaves nothing to undo.
  if (!session_.HasTouched(place)) return BuildLayoutIndexes(journal_.Aside(), table, place);
  const BoundTable bound(dialect_, table, journal_.Locked().Describe(place));
  const auto planned = PlanIndexes(dialect_, table, bound.columns, bound.actual.is_marked == true, /*key_alone=*/false);
  journal_.AfterCommit({.kind = Chore::Kind::kBuildIndexes, .place = place, .shape = {.indexes = planned}});
}

std::optional<std::string> SqlTableEditor::OwnerRecord(const Layout& table) {
  // A job keeps off the tables of every pipeline.
  if (session_.config().target.files.is_job) {
    return books_.FindInAnyPipeline(kOwnedRecords, OwnedName(session_.PlaceOf(table)));
  }
  return has_books_ ? books_.Find(kOwnedRecords, OwnedName(session_.PlaceOf(table))) : std::nullopt;
}

void SqlTableEditor::CheckAdoptable(const Layout& table) {
  const ActualTable actual = BoundTable(dialect_, table, Describe(table)).actual;
  const std::string name = actual.place.ToString();
  RequireTransactional(actual);
  if (is_loader_) {
    for (const std::string& trigger : journal_.Aside().Triggers(actual.place)) {
      const TriggerWarning warning(dialect_, actual.place, trigger);
      log::Warning("{}. Next step: {}", warning.text, warning.fix);
    }
  }
  if (actual.foreign_key.empty()) return;
  throw Error(ErrorCode::kTargetConflict,
              fmt::format("the target table {} is tied by the foreign key {}, which batches of changes would violate",
                          name, actual.foreign_key),
              "drop that foreign key");
}

void SqlTableEditor::Adopt(const Layout& table) {
  if (IsScratch(table)) return;
  books_.Put(kOwnedRecords, OwnedName(session_.PlaceOf(table)),
             (Describe(table).is_marked == true ? "1" : "0") + ConfiguredName(table));
}

void SqlTableEditor::Disown(const Layout& table) {
  if (!IsScratch(table)) books_.Erase(kOwnedRecords, OwnedName(session_.PlaceOf(table)));
}

bool SqlTableEditor::IsForeign(const Layout& table) {
  if (IsScratch(table)) return false;
  const ActualTable actual = Describe(table);
  if (!actual.exists()) return false;
  const std::optional<std::string> owner = OwnerRecord(table);
  return !owner || actual.is_view || (owner->starts_with('1') && actual.is_marked != true);
}

Driver& SqlTableEditor::ReadyFor(const Layout& table) {
  Driver& driver = journal_.Locked();
  Flush();
  moves_.RequireUntouched(session_.PlaceOf(table));
  return driver;
}

bool SqlTableEditor::CanAlter(const Layout& before, const Layout& after, std::span<const ColumnChange> changes) {
  for (std::uint32_t place = 0; place < changes.size(); ++place) {
    if (!changes[place].place_before) continue;
    const ActualColumn was = DeclaredColumn(dialect_, before, *changes[place].place_before);
    const ActualColumn now = DeclaredColumn(dialect_, after, place);
    if (!SameType(was, now) && !dialect_.CanRetype(was, now)) return false;
  }
  return true;
}

void SqlTableEditor::Alter(const Layout& before, const Layout& after, std::span<const ColumnChange> changes) {
  Explaining(after, [&] {
    ReadyFor(before);
    AlterColumns(journal_, session_.PlaceOf(before), before, after, changes, session_.config().target.on_drop);
  });
}

void SqlTableEditor::Empty(const Layout& before, const Layout& after, const ActualTable& shape) {
  Driver& driver = ReadyFor(before);
  RunScript(driver, dialect_.Truncate(shape.place));
  const ActualTable table = driver.Describe(shape.place);
  RunEdits(driver, table, DropOutdatedKey(dialect_, table, before, after, ChangesByName(before, after)));
  Reshape(driver, shape);
}

void SqlTableEditor::Reset(const Layout& before, const Layout& after) {
  Explaining(after, [&] {
    journal_.Locked();
    Flush();
    if (session_.has_savepoint() || has_copied_aside_ || session_.HasTouched(session_.PlaceOf(before))) {
      EmptyUndoably(before, after, /*needs_backup=*/false);
    } else {
      Empty(before, after,
            ShapeAfterReset(dialect_, Describe(before), before, after, session_.config().target.on_drop));
    }
  });
}

// By DELETE, which readers do not see until the commit, unless the table has to change too. Returns any backup.
std::optional<Place> SqlTableEditor::EmptyUndoably(const Layout& before, const Layout& after, bool needs_backup) {
  const ActualTable table = Describe(before);
  ActualTable shape = ShapeAfterReset(dialect_, table, before, after, session_.config().target.on_drop);
  std::optional<Place> backup = journal_.BackupOf(table.place);
  const bool reshapes = !backup && !(HasColumnsOf(table, shape) && KeepsKey(before, after));
  if (reshapes || (needs_backup && !backup)) backup = BackUp(table, before);
  if (reshapes) {
    ActualTable original = table;
    std::erase_if(original.indexes, [&](const ActualIndex& index) { return !IsOwnIndex(table, index); });
    journal_.UndoWithBackup({.kind = Chore::Kind::kRestore, .place = table.place, .other = *backup, .shape = original},
                            table.place, *backup);
    shape.indexes = PlanIndexes(dialect_, after, shape.columns, table.is_marked == true, /*key_alone=*/false);
    Empty(before, after, shape);
  } else {
    session_.Touch(table.place);
    session_.InTransaction().Run("DELETE FROM " + dialect_.Qualified(table.place));
  }
  if (backup) journal_.AfterCommit({Chore::Kind::kDropTable, *backup});
  return backup;
}

Place SqlTableEditor::BackUp(const ActualTable& table, const Layout& layout) {
  ActualTable backup = CloneOf(dialect_, table, moves_.Spare(table.place.schema, "backup_"));
  std::vector<ActualColumn> key;
  for (const std::uint32_t place : layout.key) {
    if (const ActualColumn* column = FindColumn(dialect_, table, layout.columns[place])) key.push_back(*column);
  }
  backup.indexes.clear();
  if (const auto index =
          key.empty() ? std::nullopt : dialect_.PlanIndex(key, /*is_key=*/false, /*may_be_primary=*/false)) {
    backup.indexes.emplace_back(*index).name = OwnName(dialect_);
  }
  journal_.UndoWithBackup({Chore::Kind::kDropTable, backup.place}, table.place, backup.place);
  RunScript(journal_.Locked(), dialect_.CreateTable(backup));
  journal_.Locked().Run(CopyRowsSql(dialect_, backup, table.place));
  return backup.place;
}

void SqlTableEditor::Truncate(const Layout& table) {
  const Place place = session_.PlaceOf(table);
  Explaining(table, [&] {
    if (!session_.HasTouched(place)) return RunScript(ReadyFor(table), dialect_.Truncate(place));
    session_.InTransaction().Run("DELETE FROM " + dialect_.Qualified(place));
  });
}

void SqlTableEditor::Drop(const Layout& table) {
  moves_.Drop(session_.PlaceOf(table));
  Disown(table);
}

void SqlTableEditor::Move(const Layout& from, const Layout& to) {
  const Place origin = session_.PlaceOf(from);
  // Within one transaction it is on its way to another name, and not every table can change its schema.
  if (IsScratch(to)) session_.Relocate(to, moves_.Spare(origin.schema, "moving_"));
  Explaining(to, [&] { moves_.Move(origin, session_.PlaceOf(to)); });
  Disown(from);
  Adopt(to);
}

// Whether the user has tied something to this very table, which another table under its name would not inherit.
bool SqlTableEditor::IsPinned(const StandingTable& table, const ActualTable& actual) {
  return table.adopted || actual.columns.size() > table.layout.columns.size() ||
         std::ranges::any_of(actual.indexes, [&](const ActualIndex& index) { return !IsOwnIndex(actual, index); }) ||
         journal_.Aside().HasAttachments(actual);
}

void SqlTableEditor::SetAside(const StandingTable& table, const Layout& aside) {
  journal_.Locked();
  const ActualTable actual = Describe(table.layout);
  const Place place = session_.PlaceOf(table.layout);
  Explaining(aside, [&] {
    if (!IsPinned(table, actual)) {
      Move(table.layout, aside);
      moves_.Create(CloneOf(dialect_, actual, place));
      return Adopt(table.layout);
    }
    const BoundTable bound(dialect_, table.layout, actual);
    session_.Relocate(aside, moves_.Spare(place.schema, "moving_"));
    const auto indexes = PlanIndexes(dialect_, aside, bound.columns, actual.is_marked.has_value(), /*key_alone=*/false);
    moves_.Copy({.place = actual.place, .columns = bound.columns, .indexes = indexes}, session_.PlaceOf(aside));
    has_copied_aside_ = true;
  });
}

void SqlTableEditor::Replace(const StandingTable& table, const Layout& incoming) {
  const Layout replaced = incoming.At(table.layout);
  Explaining(replaced, [&] {
    journal_.Locked();
    const ActualTable actual = Describe(table.layout);
    if (actual.exists() && (IsPinned(table, actual) || session_.HasTouched(actual.place) ||
                            session_.HasTouched(session_.PlaceOf(incoming)))) {
      return Refill(table.layout, replaced, incoming);
    }
    moves_.Drop(session_.PlaceOf(table.layout));
    moves_.Move(session_.PlaceOf(incoming), session_.PlaceOf(replaced));
    Adopt(replaced);
  });
}

// The slow way to replace a table, which keeps its identity and the values of the user's own columns.
void SqlTableEditor::Refill(const Layout& before, const Layout& after, const Layout& incoming) {
  Flush();
  const ActualTable shape =
      ShapeAfterReset(dialect_, Describe(before), before, after, session_.config().target.on_drop);
  const bool keeps_extras =
      shape.columns.size() > after.columns.size() && !after.key.empty() && KeepsKey(before, after);
  const std::optional<Place> backup = EmptyUndoably(before, after, keeps_extras);
  const BoundTable into(dialect_, after, Describe(after));
  const BoundTable from(dialect_, incoming, Describe(incoming));
  session_.Touch(into.actual.place);
  session_.Touch(from.actual.place);

  const auto name = [&](const Field& field) { return dialect_.Quote(field.column.name); };
  const auto value = [&](const Field& field) { return "n." + dialect_.Quote(from.columns[field.cell].name); };
  const auto insert = [&](std::span<const ActualColumn> extras, const std::string& rest) {
    std::string names = Listed(into.written, name);
    std::string values = Listed(into.written, value);
    for (const ActualColumn& extra : extras) {
      names += ", " + dialect_.Quote(extra.name);
      values += ", e." + dialect_.Quote(extra.name);
    }
    session_.InTransaction().Run(fmt::format("INSERT INTO {} ({}) SELECT {} FROM {} n{}",
                                             dialect_.Qualified(into.actual.place), names, values,
                                             dialect_.Qualified(from.actual.place), rest));
  };
  if (keeps_extras) {
    const std::string saved = dialect_.Qualified(*backup);
    const std::string same_key = Listed(
        into.key_in_row, [&](const Field& field) { return fmt::format("e.{} = {}", name(field), value(field)); },
        " AND ");
    insert(into.extras, fmt::format(" JOIN {} e ON {}", saved, same_key));
    insert({}, fmt::format(" WHERE NOT EXISTS (SELECT 1 FROM {} e WHERE {})", saved, same_key));
  } else {
    insert({}, "");
  }
  BuildIndexes(after);
  Drop(incoming);
}

void SqlTableEditor::DefineCollation(const std::string& name, const CollationFold& fold) {
  books_.Put(kFoldRecords, name, fold.Serialize());
}

}  // namespace binlogsync::sql
