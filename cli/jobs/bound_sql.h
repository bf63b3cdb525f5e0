#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/jobs/job.h"

namespace binlogsync::jobs {

// What @table stands for.
struct NamedTable {
  std::string sql_name;
  std::string plain_name;
};

// A user's SQL, less its closing semicolon, with each ${name} made data. Within quotes a value is escaped to suit them;
// within a name it may hold only letters, digits and _; alone in IN (...) it is a list of strings; where it is compared
// it is a string; elsewhere it becomes a number or a string. $${ gives ${. `server` is kMysql for the source. Throws
// kConfig, which shows no value.
std::string BindSql(std::string_view sql, TargetKind server, const std::optional<Parameters>& parameters,
                    const NamedTable* table = nullptr);

// Whether it calls one of MySQL's functions for the present.
bool ReadsClock(const std::string& sql);

// Whether BindSql would put a table into it.
bool MentionsTable(std::string_view sql, TargetKind server);

}  // namespace binlogsync::jobs
