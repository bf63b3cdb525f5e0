#include "cli/table_choice.h"
#include "cli/verbs.h"
#include "common/mysql/hosts.h"
#include "common/mysql/source.h"
#include "common/service/log.h"
#include "loader/state.h"

namespace binlogsync::cli {
namespace {

int Resync(const Config& config, const std::vector<std::string>& patterns) {
  const std::unique_ptr<Target> target = OpenTarget(config);
  const std::optional<std::string> stored = target->LoadCheckpoint();
  mysql::Connection source = mysql::ConnectPreferring(
      config.source.address, stored ? loader::ParseCheckpoint(*stored).stream.applied() : Position());
  Selection selection = config.source.selection;
  selection.ignore_case = mysql::IgnoresNameCase(source);
  const std::set<TableName> chosen = ChooseTables(*target, source, selection, patterns);
  RequestResync(*target, chosen);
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
