#pragma once

#include <filesystem>

#include "cli/import/lookups.h"

namespace binlogsync::datax {

// By its name's extension, or by what it holds.
bool IsDataxJob(const std::filesystem::path& file);

// Writes nothing anywhere. Throws kConfig with the path of the first field that is wrong or not supported.
jobs::Job ReadDataxJob(const std::filesystem::path& file, const jobs::Parameters& parameters, const Lookups& lookups);

}  // namespace binlogsync::datax
