#pragma once

#include <filesystem>
#include <string>

#include "common/config/config.h"

// Each gives a complete Config, the state directory included, and creates nothing on disk. What is wrong throws kConfig
// with its file, line and key, and never with a password.
namespace binlogsync {

Config LoadConfig(const std::filesystem::path& file);

// `file` is what errors call the text, and where relative paths start from.
Config ParseConfig(const std::string& yaml, const std::filesystem::path& file = "binlogsync.yaml");

// Defaults for all else.
Config ConfigFromUrls(const std::string& source_url, const std::string& target_url);

}  // namespace binlogsync
