#include "loader/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/model/random_name.h"
#include "common/mysql/hosts.h"
#include "common/service/log.h"
#include "loader/cascade_layout.h"
#include "snapshot/source_facts.h"

namespace binlogsync::loader {

Layout Scratch(Layout layout, std::string_view prefix) {
  layout.schema = kBookkeepingSchema;
  layout.name = fmt::format("{}_{}", prefix, RandomName());
  return layout;
}

ExistingTables ExistingPolicy(const Config& config, const Layout& layout) {
  return SettingsOf(config, layout.source).existing.value_or(config.target.existing);
}

void RequireTakeable(const Config& config, TableEditor& editor, const Layout& layout, Occupancy occupancy) {
  if (occupancy == Occupancy::kHasRows && ExistingPolicy(config, layout) == ExistingTables::kRefuse) {
    throw Error(
        ErrorCode::kTargetConflict,
        fmt::format("the target table {}.{} has rows, and this pipeline did not create it", layout.schema, layout.name),
        "empty or drop it, or set target.existing to truncate or adopt");
  }
  editor.CheckAdoptable(layout);
}

void ThrowSharedPlace(const TableName& owner, const Layout& layout) {
  const std::string name = layout.source.ToString();
  throw Error(
      ErrorCode::kTargetConflict,
      fmt::format("{} and {} would both be the target table {}.{}", owner.ToString(), name, layout.schema, layout.name),
      fmt::format("set tables.{}.target_name, or give each database its own schema", name));
}

bool SamePlace(const Layout& one, const Layout& other) { return one.schema == other.schema && one.name == other.name; }

Tables::Tables(const Config& config, Target& target)
    : config_(config),
      target_(target),
      database_collations_(target.Load(kDatabaseRecords)),
      default_engine_(target.Load(kSourceRecords)["default_engine"]) {
  for (const auto& [record, stored] : target.Load(kTableRecords)) {
    TableState table = ParseTableState(stored);
    index_.Update(table);
    tables_.emplace(TableName(table.name), std::move(table));
  }
  for (const auto& [name, stored] : target.Load(kCollationRecords)) folds_.emplace(name, CollationFold::Parse(stored));
  for (const auto& [name, stored] : target.Load(kOverlapRecords)) overlap_end_ = ResumePoint::Parse(stored).position;
}

mysql::Connection Tables::ConnectToSource() const {
  return mysql::ConnectPreferring(config_.source.address, stream_ == nullptr ? Position() : stream_->applied());
}

void Tables::SetOverlapEnd(std::optional<Position> end) {
  if (end == overlap_end_) return;
  ++revision_;
  overlap_end_ = std::move(end);
  overlap_end_ ? target_.Put(kOverlapRecords, "end", ResumePoint{*overlap_end_}.Serialize())
               : target_.EraseAll(kOverlapRecords);
}

TableState* Tables::Find(const TableName& name) {
  const auto found = tables_.find(name);
  return found == tables_.end() ? nullptr : &found->second;
}

TableState* Tables::FindFollowed(const TableName& name) {
  TableState* table = Find(name);
  return table == nullptr || table->phase == TablePhase::kRetired ? nullptr : table;
}

TableState& Tables::Ensure(const TableName& name) {
  return tables_.try_emplace(name, TableState{.name = name, .phase = TablePhase::kRetired}).first->second;
}

void Tables::Save(const TableState& table) {
  ++revision_;
  index_.Update(table);
  target_.Put(kTableRecords, RecordName(table.name), Serialize(table));
}

void Tables::Erase(const TableName& name) {
  ++revision_;
  target_.Erase(kTableRecords, RecordName(name));
  index_.Remove(name);
  tables_.erase(TableName(name));
}

void Tables::MarkStale(const TableName& name, const std::string& reason) {
  TableState& table = Ensure(name);
  if (table.phase == TablePhase::kStale) return;
  if (table.phase == TablePhase::kStreaming) log::Info("{} will be copied again: {}", name.ToString(), reason);
  table.phase = TablePhase::kStale;
  table.stale_reason = reason;
  Save(table);
}

Layout Tables::WantedLayout(const Table& definition) {
  const TableState* table = Find(definition.name);
  if (IsSelected(definition.name)) {
    if (definition.engine.starts_with("mrg_") || definition.engine == "merge") {
      throw Error(
          ErrorCode::kSourceUnsuitable,
          fmt::format("{} is a MERGE table, whose rows change with no trace in the binlog", definition.name.ToString()),
          "put it in source.exclude, and have the application write to the tables under it");
    }
    Layout layout = WithLookups(MapTable(config_, definition), definition);
    // A table that was taken over at source.start_at may have kept its capitals in spite of target.lowercase.
    const bool has_own_case = config_.source.start_at && table != nullptr && table->target && table->target->adopted &&
                              table->target->layout.name == definition.name.table;
    if (has_own_case && layout.name == LowerName(definition.name.table)) layout.name = definition.name.table;
    return layout;
  }
  std::vector<const Table*> all;
  for (const TableName& child : index_.ChildrenOf(definition.name)) {
    const TableState& other = tables_.at(child);
    if (other.definition && other.phase != TablePhase::kRetired) all.push_back(&*other.definition);
  }
  Layout layout = Scratch(AncestorLayout(config_, definition, all), "ancestor");
  if (table != nullptr && table->target && table->target->layout.schema == layout.schema) {
    layout.name = table->target->layout.name;
  }
  return layout;
}

TableState* Tables::OwnerOf(const Layout& place) {
  const auto found = std::ranges::find_if(
      tables_, [&](const auto& entry) { return entry.second.target && SamePlace(entry.second.target->layout, place); });
  return found == tables_.end() ? nullptr : &found->second;
}

Occupancy Tables::CheckClaim(const Layout& layout) {
  const Occupancy occupancy = target_.editor().Examine(layout);
  if (occupancy == Occupancy::kAbsent) return occupancy;
  if (TableState* owner = OwnerOf(layout)) ConfirmOwnership(*owner);
  if (TableState* owner = OwnerOf(layout)) {
    if (!owner->dropped_at_source) ThrowSharedPlace(owner->name, layout);
    Layout kept = owner->target->layout;
    kept.name = NameForKept(kept.name);
    target_.editor().Move(owner->target->layout, kept);
    log::Info("{}.{}, kept after its drop, is now {}: the source uses the name again", layout.schema, layout.name,
              kept.name);
    owner->target.reset();
    Save(*owner);
    return Occupancy::kAbsent;
  }
  RequireTakeable(config_, target_.editor(), layout, occupancy);
  return occupancy;
}

Occupancy Tables::Claim(TableState& table, const Layout& layout) {
  const Occupancy occupancy = CheckClaim(layout);
  occupancy == Occupancy::kAbsent ? target_.editor().Create(layout, nullptr) : target_.editor().Adopt(layout);
  const ExistingTables existing = ExistingPolicy(config_, layout);
  table.target = {layout, /*adopted=*/occupancy != Occupancy::kAbsent};
  table.filled = occupancy == Occupancy::kHasRows && existing == ExistingTables::kAdopt;
  table.dropped_at_source = false;
  return occupancy;
}

void Tables::ConfirmOwnership(TableState& table) {
  if (!table.target || !target_.editor().IsForeign(table.target->layout)) return;
  log::Warning("{}.{} in the target is no longer the table that this pipeline filled", table.target->layout.schema,
               table.target->layout.name);
  table.target.reset();
  table.filled = table.dropped_at_source = false;
  if (table.phase == TablePhase::kStreaming) MarkStale(table.name, "its table in the target was replaced");
  Save(table);
}

void Tables::RecallFromRename(const TableName& name, std::int64_t time) {
  constexpr std::int64_t kShortWhile = 3'600'000'000;
  const auto found = std::ranges::find_if(tables_, [&](const auto& entry) {
    return entry.second.renamed_from == name && time - entry.second.renamed_at < kShortWhile;
  });
  if (found == tables_.end()) return;
  TableState& heir = found->second;
  heir.renamed_from.reset();
  ConfirmOwnership(heir);
  const Layout place = MapTable(config_, Table{.name = name});
  TableEditor& editor = target_.editor();
  if (heir.phase == TablePhase::kStreaming && Find(name) == nullptr && editor.Examine(place) == Occupancy::kAbsent) {
    const Layout& standing = heir.target->layout;
    const Layout rows = Scratch(standing, "renaming");
    editor.SetAside(*heir.target, rows);
    editor.Move(standing, standing.At(place));
    editor.Move(rows, standing);
    TableState& table = Ensure(name);
    table.target = {standing.At(place), std::exchange(heir.target->adopted, false)};
    table.target->layout.source = name;
    table.filled = true;
    Save(table);
  }
  Save(heir);
}

void Tables::MakeEmpty(TableState& table, const Layout& layout) {
  ConfirmOwnership(table);
  if (table.target && target_.editor().Examine(table.target->layout) == Occupancy::kAbsent) table.target.reset();
  const bool has_own = table.target && !table.dropped_at_source;
  if (has_own || Claim(table, layout) != Occupancy::kAbsent) target_.editor().Reset(table.target->layout, layout);
  table.target->layout = layout;
  table.filled = false;
}

void Tables::Remap(TableState& table) {
  ConfirmOwnership(table);
  if (!table.target || !table.definition) return;
  Layout& standing = table.target->layout;
  const Layout wanted = WantedLayout(*table.definition);
  if (wanted == standing) return;
  if (!SamePlace(wanted, standing)) {
    if (standing.schema == kBookkeepingSchema) {
      target_.editor().Drop(standing);
    } else {
      log::Info("{}.{} stays in the target as it is, and is no longer kept up", standing.schema, standing.name);
    }
    table.target.reset();
    MarkStale(table.name, "its name in the target has changed");
  } else if (wanted.columns != standing.columns || wanted.zero_dates_as_null != standing.zero_dates_as_null) {
    MarkStale(table.name, "its columns are mapped differently now");
  } else if (table.phase == TablePhase::kStreaming) {
    standing = wanted;
    target_.editor().BuildIndexes(standing);
  }
  Save(table);
}

void Tables::Drop(const TableName& name) {
  TableState& table = *Find(name);
  const bool is_selected = IsSelected(name);
  target_.rejects().Forget(name);
  table.phase = TablePhase::kRetired;
  table.definition.reset();
  ConfirmOwnership(table);
  table.dropped_at_source = table.target && is_selected && config_.target.on_drop == OnDrop::kKeep;
  if (table.target && !table.dropped_at_source) {
    target_.editor().Drop(table.target->layout);
    table.target.reset();
  }
  if (is_selected)
    log::Info("{} is gone from the source{}", name.ToString(), table.target ? ", and stays in the target" : "");
  // An ancestor is remembered as absent, or its children's foreign keys would have it looked for again and again.
  if (table.target || !is_selected) {
    Save(table);
  } else {
    Erase(name);
  }
}

void Tables::LearnCollations(const Layout& layout) {
  for (const std::vector<std::uint32_t>& lookup : layout.lookups) {
    for (const std::uint32_t place : lookup) {
      const Column& column = layout.columns[place].source;
      if (column.collation.empty() || !column.labels.empty() || folds_.contains(column.collation)) continue;
      mysql::Connection source = ConnectToSource();
      CollationFold fold = snapshot::ReadCollationFold(source, column.charset, column.collation);
      target_.editor().DefineCollation(column.collation, fold);
      target_.Put(kCollationRecords, column.collation, fold.Serialize());
      folds_.emplace(column.collation, std::move(fold));
    }
  }
}

std::string Tables::DatabaseCollation(const std::string& database) const {
  const auto found = database_collations_.find(database);
  return found == database_collations_.end() ? "" : found->second;
}

void Tables::SetDefaultEngine(const std::string& engine) {
  default_engine_ = engine;
  target_.Put(kSourceRecords, "default_engine", engine);
}

void Tables::SetDatabaseCollation(const std::string& database, const std::string& collation) {
  if (DatabaseCollation(database) == collation) return;
  if (collation.empty()) {
    database_collations_.erase(database);
    target_.Erase(kDatabaseRecords, database);
  } else {
    database_collations_[database] = collation;
    target_.Put(kDatabaseRecords, database, collation);
  }
}

}  // namespace binlogsync::loader
