#pragma once

#include <filesystem>
#include <optional>

// Where the systemd units keep a pipeline. /etc/binlogsync/X.yaml is the config of the instance X, and binlogsync.yaml
// that of the plain units.
namespace binlogsync {

inline constexpr const char* kSystemConfigFolder = "/etc/binlogsync";

bool IsSystemConfig(const std::filesystem::path& file);

// The default for a config in that folder. It does not depend on who asks or on the URLs, so root finds the staging of
// the units, and the staging unit needs no restart when the config changes.
std::filesystem::path SystemStateDirectory(const std::filesystem::path& file);

// The state directory of a config in that folder; empty if it has a staging.url. Reads no other key, and so needs no
// password.
std::optional<std::filesystem::path> PrivateStagingOf(const std::filesystem::path& file);

}  // namespace binlogsync
