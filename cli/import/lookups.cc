#include "cli/import/lookups.h"

#include "common/mysql/connection.h"
#include "common/postgres/connection.h"
#include "common/service/log.h"

namespace binlogsync::datax {
namespace {

// The last one is not tried.
SourceUrl FirstThatAnswers(const std::vector<SourceUrl>& alternatives) {
  for (std::size_t place = 0; place + 1 < alternatives.size(); ++place) {
    try {
      const mysql::Connection trial(alternatives[place].address);
      return alternatives[place];
    } catch (const Error& error) {
      log::Warning("{}; trying {}", error.what(), alternatives[place + 1].address.Place());
    }
  }
  return alternatives.back();
}

void FindSchemas(jobs::Job& job) {
  std::optional<postgres::Connection> target;
  for (jobs::Task& task : job.tasks) {
    if (!task.target_schema.empty()) continue;
    if (!target) {
      target.emplace(job.config.target.connection, postgres::Role::kTarget);
      for (const std::string& statement : job.config.target.session_sql) target->Execute(statement);
    }
    const postgres::Result found = target->Run(
        "SELECT coalesce((SELECT n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
        "WHERE c.relname = $1 AND pg_table_is_visible(c.oid)), current_schema(), 'public')",
        {task.target_name});
    task.target_schema = found.Text(0, 0);
  }
}

}  // namespace

Lookups AskingTheServers() { return {FirstThatAnswers, FindSchemas}; }

}  // namespace binlogsync::datax
