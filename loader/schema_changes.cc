#include "loader/schema_changes.h"

#include <algorithm>
#include <utility>

#include "common/mysql/source.h"
#include "common/schema/catalog.h"
#include "common/service/log.h"
#include "loader/overlap.h"
#include "loader/renames.h"
#include "snapshot/source_facts.h"

namespace binlogsync::loader {
namespace {

// Each takes about eight of the target's locks.
constexpr std::size_t kMostDropsAtOnce = 200;

// Applies each kind of schema::Effect.
class EffectFollower {
 public:
  EffectFollower(Tables& tables, Copies& copies, const Statement& statement, const TransactionId& transaction)
      : tables_(tables), copies_(copies), statement_(statement), transaction_(transaction) {}

  void operator()(const schema::TableCreated& created) {
    const TableName& name = created.table.name;
    if (!IsWanted(name)) return;
    if (IsInAnotherEngine(created.table)) {
      return (*this)(schema::TableUnknown{name, std::nullopt, "its engine may have ignored its foreign keys"});
    }
    copies_.Cancel(name);
    if (tables_.FindFollowed(name) != nullptr && tables_.config().target.on_drop == OnDrop::kKeep &&
        tables_.Find(name)->filled) {
      tables_.Drop(name);
    }
    tables_.RecallFromRename(name, statement_.session.time);
    TableState& table = tables_.Ensure(name);
    table.definition = created.table;
    table.last_mismatch.clear();
    const Layout layout = tables_.WantedLayout(created.table);
    if (table.target && !table.dropped_at_source && !SamePlace(table.target->layout, layout)) table.target.reset();
    tables_.LearnCollations(layout);
    tables_.MakeEmpty(table, layout);
    rejects().Forget(name);
    editor().BuildIndexes(layout);
    table.phase = TablePhase::kStreaming;
    table.filled = true;
    tables_.Save(table);
    if (tables_.IsSelected(name)) log::Info("{} was created", name.ToString());
  }

  void operator()(const schema::TableDropped& dropped) {
    if (tables_.FindFollowed(dropped.name) == nullptr) return;
    if (!IsDropSwap(dropped.name)) return Drop(dropped.name);
    copies_.Cancel(dropped.name);
    TableState& table = *tables_.Find(dropped.name);
    table.phase = TablePhase::kRetired;
    tables_.Save(table);
    log::Info("{} stays in the target for its replacement", dropped.name.ToString());
  }

  void operator()(const schema::TableTruncated& truncated) {
    if (const TableState* table = Streaming(truncated.name, "it was truncated")) {
      editor().Truncate(table->target->layout);
      rejects().Forget(truncated.name);
      log::Info("{} was truncated", truncated.name.ToString());
    }
  }

  void operator()(const schema::TablesRenamed& renamed) {
    FollowRenames(tables_, copies_, renamed, statement_.session.time);
  }

  void operator()(const schema::TableAltered& altered) {
    TableState* table = Streaming(altered.table.name, "it was altered");
    if (table == nullptr) return;
    const Table before = *std::exchange(table->definition, altered.table);
    RenameReferencedColumns(before, altered);
    table->last_mismatch.clear();
    const Layout layout = tables_.WantedLayout(altered.table);
    RefuseRenameOfExcluded(table->target->layout, layout, before, altered);
    const bool changes_rows =
        layout.columns != table->target->layout.columns || layout.key != table->target->layout.key;
    if (changes_rows && rejects().Tables().contains(table->name)) {
      tables_.MarkStale(table->name, "it was altered while some of its rows were set aside");
    } else if (const auto changes = ColumnChanges(table->target->layout, layout, altered); !changes) {
      tables_.MarkStale(table->name, "it was altered so that the config maps its values differently");
    } else if (!editor().CanAlter(table->target->layout, layout, *changes)) {
      tables_.MarkStale(table->name, "it was altered in a way that this kind of target cannot follow in place");
    } else {
      tables_.LearnCollations(layout);
      editor().Alter(table->target->layout, layout, *changes);
      table->target->layout = layout;
      log::Info("{} was altered", table->name.ToString());
    }
    tables_.Save(*table);
  }

  void operator()(const schema::TableUnknown& unknown) {
    if (!IsWanted(unknown.name)) return;
    Invalidate(tables_, copies_, unknown.name, transaction_, unknown.reason);
    TableState& table = *tables_.Find(unknown.name);
    table.last_mismatch.clear();
    if (unknown.table && !copies_.Includes(unknown.name, transaction_)) table.definition = unknown.table;
    tables_.Save(table);
  }

