#pragma once

#include "cli/jobs/job.h"

namespace binlogsync::jobs {

// Throws kConfig if one of these tasks, whose parameters are bound, would spoil the rows that it reads by writing to
// the source's own server.
void RequireSourcesSpared(const Job& job, const std::vector<const Task*>& tasks);

}  // namespace binlogsync::jobs
