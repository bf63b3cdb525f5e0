#include "cli/jobs/job_name.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cctype>

#include "common/config/setting.h"
#include "common/model/bytes.h"

namespace binlogsync::jobs {

std::string JobName(const std::filesystem::path& file) {
  std::string name = file.stem().string();
  if (HasForm(name, "[a-z0-9][a-z0-9_-]{0,31}")) return name;
  const auto hash = static_cast<std::uint32_t>(XXH3_64bits(name.data(), name.size()));
  std::erase_if(name, [](unsigned char byte) { return std::isalnum(byte) == 0; });
  return fmt::format("{}-{:08x}", name.empty() ? "job" : name.substr(0, 23), hash);
}

std::string TaskName(const Config& config, const TableName& table) {
  const std::vector<std::string>& databases = config.source.selection.databases;
  return !databases.empty() && table.database == databases.front() ? table.table : table.ToString();
}

TableName TableOfTask(const Task& task) {
  const std::string& database = task.sources.front().table.database;
  return {database, task.name.starts_with(database + ".") ? task.name.substr(database.size() + 1) : task.name};
}

TableName OriginOfTask(const Task& task) {
  TableName name = TableOfTask(task);
  const auto reads_it = [&name](const Source& source) { return source.query.empty() && source.table == name; };
  if (std::ranges::none_of(task.sources, reads_it)) name.database = "job";
  return name;
}

std::string Digest(const std::vector<std::string>& parts) {
  std::string bytes;
  for (const std::string& part : parts) AppendSized(bytes, part);
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

std::string DescribeFor(const Job& job, const Error& error) {
  std::string remedy = error.remedy();
  const auto reword = [&remedy](std::string_view part, std::string_view better) {
    if (const std::size_t at = remedy.find(part); at != std::string::npos) remedy.replace(at, part.size(), better);
  };
  reword(", SHOW VIEW, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.*", " on the tables that are read");
  if (job.is_datax) {
    reword("user and password in source.url", "reader's username and password");
    reword("user and password in target.url", "writer's username and password");
    reword("source.url", "the reader's jdbcUrl");
    reword("target.url", "the writer's jdbcUrl");
  }
  return Error(error.code(), error.what(), remedy).Describe();
}

const std::string& DefaultDatabase(const Config& config) {
  if (!config.source.selection.databases.empty()) return config.source.selection.databases.front();
  throw Error(ErrorCode::kConfig, "no source database is chosen",
              "end the source URL with /DATABASE, or name each table as database.table");
}

}  // namespace binlogsync::jobs