  void operator()(const schema::DatabaseChanged& changed) {
    tables_.SetDatabaseCollation(changed.name, changed.collation);
  }

  void operator()(const schema::DatabaseDropped& dropped) {
    for (const TableName& name : Followed()) {
      if (name.database == dropped.name) Drop(name);
    }
    tables_.SetDatabaseCollation(dropped.name, "");
  }

  // What it names may be a view, and triggers and functions reach further, so within the followed databases every
  // table that the source cannot vouch for is suspect.
  void operator()(const schema::UnloggedWrite& write) {
    const Selection& selection = tables_.config().source.selection;
    const bool is_near = write.named.empty() || std::ranges::any_of(write.named, [&](const TableName& name) {
                           return selection.ContainsDatabase(name.database) || tables_.FindFollowed(name) != nullptr;
                         });
    if (!is_near) return;
    mysql::Connection source = tables_.ConnectToSource();
    mysql::RequireRowBinlog(source);
    std::set<TableName> suspects =
        snapshot::TablesPerhapsWrittenSince(source, statement_.session.time / 1'000'000, selection.ignore_case);
    suspects.insert(write.named.begin(), write.named.end());
    for (const TableName& name : Followed()) {
      if (suspects.contains(name))
        Invalidate(tables_, copies_, name, transaction_, "a write was logged as a statement");
    }
  }

 private:
  TableEditor& editor() { return tables_.target().editor(); }

  RejectStore& rejects() { return tables_.target().rejects(); }

  // Selected, or known as an ancestor.
  bool IsWanted(const TableName& name) {
    const TableState* table = tables_.Find(name);
    return tables_.IsSelected(name) || (table != nullptr && (table->phase != TablePhase::kRetired || !table->target));
  }

  // The binlog does not tell a session's default engine, and only InnoDB keeps foreign keys.
  bool IsInAnotherEngine(const Table& created) {
    if (std::ranges::none_of(created.foreign_keys, &ForeignKey::acts)) return false;
    mysql::Connection source = tables_.ConnectToSource();
    const std::string engine = snapshot::ReadEngine(source, created.name);
    return !engine.empty() && engine != created.engine;
  }

  // Its values would reach the target under the new name.
  void RefuseRenameOfExcluded(const Layout& before, const Layout& after, const Table& was,
                              const schema::TableAltered& altered) {
    for (const LayoutColumn& column : after.columns) {
      const std::optional<std::size_t> place = altered.origins[column.source_place].place_before;
      if (!place || before.PlaceOf(*place) || !tables_.IsSelected(was.name)) continue;
      throw Error(ErrorCode::kTargetConflict,
                  fmt::format("column {} of {}, which is left out, was renamed to {}", was.columns[*place].name,
                              was.name.ToString(), column.source.name),
                  "add the new name to exclude_columns, or remove the old one, and restart the loader");
    }
  }

  void Drop(const TableName& name) {
    copies_.Cancel(name);
    // Its copy will find it gone, and drop it in a later transaction.
    if (++drops_ > kMostDropsAtOnce && tables_.config().target.on_drop == OnDrop::kDrop && tables_.IsSelected(name)) {
      tables_.Find(name)->definition.reset();
      tables_.MarkStale(name, "it was dropped along with many others");
      return tables_.Save(*tables_.Find(name));
    }
    tables_.Drop(name);
    // A table that stayed for this replacement will not get it.
    const TableState* waiting = tables_.Find(ShadowedTable(name).value_or(TableName()));
    if (waiting != nullptr && waiting->phase == TablePhase::kRetired && tables_.IsSelected(waiting->name)) {
      tables_.Drop(TableName(waiting->name));
    }
  }

  // With foreign keys, pt-online-schema-change may drop a table first and rename its copy in a second statement.
  bool IsDropSwap(const TableName& name) {
    return !statement_.session.foreign_key_checks && tables_.IsSelected(name) && tables_.Find(name)->target &&
           tables_.FindFollowed({name.database, "_" + name.table + "_new"}) != nullptr;
  }

  std::vector<TableName> Followed() {
    std::vector<TableName> names;
    for (const auto& [name, table] : tables_.all()) {
      if (table.phase != TablePhase::kRetired) names.push_back(name);
    }
    return names;
  }

