#pragma once

#include <filesystem>

#include "cli/jobs/job.h"

namespace binlogsync::jobs {

// Reads a job in YAML. `given` go before the file's own parameters. Throws kConfig with the line and the key.
Job ReadJobFile(const std::filesystem::path& file, const Parameters& given);

}  // namespace binlogsync::jobs
