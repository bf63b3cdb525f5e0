#include <iostream>

#include "cli/mysql2pgsql/ddl.h"
#include "cli/mysql2pgsql/migration.h"
#include "common/config/target_url.h"
#include "common/model/error.h"
#include "common/program/program.h"

namespace binlogsync::migration {
namespace {

struct Flags {
  std::string list;
  std::uint64_t threads = 5;
  std::string schema;
  std::uint64_t buffer_size = 0;
  bool ddl_only = false;
  DdlStyle style;
  std::vector<std::string> stray_words;
};

int Run(Config config, const Flags& flags, const std::stop_token& stop) {
  RequirePostgresTarget(config.target, "mysql2pgsql");
  if (flags.threads == 0) throw Error(ErrorCode::kConfig, "-j must be at least 1");
  if (!flags.stray_words.empty()) log::Warning("words that belong to no flag are ignored");
  if (!flags.schema.empty()) config.target.schema = flags.schema;
  const std::vector<Task> tasks = PlanTasks(config, flags.list);
  if (!flags.ddl_only) return Migrate(config, tasks, flags.threads, stop) ? kExitDone : kExitFailed;
  return PrintDdl(config, tasks, flags.style, std::cout) && std::cout.flush() ? kExitDone : kExitFailed;
}

Verb Tool(Flags& flags) {
  return {
      "mysql2pgsql",
      "Adds the rows of MySQL tables or queries to tables that exist in PostgreSQL or Greenplum",
      {{"-l", "The table list, with `table` or `table : select ...` on each line (default: all)", &flags.list, "FILE"},
       {"-j", "How many tables are copied at once (default: 5)", &flags.threads, "N"},
       {"-s", "The target schema", &flags.schema, "SCHEMA"},
       {"-b", "Has no effect: rows are always sent in large pieces", &flags.buffer_size, "KB"},
       {"-d", "Only print a CREATE TABLE for each", &flags.ddl_only},
       {"-n", "With -d: leave out the remark on partitions", &flags.style.omits_partitions},
       {"-f", "With -d: distribute by the first column in place of the key", &flags.style.by_first_column},
       {"ignored", "Other words are ignored", &flags.stray_words, "WORD", /*is_optional=*/true}},
      [&flags](const Config& config, const std::stop_token& stop) { return Run(config, flags, stop); },
      ConfigUse::kCopyOnce};
}

}  // namespace
}  // namespace binlogsync::migration

int main(int argc, char** argv) {
  binlogsync::migration::Flags flags;
  return binlogsync::RunTool(binlogsync::migration::Tool(flags), argc, argv);
}
