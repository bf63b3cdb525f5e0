#include "cli/jobs/job_file.h"

#include <algorithm>

#include "cli/jobs/bound_sql.h"
#include "cli/jobs/job_name.h"
#include "cli/jobs/table_sheet.h"
#include "common/config/load.h"
#include "common/config/mapping.h"
#include "common/config/table_settings.h"
#include "common/config/text_file.h"
#include "common/model/error.h"

namespace binlogsync::jobs {
namespace {

ErrorLimit ReadErrorLimit(const Setting& setting) {
  ErrorLimit limit;
  if (setting.Items().empty()) setting.Refuse("has no value", "give it one, or remove the line");
  for (const Setting& item : setting.Items()) {
    const std::string text = item.Text();
    if (HasForm(text, "[0-9]+")) {
      limit.rows = item.Number(0, INT64_MAX);
    } else if (HasForm(text, "(100|[0-9]{1,2}(\\.[0-9]{1,9})?) ?%|0\\.[0-9]{1,12}")) {
      limit.fraction = std::stod(text) / (text.ends_with('%') ? 100 : 1);
    } else if (!SameName(text, "none")) {
      item.RefuseValue("a number of rows, a share such as 2%, or none");
    }
  }
  return limit;
}

// The short form is the column alone.
Incremental ReadIncremental(const Setting& section) {
  if (!section.is_mapping()) return {section.Text()};
  Incremental incremental;
  const auto read_overlap = [&](const Setting& value) {
    if (HasForm(value.Text(), "[0-9]+")) {
      incremental.overlap_count = value.Number(0, INT64_MAX);
    } else {
      incremental.overlap_time = std::chrono::ceil<std::chrono::seconds>(value.Duration());
    }
  };
  section.Read({
      {"column", [&](const Setting& value) { incremental.column = value.Text(); }},
      {"start", [&](const Setting& value) { incremental.start = value.Text(); }},
      {"overlap", read_overlap},
  });
  if (incremental.column.empty()) section.Refuse("column is missing", "name a column such as updated_at");
  return incremental;
}

class JobReader {
 public:
  explicit JobReader(Job& job) : job_(job) {}

  void Read(const Setting& section) {
    std::optional<Setting> tables;
    std::optional<Setting> list;
    std::optional<Setting> control;
    std::string list_charset = "gbk";
    defaults_.error_limit.rows = job_.config.target.reject_limit;
    section.Read({
        {"tables", [&](const Setting& value) { tables = value; }},
        {"table_list", [&](const Setting& value) { list = value; }},
        {"table_list_encoding", [&](const Setting& value) { list_charset = ReadCharset(value); }},
        {"defaults", [&](const Setting& value) { value.Read(TaskReaders(defaults_, is_mode_default_)); }},
        {"workers", [&](const Setting& value) { job_.config.snapshot.workers = value.Number(1, 64); }},
        {"retries", [&](const Setting& value) { job_.retries = value.Number(0, 1000); }},
        {"retry_wait", [&](const Setting& value) { job_.retry_wait = value.Duration(); }},
        {"control_query", [&](const Setting& value) { control = value; }},
        {"control_in",
         [&](const Setting& value) {
           job_.controlled_by_source = value.Choice({"target", "source"}) == 1;
         }},
        {"session_sql", [&](const Setting& value) { job_.config.target.session_sql = Hooks(value); }},
        {"before", [&](const Setting& value) { job_.before = Hooks(value); }},
        {"after", [&](const Setting& value) { job_.after = Hooks(value); }},
    });
    if (control) job_.control_query = Sql(*control, job_.controlled_by_source ? TargetKind::kMysql : kind());
    if (tables) ReadTables(*tables);
    if (list) AddListed(ReadTableSheet(list->Path(), list_charset));
    if (!tables && !list) {
      DefaultDatabase(job_.config);  // All tables are those of some database.
      job_.for_each_table = defaults_;
    }
    if (tables && job_.tasks.empty()) tables->Refuse("names no table", "list some, or remove the key to copy all");
  }

 private:
  [[nodiscard]] TargetKind kind() const { return job_.config.target.kind; }

  // Parameters are bound when the job runs. This is where a wrong one still has a line to point at.
  [[nodiscard]] std::string Sql(const Setting& value, TargetKind server) const {
    std::string sql = value.Written();
    bool is_empty = false;
    try {
      is_empty = BindSql(sql, server, job_.parameters).empty();
    } catch (const Error& error) {
      value.Refuse(error.what(), error.remedy());
    }
    if (is_empty) value.Refuse("is empty", "give it a value, or remove the line");
    return sql;
  }

  [[nodiscard]] std::vector<std::string> SqlList(const Setting& list, TargetKind server) const {
    std::vector<std::string> texts;
    for (const Setting& item : list.Items()) texts.push_back(Sql(item, server));
    return texts;
  }

  [[nodiscard]] Statements Hooks(const Setting& list) const { return SqlList(list, kind()); }

