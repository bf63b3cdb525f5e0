#include "cli/table_choice.h"

#include <fmt/core.h>

#include "loader/state.h"
#include "snapshot/table_reader.h"

namespace binlogsync::cli {
namespace {

// Those that the loader follows, and those that the source has now: a table may have been made with no binlog.
std::set<TableName> KnownTables(Target& target, mysql::Connection& source, const Selection& selection) {
  std::set<TableName> names;
  for (const auto& [record, stored] : target.Load(loader::kTableRecords)) {
    const loader::TableState table = loader::ParseTableState(stored);
    if (table.phase != loader::TablePhase::kRetired) names.insert(table.name);
  }
  for (const snapshot::ListedTable& table : snapshot::ListTables(source, selection)) names.insert(table.name);
  return names;
}

}  // namespace

std::set<TableName> ChooseTables(Target& target, mysql::Connection& source, const Selection& selection,
                                 const std::vector<std::string>& patterns) {
  std::set<TableName> known = KnownTables(target, source, selection);
  if (patterns.empty()) return known;
  std::set<TableName> chosen;
  for (const std::string& pattern : patterns) {
    const Selection named{.databases = {"*"}, .include = {pattern}, .ignore_case = selection.ignore_case};
    bool matches = false;
    for (const TableName& name : known) {
      if (!named.Contains(name)) continue;
      chosen.insert(name);
      matches = true;
    }
    if (!matches) {
      throw Error(ErrorCode::kConfig, fmt::format("no selected table matches \"{}\"", pattern),
                  "name it as table or database.table; * stands for any characters");
    }
  }
  return chosen;
}

void RequestResync(Target& target, const std::set<TableName>& names) {
  for (const TableName& name : names) {
    target.Put(loader::kResyncRecords, loader::RecordName(name), loader::Serialize(loader::TableState{.name = name}));
  }
  target.Commit(std::nullopt);
  target.Settle();
}

}  // namespace binlogsync::cli
