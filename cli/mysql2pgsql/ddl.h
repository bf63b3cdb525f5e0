#pragma once

#include <iosfwd>
#include <span>

#include "cli/mysql2pgsql/tasks.h"

namespace binlogsync::migration {

// For Greenplum.
struct DdlStyle {
  bool omits_partitions = false;
  bool by_first_column = false;
};

// A script that creates the tasks' tables. Returns false, having logged why, if a task is left out.
bool PrintDdl(const Config& config, std::span<const Task> tasks, const DdlStyle& style, std::ostream& out);

}  // namespace binlogsync::migration
