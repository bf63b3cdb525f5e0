#pragma once

#include <filesystem>
#include <string>

#include "common/config/load.h"

// The config file of rds_dbsync. It has no meaning but that of the YAML that it is translated to.
namespace binlogsync {

// By its name, or by a [src.mysql] section.
bool IsMyCfg(const std::filesystem::path& file);

enum class Passwords { kIncluded, kFromEnvironment };

// Leaves out what `use` has no need of. Throws kConfig with the file and line, and never with a password.
std::string TranslateMyCfg(const std::filesystem::path& file, ConfigUse use, Passwords passwords);

}  // namespace binlogsync
