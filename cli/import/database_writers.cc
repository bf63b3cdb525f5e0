#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "cli/import/jdbc_url.h"
#include "cli/import/table_names.h"
#include "cli/import/writers.h"
#include "common/config/setting.h"
#include "common/postgres/connection.h"
#include "target/mysql/own_zone.h"
#include "target/mysql/plain_sql.h"

namespace binlogsync::datax {
namespace {

std::vector<std::string_view> DatabaseWriterKeys(std::initializer_list<std::string_view> more) {
  std::vector<std::string_view> keys{"username", "password", "column",    "connection",    "preSql",
                                     "postSql",  "session",  "batchSize", "batchByteSize", "emptyAsNull"};
  keys.insert(keys.end(), more);
  return keys;
}

jobs::Statements StatementsFor(const Field& list, const WrittenTable& table) {
  jobs::Statements statements = list.Texts();
  for (std::string& statement : statements) boost::replace_all(statement, "@table", table.written);
  return statements;
}

// One table takes all the sources, and several take one each. Returns the field of the URL.
Field AddTasks(const Field& writer, jobs::Task task, jobs::Job& job) {
  Config::Target& target = job.config.target;
  const std::vector<Field> connections = writer["connection"].Required().Items();
  // Lists of one are common, though DataX wants a string.
  const auto url_of = [](const Field& connection) {
    const std::vector<Field> urls = connection["jdbcUrl"].Required().Items();
    if (urls.size() > 1) connection["jdbcUrl"].Refuse("a writer takes one URL");
    return urls[0];
  };
  std::vector<WrittenTable> tables;
  for (const Field& connection : connections) {
    connection.AllowOnly({"jdbcUrl", "table"});
    if (url_of(connection).Word() != url_of(connections[0]).Word()) {
      connection.Refuse("writing to several databases is not supported", "make a job for each");
    }
    std::ranges::move(ReadTableNames(connection["table"], target.kind), std::back_inserter(tables));
  }
  const std::vector<jobs::Source> sources = task.sources;
  if (tables.size() != 1 && tables.size() != sources.size()) {
    writer["connection"].Refuse(
        fmt::format("{} tables are written, and {} tables or queries are read", tables.size(), sources.size()),
        "write one table, or as many as are read");
  }
  task.target_columns = ReadColumnNames(writer["column"], target.kind);
  task.creates_table = false;
  task.empty_as_null = writer["emptyAsNull"].Flag(true);
  for (const WrittenTable& table : tables) {
    if (tables.size() > 1) task.sources = {sources[job.tasks.size()]};
    task.name = table.name.database.empty() ? table.name.table : table.name.ToString();
    task.target_schema = table.name.database;
    task.target_name = table.name.table;
    task.before = StatementsFor(writer["preSql"], table);
    task.after = StatementsFor(writer["postSql"], table);
    job.tasks.push_back(task);
  }
  // Times are handed on as clocks show them, so the target must read them in its own zone.
  target.session_sql.emplace_back(target.kind == TargetKind::kMysql ? mysql::kUseOwnZone : "RESET timezone");
  std::ranges::move(writer["session"].Texts(), std::back_inserter(target.session_sql));
  return url_of(connections[0]);
}

jobs::Mode ReadWriteMode(const Field& mode) {
  // Columns may follow it, which MySQL has no use for.
  if (HasForm(mode.Word(), "update.*")) return jobs::Mode::kUpsert;
  return mode.Choice({"insert", "replace", "update"}) == 0 ? jobs::Mode::kInsert : jobs::Mode::kReplace;
}

}  // namespace

void UseMysqlWriter(const Field& writer, const jobs::Task& all, const Lookups& lookups, jobs::Job& job) {
  writer.AllowOnly(DatabaseWriterKeys({"writeMode"}));
  Config::Target& target = job.config.target;
  target.kind = TargetKind::kMysql;
  jobs::Task task = all;
  task.mode = ReadWriteMode(writer["writeMode"]);
  task.inserts_if_keyless = true;
  target.session_sql.emplace_back(mysql::kWriteAsPlainSql);
  const Field url = AddTasks(writer, task, job);
  const SourceUrl server = lookups.first_that_answers(ReadMysqlUrl(url, writer));
  target.address = server.address;
  target.database = server.database;
  for (jobs::Task& each : job.tasks) {
    if (each.target_schema.empty()) each.target_schema = server.database;
    if (each.target_schema.empty()) url.Refuse("names no database for the table " + each.target_name);
  }
}

void UsePostgresWriter(const Field& writer, bool is_greenplum, const jobs::Task& all, const Lookups& lookups,
                       jobs::Job& job) {
  if (writer["writeMode"]) writer["writeMode"].Refuse("this writer only inserts", "remove it");
  writer.AllowOnly(is_greenplum ? DatabaseWriterKeys({"segment_reject_limit", "copy_queue_size", "num_copy_processor",
                                                      "num_copy_writer"})
                                : DatabaseWriterKeys({}));
  Config::Target& target = job.config.target;
  target.kind = TargetKind::kPostgres;
  jobs::Task task = all;
  if (is_greenplum) {
    // Greenplum gives up on reaching the limit.
    const std::uint64_t limit = writer["segment_reject_limit"].Count().value_or(0);
    if (limit == 1) writer["segment_reject_limit"].Refuse("expected 0, or at least 2");
    task.error_limit.rows = limit == 0 ? 0 : limit - 1;
  }
  const PostgresUrl url = ReadPostgresUrl(AddTasks(writer, task, job), writer);
  target.connection = ConnectionString(url.parameters);
  if (!url.search_path.empty()) {
    target.session_sql.insert(target.session_sql.begin(),
                              "SELECT set_config('search_path', " + postgres::QuoteText(url.search_path) + ", false)");
  }
  lookups.find_schemas(job);
}

}  // namespace binlogsync::datax
