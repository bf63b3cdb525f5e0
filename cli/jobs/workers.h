#pragma once

#include <functional>
#include <list>
#include <stop_token>

#include "cli/jobs/table_copy.h"

namespace binlogsync::jobs {

// Takes each copy to its end, with the job's workers and retries. Meanwhile it calls `keep_watch` about once a second,
// and stops if that returns false.
void RunCopies(const Job& job, std::list<TableCopy>& copies, const std::stop_token& stop,
               const std::function<bool()>& keep_watch);

}  // namespace binlogsync::jobs
