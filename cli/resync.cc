#include <set>

#include "cli/verbs.h"
#include "common/mysql/source.h"
#include "common/service/log.h"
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

int Resync(const Config& config, const std::vector<std::string>& patterns) {
  mysql::Connection source(config.source.address);
  Selection selection = config.source.selection;
  selection.ignore_case = mysql::IgnoresNameCase(source);
  const std::unique_ptr<Target> target = OpenTarget(config);
  const std::set<TableName> known = KnownTables(*target, source, selection);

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
  for (const TableName& name : chosen) {
    target->Put(loader::kResyncRecords, loader::RecordName(name), loader::Serialize(loader::TableState{.name = name}));
  }
  target->Commit(std::nullopt);
  target->Settle();
  for (const TableName& name : chosen) log::Info("the loader will copy {} again", name.ToString());
  return kExitDone;
}

}  // namespace

Verb ResyncVerb() {
  const auto patterns = std::make_shared<std::vector<std::string>>();
  return {"resync",
          "Has the loader copy tables again while the others stream; `binlogsync wait` tells when it is done",
          {{"tables", "Each as table or database.table; * stands for any characters", patterns.get(), "TABLE"}},
          [patterns](const Config& config, const std::stop_token&) { return Resync(config, *patterns); }};
}

}  // namespace binlogsync::cli
