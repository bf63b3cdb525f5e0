#include "cli/jobs/own_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/jobs/bound_sql.h"
#include "cli/jobs/destination.h"
#include "cli/jobs/sql_words.h"
#include "common/mysql/connection.h"
#include "common/mysql/source.h"
#include "target/source_server.h"

namespace binlogsync::jobs {
namespace {

// A source's server that is the target too.
class SharedServer {
 public:
  SharedServer(const Config& config, const mysql::Address& address)
      : config_(config), reader_(address), ignores_case_(mysql::IgnoresNameCase(reader_)) {}

  [[nodiscard]] bool IsSame(const TableName& one, const TableName& other) const {
    return one == other || (ignores_case_ && SameName(one.ToString(), other.ToString()));
  }

  // Adds what the views among them read. Returns a view whose definition is out of reach, if there is one.
  std::optional<TableName> ExpandViews(std::vector<TableName>& tables) {
    std::optional<TableName> hidden;
    std::set<TableName> seen;
    for (std::size_t place = 0; place < tables.size(); ++place) {
      const TableName name = tables[place];
      if (!seen.insert(name).second) continue;
      const std::string query = fmt::format(
          "SELECT view_definition FROM information_schema.views WHERE table_schema = {} AND table_name = {}",
          mysql::QuoteText(name.database), mysql::QuoteText(name.table));
      const std::vector<mysql::Row> view = reader_.Query(query);
      if (view.empty()) continue;
      std::string definition = view[0].at(0).value_or("");
      if (definition.empty() && config_.target.kind == TargetKind::kMysql) {
        definition = mysql::Connection(config_.target.address).QueryValue(query);
      }
      if (definition.empty()) hidden = name;
      std::ranges::move(TablesReadBy(definition, name.database), std::back_inserter(tables));
    }
    return hidden;
  }

 private:
  const Config& config_;
  mysql::Connection reader_;
  bool ignores_case_;
};

bool RemovesRows(const Job& job, const Task& task, const TableName& table) {
  const auto removes = [&](const std::string& sql) {
    return MayRemoveRows(BindSql(sql, job.config.target.kind, job.parameters), table);
  };
  return task.mode == Mode::kTruncate || std::ranges::any_of(task.before, removes) ||
         std::ranges::any_of(job.before, removes);
}

void RequireSpared(const Job& job, const Task& task, const Source& source, SharedServer& server) {
  const Destination destination(job, task);
  const TableName written{destination.place().schema, destination.place().name};
  const auto refuse = [&](const std::string& how, const std::string& remedy) {
    throw Error(
        ErrorCode::kConfig,
        fmt::format("{}: the target is the source's own server, where {} {}", task.name, written.ToString(), how),
        remedy);
  };
  const auto is_written = [&](const TableName& table) { return server.IsSame(table, written); };
  const bool is_query = !source.query.empty();
  if (!is_query && is_written(source.table))
    refuse("would be both read and written", "write to another table or database");

  const bool removes = RemovesRows(job, task, written);
  // One statement reads the rows as they were when it began. A later one would see those that the job has added.
  const bool reads_again = task.sources.size() > 1 || (task.splits && !task.split_column.empty());
  if (!removes && !reads_again) return;
  std::vector<TableName> read = TablesReadBy(source.query, source.table.database);
  if (!is_query) read = {source.table};
  if (!is_query && removes) {
    const std::string clauses = fmt::format("{}\n{}", fmt::join(task.select, "\n,"), task.where);
    std::ranges::move(TablesReadBy(clauses, source.table.database), std::back_inserter(read));
  }
  const std::optional<TableName> hidden = server.ExpandViews(read);
  if (std::ranges::any_of(read, is_written)) {
    refuse(removes ? "would be both read and written, and lose its rows"
                   : "would be both read and written, and rows might be read back",
           removes ? "write to another table" : "write to another table, or read one query with no split");
  }
  if (hidden && removes) {
    refuse(fmt::format("would lose its rows, and the view {} may read it", hidden->ToString()),
           fmt::format("GRANT SHOW VIEW ON {} to the source's user, so that this can be ruled out",
                       mysql::QuoteName(*hidden)));
  }
}

}  // namespace

void RequireSourcesSpared(const Job& job, const std::vector<const Task*>& tasks) {
  std::map<std::string, std::optional<SharedServer>> servers;  // Empty for those that are not the target.
  for (const Task* task : tasks) {
    for (const Source& source : task->sources) {
      const mysql::Address& address = source.address ? *source.address : job.config.source.address;
      const auto [server, is_new] = servers.try_emplace(address.user + "@" + address.Place());
      if (is_new) {
        Config config = job.config;
        config.source.address = address;
        if (IsSourceServer(config)) server->second.emplace(job.config, address);
      }
      if (server->second) RequireSpared(job, *task, source, *server->second);
    }
  }
}

}  // namespace binlogsync::jobs
