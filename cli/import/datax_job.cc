#include "cli/import/datax_job.h"

#include <algorithm>
#include <tuple>

#include "cli/import/jdbc_url.h"
#include "cli/import/table_names.h"
#include "cli/import/writers.h"
#include "cli/jobs/job_name.h"
#include "common/config/load.h"
#include "common/config/text_file.h"
#include "common/service/log.h"

namespace binlogsync::datax {
namespace {

// A limit on the whole job's speed, over that on one channel's, gives their number.
unsigned ReadChannels(const Field& speed, const Field& of_channel) {
  constexpr double kMostChannels = 64;
  speed.AllowOnly({"channel", "byte", "record", "batchSize"});
  std::optional<double> channels;
  for (const char* unit : {"byte", "record"}) {
    const double whole = speed[unit].Number().value_or(0);
    const double each = of_channel[unit].Number().value_or(0);
    if (whole > 0 || each > 0)
      log::Warning("the limit on {}s a second is not kept; fewer channels read more slowly", unit);
    if (whole > 0 && each > 0) channels = std::min(channels.value_or(kMostChannels), whole / each);
  }
  return static_cast<unsigned>(
      std::clamp(channels.value_or(speed["channel"].Number().value_or(1)), 1.0, kMostChannels));
}

jobs::ErrorLimit ReadErrorLimit(const Field& limit) {
  limit.AllowOnly({"record", "percentage"});
  if (limit["record"]) return {.rows = limit["record"].Count()};
  const std::optional<double> fraction = limit["percentage"].Number();
  if (fraction && (*fraction < 0 || *fraction > 1)) limit["percentage"].Refuse("expected a fraction from 0 to 1");
  return {.fraction = fraction};
}

std::string WithoutSemicolon(std::string_view sql) {
  for (const std::string_view mark : {";", "\uFF1B"}) sql.remove_suffix(sql.ends_with(mark) ? mark.size() : 0);
  return std::string(sql);
}

void AddSources(const Field& connection, const Field& reader, const Lookups& lookups, jobs::Task& task) {
  connection.AllowOnly({"jdbcUrl", "table", "querySql"});
  const bool has_queries = static_cast<bool>(connection["querySql"]);
  if (has_queries == static_cast<bool>(connection["table"]) ||
      (!task.sources.empty() && task.sources.front().query.empty() == has_queries)) {
    connection.Refuse("needs either table or querySql, and the same in each connection");
  }
  std::vector<SourceUrl> alternatives;
  for (const Field& url : connection["jdbcUrl"].Required().Items()) {
    std::ranges::move(ReadMysqlUrl(url, reader), std::back_inserter(alternatives));
  }
  const SourceUrl server = lookups.first_that_answers(alternatives);
  for (const std::string& query : connection["querySql"].Texts()) {
    const std::string database = server.database.empty() ? "information_schema" : server.database;
    task.sources.push_back({{database, "querySql"}, WithoutSemicolon(query), server.address});
  }
  if (has_queries) return;
  for (WrittenTable& table : ReadTableNames(connection["table"], TargetKind::kMysql)) {
    if (table.name.database.empty()) table.name.database = server.database;
    if (table.name.database.empty()) connection["jdbcUrl"].Refuse("names no database for the table " + table.written);
    task.sources.push_back({table.name, "", server.address});
  }
}

jobs::Task ReadReader(const Field& reader, unsigned channels, const Lookups& lookups) {
  reader.AllowOnly({"username", "password", "connection", "column", "where", "splitPk", "splitFactor", "fetchSize"});
  jobs::Task task;
  task.error_limit = {};
  task.reads_clock_times = true;
  for (const Field& connection : reader["connection"].Required().Items()) AddSources(connection, reader, lookups, task);
  // Rows keep their order unless a split is asked for.
  task.splits = false;
  if (!task.sources.front().query.empty()) return task;
  task.select = SplitAtCommas(reader["column"].Required().Texts());
  task.where = WithoutSemicolon(reader["where"].Word());
  task.split_column = reader["splitPk"].Word();
  task.splits = channels > 1 && !task.split_column.empty();
  return task;
}

void UseWriter(const Field& plugin, std::size_t kind, const Field& formats, const jobs::Task& all,
               const Lookups& lookups, jobs::Job& job) {
  const Field writer = plugin["parameter"];
  switch (kind) {
    case 0: return UseMysqlWriter(writer, all, lookups, job);
    case 1: return UsePostgresWriter(writer, /*is_greenplum=*/false, all, lookups, job);
    case 2: return UsePostgresWriter(writer, /*is_greenplum=*/true, all, lookups, job);
    case 3: return UseStreamWriter(writer, formats, all, job);
    default: return UseTextFileWriter(writer, formats, all, job);
  }
}

// One file often serves many tables at once through parameters, and each of those runs needs a lock of its own.
std::string NameOfRun(const std::filesystem::path& file, const jobs::Job& job) {
  std::vector<std::string> places;
  if (job.config.target.kind == TargetKind::kFiles)
    places = {job.config.source.address.Place(), job.config.source.selection.databases.front()};
  for (const jobs::Task& task : job.tasks) places.insert(places.end(), {task.target_schema, task.target_name});
  return jobs::JobName(file).substr(0, 23) + "-" + jobs::Digest(places).substr(0, 8);
}

}  // namespace

bool IsDataxJob(const std::filesystem::path& file) {
  return SameName(file.extension().string(), ".json") || ReadTextFile(file).find("\"reader\"") != std::string::npos;
}

jobs::Job ReadDataxJob(const std::filesystem::path& file, const jobs::Parameters& parameters, const Lookups& lookups) {
  const Field whole = Field::ReadFile(file, parameters);
  const std::vector<Field> contents = whole["job"].Required()["content"].Required().Items();
  // `core` and `entry` tune DataX's own engine.
  whole.AllowOnly({"job", "common", "core", "entry"});
  whole["common"].AllowOnly({"column"});
  whole["job"].AllowOnly({"setting", "content"});
  if (contents.size() > 1) contents[1].Refuse("DataX would pass over it", "remove it, or make it a job of its own");
  const Field reader = contents[0]["reader"];
  const Field writer = contents[0]["writer"];
  contents[0].AllowOnly({"reader", "writer"});
  for (const Field& plugin : {reader, writer}) plugin.AllowOnly({"name", "parameter"});
  std::ignore = reader["name"].Required().Choice({"mysqlreader"});
  const std::size_t writer_kind = writer["name"].Required().Choice(
      {"mysqlwriter", "postgresqlwriter", "gpdbwriter", "streamwriter", "txtfilewriter"});
  const Field setting = whole["job"]["setting"];
  setting.AllowOnly({"speed", "errorLimit", "dryRun"});
  if (setting["dryRun"].Flag(false)) setting["dryRun"].Refuse("is not supported", "remove it");

  jobs::Job job;
  job.is_datax = true;
  job.total_error_limit = ReadErrorLimit(setting["errorLimit"]);
  Config& config = job.config;
  config.snapshot.workers = ReadChannels(setting["speed"], whole["core"]["transport"]["channel"]["speed"]);
  config.target.zero_dates_as_null = true;
  const jobs::Task all = ReadReader(reader["parameter"], config.snapshot.workers, lookups);
  config.source.address = *all.sources.front().address;
  config.source.selection.databases = {all.sources.front().table.database};
  UseWriter(writer, writer_kind, whole["common"]["column"], all, lookups, job);
  config.name = NameOfRun(file, job);
  config.state_directory = StateHome() / "binlogsync/datax";
  return job;
}

}  // namespace binlogsync::datax
