#pragma once

#include <filesystem>
#include <string>

namespace binlogsync::jobs {

// The name of a job that gives itself none: its file's, less the extension, brought to the form of a pipeline's name.
std::string JobName(const std::filesystem::path& file);

}  // namespace binlogsync::jobs