  // The table if it streams. If it is being copied instead, the copy is void unless it has the change.
  TableState* Streaming(const TableName& name, const std::string& change) {
    TableState* table = tables_.FindFollowed(name);
    if (table != nullptr) tables_.ConfirmOwnership(*table);
    if (table == nullptr || table->phase == TablePhase::kStreaming) return table;
    Invalidate(tables_, copies_, name, transaction_, change);
    return nullptr;
  }

  // Empty if the target lacks values that the new layout wants, or holds them converted in another way.
  static std::optional<std::vector<ColumnChange>> ColumnChanges(const Layout& before, const Layout& after,
                                                                const schema::TableAltered& altered) {
    std::vector<ColumnChange> changes;
    for (const LayoutColumn& column : after.columns) {
      const schema::ColumnOrigin& origin = altered.origins[column.source_place];
      if (!origin.place_before) {
        Cursor fill(origin.fill);
        changes.push_back({std::nullopt, ReadValue(fill)});
        continue;
      }
      const std::optional<std::uint32_t> place = before.PlaceOf(*origin.place_before);
      if (!place) return std::nullopt;
      const LayoutColumn& was = before.columns[*place];
      const bool is_reread = was.actual_charset != column.actual_charset ||
                             (!was.actual_charset.empty() && was.source.charset != column.source.charset);
      const bool is_retyped = was.source.type != column.source.type || was.source.scale != column.source.scale ||
                              was.source.charset != column.source.charset;
      if (is_reread || was.type_override != column.type_override || (is_retyped && !was.type_override.empty())) {
        return std::nullopt;
      }
      changes.push_back({place});
    }
    return changes;
  }

  void RenameReferencedColumns(const Table& before, const schema::TableAltered& altered) {
    for (const TableName& name : tables_.index().ChildrenOf(before.name)) {
      TableState& child = *tables_.Find(name);
      if (!child.definition || name == before.name) continue;
      bool changed = false;
      for (ForeignKey& key : child.definition->foreign_keys) {
        if (key.parent != before.name) continue;
        for (std::string& column : key.parent_columns) {
          const auto origin =
              std::ranges::find(altered.origins, before.FindColumn(column), &schema::ColumnOrigin::place_before);
          if (origin == altered.origins.end() || !origin->place_before) continue;
          const std::string& now = altered.table.columns[origin - altered.origins.begin()].name;
          changed = std::exchange(column, now) != now || changed;
        }
      }
      if (changed) tables_.Save(child);
    }
  }

  Tables& tables_;
  Copies& copies_;
  const Statement& statement_;
  const TransactionId& transaction_;
  std::size_t drops_ = 0;
};

}  // namespace

void FollowStatement(Tables& tables, Copies& copies, const Statement& statement, const TransactionId& transaction) {
  // There the definitions are later ones, to which an ALTER may seem to do nothing.
  const bool in_overlap = tables.overlap_end() != nullptr && tables.overlap_end()->Includes(transaction);
  const schema::Catalog catalog{
      .table = [&](const TableName& name) -> const Table* {
        const TableState* table = tables.FindFollowed(name);
        if (table == nullptr || in_overlap) return nullptr;
        return table->phase == TablePhase::kStreaming ? &*table->definition
                                                      : copies.DefinitionBefore(name, transaction);
      },
      .exists = [&](const TableName& name) { return tables.FindFollowed(name) != nullptr; },
      .database_collation = [&](const std::string& database) { return tables.DatabaseCollation(database); },
      .ignore_name_case = tables.config().source.selection.ignore_case,
      .default_engine = tables.default_engine(),
      .convert_zone =
          [&](const DateTime& local, const std::string& from, const std::string& to) {
            mysql::Connection source = tables.ConnectToSource();
            return snapshot::ConvertZone(source, local, from, to);
          },
      .is_parent = [&](const TableName& name) { return !tables.index().ChildrenOf(name).empty(); }};
  EffectFollower follower(tables, copies, statement, transaction);
  for (const schema::Effect& effect : schema::Interpret(statement, catalog)) {
    if (!in_overlap || !FollowInOverlap(tables, copies, effect, statement, transaction)) std::visit(follower, effect);
  }
}

void Invalidate(Tables& tables, Copies& copies, const TableName& name, const TransactionId& transaction,
                const std::string& reason) {
  if (!copies.Includes(name, transaction)) copies.Cancel(name);
  tables.MarkStale(name, reason);
}

}  // namespace binlogsync::loader
