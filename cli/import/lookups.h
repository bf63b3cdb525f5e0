#pragma once

#include <functional>
#include <vector>

#include "cli/jobs/job.h"
#include "common/config/urls.h"

namespace binlogsync::datax {

// What a job file leaves to its servers. The rest of the reading makes no connection.
struct Lookups {
  std::function<SourceUrl(const std::vector<SourceUrl>& alternatives)> first_that_answers;
  // Gives each task with no schema the one in which PostgreSQL's search path finds its table.
  std::function<void(jobs::Job&)> find_schemas;
};

Lookups AskingTheServers();

}  // namespace binlogsync::datax
