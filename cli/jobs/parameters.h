#pragma once

#include <string>
#include <vector>

#include "cli/jobs/job.h"

namespace binlogsync::jobs {

// Each of `defines` is "-Da=1 -Db='x y'", with quotes as a shell has them. Each of `settings` is "name=value", with the
// value as it stands. The last value of a name wins, and settings come last. Throws kConfig, which shows no value.
Parameters ParseParameters(const std::vector<std::string>& defines, const std::vector<std::string>& settings);

}  // namespace binlogsync::jobs
