#pragma once

#include <filesystem>

#include "cli/jobs/job.h"

namespace binlogsync::datax {

// By its name's extension, or by what it holds.
bool IsDataxJob(const std::filesystem::path& file);

// Writes nothing anywhere, but may connect to choose among servers or to find a table's schema. Throws kConfig with the
// path of the first field that is wrong or not supported.
jobs::Job ReadDataxJob(const std::filesystem::path& file, const jobs::Parameters& parameters);

}  // namespace binlogsync::datax
