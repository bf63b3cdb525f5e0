#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "common/config/config.h"

namespace binlogsync {

// The value of target.url or --target, with what stands beside it.
struct TargetUrl {
  std::string text;
  std::filesystem::path folder;  // Where a relative path starts. Empty for the working directory.
  // Given the URL's own password, returns the one to use, which may be that of password_file.
  std::function<std::string(const std::string&)> password = [](const std::string& own) { return own; };
};

// Picks the kind of target by the URL's scheme, and fills in how to reach it. Returns what tells this target from
// others, with no password and no setting in it.
std::string ReadTargetUrl(const TargetUrl& url, Config::Target& target);

// The same for a config that names no target.
std::string AssumeDefaultTarget(Config::Target& target);

// Throws kConfig, naming `feature`, unless the target is PostgreSQL or Greenplum.
void RequirePostgresTarget(const Config::Target& target, std::string_view feature);

// Throws kConfig if a setting needs another kind of target.
void CheckSettingsFitTarget(const Config& config);

}  // namespace binlogsync
