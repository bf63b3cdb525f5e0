#pragma once

#include <stop_token>

#include "cli/jobs/job.h"
#include "cli/jobs/report.h"

namespace binlogsync::jobs {

// Runs the job once. `restarts` forgets its unfinished runs and its watermarks. What goes wrong is logged, and is in
// the report.
Report RunJob(Job job, bool restarts, const std::stop_token& stop);

}  // namespace binlogsync::jobs
