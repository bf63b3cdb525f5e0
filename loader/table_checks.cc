#include "loader/table_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/monitor/server_checks.h"
#include "common/mysql/source.h"
#include "loader/tables.h"
#include "snapshot/table_reader.h"

namespace binlogsync::loader {
namespace {

constexpr unsigned kTableAccessDenied = 1142;
constexpr unsigned kColumnAccessDenied = 1143;

using TargetPlace = std::pair<std::string, std::string>;

std::optional<Table> ReadShownDefinition(mysql::Connection& source, const TableName& name) try {
  return snapshot::ReadDefinition(source, name, snapshot::Labels::kAsShown);
} catch (const mysql::ServerError& error) {
  if (error.number() != kTableAccessDenied && error.number() != kColumnAccessDenied) throw;
  throw Error(error.code(), fmt::format("{} may not be read", name.ToString()),
              fmt::format("GRANT SELECT, SHOW VIEW, LOCK TABLES ON {}.* TO {};", mysql::QuoteName(name.database),
                          monitor::SourceAccount(source)));
}

void WarnOfCosts(const Config& config, const Table& table, monitor::Findings& findings) {
  const std::string name = table.name.ToString();
  const std::string quoted = mysql::QuoteName(table.name);
  if (table.Key().empty()) {
    findings.Warn("tables", name + " has no key, so its updates and deletes scan the target's table",
                  fmt::format("ALTER TABLE {} ADD COLUMN {} BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY;", quoted,
                              table.FindColumn("id") ? "surrogate_id" : "id"));
  }
  if (table.engine != "innodb" && table.engine != "rocksdb") {
    findings.Warn("tables", fmt::format("{} uses the engine {}, so a copy may hold up its writers", name, table.engine),
                  fmt::format("ALTER TABLE {} ENGINE = InnoDB;", quoted));
  }
  for (std::string& line : IdleSettings(config, table)) {
    findings.Warn("tables", std::move(line), "correct or remove it under `tables` in the config");
  }
}

void WarnOfUnmatched(const Selection& selection, const std::vector<snapshot::ListedTable>& listed,
                     monitor::Findings& findings) {
  for (const std::string& pattern : selection.include) {
    const Selection one{.databases = selection.databases, .include = {pattern}, .ignore_case = selection.ignore_case};
    if (std::ranges::any_of(listed, [&](const auto& table) { return one.Contains(table.name); })) continue;
    findings.Warn("tables", fmt::format("\"{}\" matches no table yet", pattern),
                  "check its spelling and letter case in source.include");
  }
}

}  // namespace

std::vector<Layout> CheckTables(mysql::Connection& source, const Config& given, monitor::Findings& findings) {
  Config config = given;
  Selection& selection = config.source.selection;
  selection.ignore_case = mysql::IgnoresNameCase(source);
  const std::vector<snapshot::ListedTable> listed = snapshot::ListTables(source, selection);
  findings.Fine("tables", fmt::format("{} selected", listed.size()));
  WarnOfUnmatched(selection, listed, findings);

  std::vector<Layout> layouts;
  std::map<TargetPlace, TableName> places;
  for (const snapshot::ListedTable& each : listed) {
    findings.Attempt("tables", [&] {
      const std::optional<Table> table = ReadShownDefinition(source, each.name);
      if (!table) return;
      WarnOfCosts(config, *table, findings);
      for (const ForeignKey& key : table->foreign_keys) {
        if (key.acts() && !selection.Contains(key.parent)) ReadShownDefinition(source, key.parent);
      }
      Layout layout = MapTable(config, *table);
      const auto [first, is_free] = places.try_emplace({layout.schema, layout.name}, each.name);
      if (!is_free) ThrowSharedPlace(first->second, layout);
      layouts.push_back(std::move(layout));
    });
  }
  return layouts;
}

void CheckConflicts(TargetInspector& target, const Config& config, const std::vector<Layout>& layouts,
                    monitor::Findings& findings) {
  std::set<TargetPlace> own;
  for (const auto& [record, stored] : target.Load(kTableRecords)) {
    if (const auto table = ParseTableState(stored).target) own.insert({table->layout.schema, table->layout.name});
  }
  bool is_clear = true;
  for (const Layout& layout : layouts) {
    const auto check = [&](TableEditor& editor) {
      if (own.contains({layout.schema, layout.name}) && !editor.IsForeign(layout)) return;
      const Occupancy occupancy = editor.Examine(layout);
      if (occupancy != Occupancy::kAbsent) RequireTakeable(config, editor, layout, occupancy);
      if (occupancy != Occupancy::kHasRows || ExistingPolicy(config, layout) != ExistingTables::kTruncate) return;
      findings.Warn("conflicts",
                    fmt::format("the target table {}.{} has rows, and will be emptied", layout.schema, layout.name),
                    "to keep them, rename it, or set target.existing to refuse");
    };
    is_clear = findings.Attempt("conflicts", [&] { target.Try(check); }) && is_clear;
  }
  if (is_clear) findings.Fine("conflicts", "no table in the target is in the way");
}

}  // namespace binlogsync::loader
