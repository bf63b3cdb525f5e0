#include "loader/setup.h"

#include <algorithm>
#include <array>

#include "common/mysql/history.h"
#include "common/mysql/source.h"
#include "common/service/log.h"
#include "loader/cascade_groups.h"
#include "loader/overlap.h"
#include "snapshot/source_facts.h"
#include "snapshot/table_reader.h"

namespace binlogsync::loader {
namespace {

// Refuses a table that is in the way before anything is copied.
void Enlist(Tables& tables, mysql::Connection& source, const snapshot::ListedTable& listed) {
  std::optional<Table> definition = snapshot::ReadDefinition(source, listed.name);
  if (!definition) return;
  TableState& table = tables.Ensure(listed.name);
  table.phase = TablePhase::kStale;
  table.stale_reason = "it has not been copied yet";
  table.definition = std::move(definition);
  table.estimated_rows = listed.estimated_rows;
  DropAncestorCopy(tables, table);
  tables.Remap(table);
  if (!table.target) tables.CheckClaim(tables.WantedLayout(*table.definition));
  tables.Save(table);
}

void RememberConfig(const Config& config, Checkpoint& checkpoint) {
  checkpoint.selection = config.source.selection;
  checkpoint.mapping_fingerprint = MappingFingerprint(config);
}

void WarnOfIdlePatterns(const Selection& selection, const std::vector<snapshot::ListedTable>& listed) {
  for (const std::string& pattern : selection.include) {
    const Selection one{.databases = selection.databases, .include = {pattern}, .ignore_case = selection.ignore_case};
    if (std::ranges::any_of(listed, [&](const auto& table) { return one.Contains(table.name); })) continue;
    log::Warning("the source has no selected table \"{}\" yet; check its spelling and letter case", pattern);
  }
}

// Settings that miss their table could let a column through that was to be left out.
void CheckSettingsMatch(const Config& config, const std::vector<snapshot::ListedTable>& listed) {
  const auto check = [&](std::string_view section, const std::string& entry, auto names_of) {
    std::string near;
    for (const snapshot::ListedTable& table : listed) {
      for (const std::string& name : names_of(table.name)) {
        if (name == entry || (config.source.selection.ignore_case && SameName(name, entry))) return;
        if (SameName(name, entry)) near = name;
      }
    }
    if (near.empty()) return log::Warning("{}.{} in the config matches nothing that is selected yet", section, entry);
    throw Error(ErrorCode::kConfig,
                fmt::format("{}.{} matches nothing, as the source spells it {}", section, entry, near),
                "use the source's letter case");
  };
  for (const auto& [entry, settings] : config.tables) {
    check("tables", entry, [](const TableName& name) { return std::array{name.table, name.ToString()}; });
  }
  for (const auto& [entry, settings] : config.databases) {
    check("databases", entry, [](const TableName& name) { return std::array{name.database}; });
  }
}

// Has every selected table wait for a copy, at the source's position.
void EnlistAll(Tables& tables, Checkpoint& checkpoint) {
  const Selection& selection = tables.config().source.selection;
  mysql::Connection source = tables.ConnectToSource();
  mysql::RequireRowBinlog(source);
  mysql::RequireLoggedDatabases(source, selection);
  Position start = mysql::CurrentPosition(source);
  start.file_time = mysql::BinlogFileTime(source, start);
  checkpoint = {.stream = {.at = {std::move(start)}}};
  RememberConfig(tables.config(), checkpoint);
  const auto collations = snapshot::ReadDatabaseCollations(source, selection.ignore_case);
  if (std::ranges::none_of(collations,
                           [&](const auto& database) { return selection.ContainsDatabase(database.first); })) {
    throw Error(ErrorCode::kSourceUnsuitable,
                fmt::format("the source shows this user no database \"{}\"", selection.databases.at(0)),
                "correct the name in source.url or source.databases, create it, or grant SELECT on it");
  }
  for (const auto& [database, collation] : collations) tables.SetDatabaseCollation(database, collation);
  tables.SetDefaultEngine(LowerName(source.QueryValue("SELECT @@global.default_storage_engine")));
  const std::vector<snapshot::ListedTable> listed = snapshot::ListTables(source, selection);
  CheckSettingsMatch(tables.config(), listed);
  for (const snapshot::ListedTable& table : listed) Enlist(tables, source, table);
  WarnOfIdlePatterns(selection, listed);
  if (listed.empty()) log::Warning("the source has no selected table yet");
}

}  // namespace

void StartAfresh(Tables& tables, Checkpoint& checkpoint) {
  EnlistAll(tables, checkpoint);
  tables.SetOverlapEnd(std::nullopt);
  log::Info("starting at {}; tables to copy: {}", checkpoint.stream.at.position.ToString(), tables.stale_count());
}

void StartFirst(Tables& tables, Checkpoint& checkpoint) {
  const std::optional<Config::Source::Start>& start_at = tables.config().source.start_at;
  if (!start_at) return StartAfresh(tables, checkpoint);
  mysql::Connection source = tables.ConnectToSource();
  const Position start = FindStart(source, *start_at);
  EnlistAll(tables, checkpoint);
  checkpoint.stream.at = {start};
  tables.SetOverlapEnd(snapshot::PositionAfterReads(source));
  AdoptAsTheyAre(tables);
  log::Info("starting at {} with the target's tables as they are, and {} to copy", start.ToString(),
            tables.stale_count());
}

void FollowConfig(Tables& tables, Copies& copies, Checkpoint& checkpoint) {
  const Selection& was = checkpoint.selection;
  for (auto& [name, table] : tables.all()) {
    if (table.phase == TablePhase::kRetired || !was.Contains(name)) continue;
    if (!tables.IsSelected(name)) {
      log::Info("{} is no longer selected; it stays in the target as it is", name.ToString());
      copies.Cancel(name);
      table.phase = TablePhase::kRetired;
      tables.Save(table);
    } else {
      if (table.definition && !copies.CopiesAs(name, tables.WantedLayout(*table.definition))) copies.Cancel(name);
      tables.Remap(table);
    }
  }
  // Only tables that the old selection left out: another that is not known yet will be met in the binlog.
  mysql::Connection source = tables.ConnectToSource();
  mysql::RequireLoggedDatabases(source, tables.config().source.selection);
  const std::vector<snapshot::ListedTable> all = snapshot::ListTables(source, tables.config().source.selection);
  CheckSettingsMatch(tables.config(), all);
  for (const snapshot::ListedTable& listed : all) {
    if (was.Contains(listed.name)) continue;
    copies.Cancel(listed.name);
    Enlist(tables, source, listed);
    log::Info("{} is now selected", listed.name.ToString());
  }
  RememberConfig(tables.config(), checkpoint);
}

void TakeResyncRequests(Tables& tables, Copies& copies, const std::map<std::string, std::string>& requests) {
  for (const auto& [record, stored] : requests) {
    const TableName name = ParseTableState(stored).name;
    tables.target().Erase(kResyncRecords, record);
    if (tables.FindFollowed(name) == nullptr && !tables.IsSelected(name)) continue;
    copies.Cancel(name);
    tables.MarkStale(name, "a resync was asked for");
    tables.Find(name)->last_mismatch.clear();
    tables.Save(*tables.Find(name));
  }
}

void CreateTargetTables(Tables& tables) {
  for (auto& [name, table] : tables.all()) {
    if (table.target || !table.definition || !tables.IsSelected(name)) continue;
    const Layout layout = tables.WantedLayout(*table.definition);
    tables.LearnCollations(layout);
    if (tables.Claim(table, layout) == Occupancy::kAbsent) tables.target().editor().BuildIndexes(layout);
    tables.Save(table);
    tables.target().Commit(std::nullopt);
  }
}

}  // namespace binlogsync::loader