  // Of the keys that `defaults` may have too.
  Setting::KeyReaders TaskReaders(Task& task, bool& is_mode_default) const {
    const auto read_mode = [&](const Setting& value) {
      task.mode = static_cast<Mode>(value.Choice({"insert", "upsert", "replace", "truncate"}));
      is_mode_default = false;
    };
    const auto read_incremental = [&, this](const Setting& value) {
      const bool is_off = !value.is_mapping() && value.Text() == "off";
      task.incremental = is_off ? std::nullopt : std::optional(ReadIncremental(value));
      if (is_mode_default) task.mode = is_off || kind() == TargetKind::kFiles ? Mode::kInsert : Mode::kUpsert;
    };
    const auto read_select = [&task, this](const Setting& value) { task.select = SqlList(value, TargetKind::kMysql); };
    return {
        {"select", read_select},
        {"where", [&task, this](const Setting& value) { task.where = Sql(value, TargetKind::kMysql); }},
        {"into_columns", [&](const Setting& value) { task.target_columns = value.List(); }},
        {"key", [&](const Setting& value) { task.key = value.List(); }},
        {"create", [&](const Setting& value) { task.creates_table = value.Flag(); }},
        {"mode", read_mode},
        {"incremental", read_incremental},
        {"split_by", [&](const Setting& value) { task.split_column = value.Text(); }},
        {"batch_rows", [&](const Setting& value) { task.batch_rows = value.Number(1, 1'000'000'000); }},
        {"error_limit", [&](const Setting& value) { task.error_limit = ReadErrorLimit(value); }},
        {"before", [&task, this](const Setting& value) { task.before = Hooks(value); }},
        {"after", [&task, this](const Setting& value) { task.after = Hooks(value); }},
        {"on_failure", [&task, this](const Setting& value) { task.on_failure = Hooks(value); }},
    };
  }

  [[nodiscard]] TableName Qualified(const std::string& name) const {
    const std::size_t dot = name.find('.');
    if (dot == std::string::npos) return {DefaultDatabase(job_.config), name};
    return {name.substr(0, dot), name.substr(dot + 1)};
  }

  [[nodiscard]] Task NewTask(const TableName& name) const {
    Task task = defaults_;
    task.name = TaskName(job_.config, name);
    task.sources = {{name}};
    return task;
  }

  void ReadTables(const Setting& tables) {
    if (!tables.is_mapping()) {
      for (const std::string& name : tables.List()) job_.tasks.push_back(NewTask(Qualified(name)));
      return;
    }
    for (const Setting& entry : tables.Entries()) job_.tasks.push_back(ReadTask(entry));
  }

  [[nodiscard]] Task ReadTask(const Setting& entry) const {
    const TableName name = Qualified(entry.key());
    Task task = NewTask(name);
    bool is_mode_default = is_mode_default_;
    std::vector<Source> sources;
    Setting::KeyReaders readers = TaskReaders(task, is_mode_default);
    readers.emplace_back("from", [&](const Setting& value) {
      for (const std::string& table : value.List()) sources.push_back({Qualified(table)});
    });
    readers.emplace_back("query", [&](const Setting& value) {
      for (const std::string& query : SqlList(value, TargetKind::kMysql)) sources.push_back({name, query});
    });
    entry.Read(readers);
    if (sources.empty()) return task;

    const bool has_query = std::ranges::any_of(sources, [](const Source& source) { return !source.query.empty(); });
    if (has_query && (task.select != defaults_.select || task.where != defaults_.where)) {
      entry.Refuse("select and where do not apply to a query", "make them part of the query");
    }
    const Layout place = MapTable(job_.config, {.name = name});
    task.target_schema = place.schema;
    task.target_name = place.name;
    task.sources = std::move(sources);
    return task;
  }

  // A table that has an entry of its own keeps that.
  void AddListed(const std::vector<ListedSource>& listed) {
    for (const auto& [name, query] : listed) {
      Task task = NewTask(name.database.empty() ? Qualified(name.table) : name);
      task.sources.front().query = query;
      if (std::ranges::count(job_.tasks, task.name, &Task::name) == 0) job_.tasks.push_back(std::move(task));
    }
  }

  Job& job_;
  Task defaults_;
  bool is_mode_default_ = true;
};

Parameters WithDefaults(Parameters parameters, const Setting& whole) {
  for (const Setting& section : whole.Entries()) {
    if (section.key() != "parameters") continue;
    for (const Setting& entry : section.Entries()) {
      if (!parameters.contains(entry.key())) parameters[entry.key()] = entry.Written().empty() ? "" : entry.Text();
    }
  }
  return parameters;
}

}  // namespace

Job ReadJobFile(const std::filesystem::path& file, const Parameters& given) {
  const std::string yaml = ReadSmallFile(file);
  for (const auto& [name, value] : given) {
    if (yaml.find("${" + name + "}") == std::string::npos) log::Warning("the job has no parameter {}", name);
  }
  Job job{.parameters = WithDefaults(given, Setting::Parse(yaml, file, given))};
  const Setting whole = Setting::Parse(yaml, file, *job.parameters);
  std::optional<Setting> section;
  job.config =
      ReadConfig(whole, file, ConfigUse::kCopyOnce,
                 {{"parameters", [](const Setting&) {}}, {"copy", [&](const Setting& value) { section = value; }}});
  if (std::ranges::count(whole.Entries(), "name", &Setting::key) == 0) job.config.name = JobName(file);
  // A pipeline's config would otherwise pass for a job that adds all its tables' rows once more.
  if (!section) whole.Refuse("there is no copy section, so this is not a job", "add a line `copy:` to copy all tables");
  JobReader(job).Read(*section);
  return job;
}

}  // namespace binlogsync::jobs
