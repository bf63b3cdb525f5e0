#include "common/config/system_files.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/config/setting.h"
#include "common/config/text_file.h"
#include "common/model/error.h"

namespace binlogsync {

bool IsSystemConfig(const std::filesystem::path& file) {
  std::error_code not_installed;
  return std::filesystem::equivalent(std::filesystem::absolute(file).parent_path(), kSystemConfigFolder, not_installed);
}

std::filesystem::path SystemStateDirectory(const std::filesystem::path& file) {
  return "/var/lib/binlogsync" / file.stem();
}

std::optional<std::filesystem::path> PrivateStagingOf(const std::filesystem::path& file) {
  std::optional<std::filesystem::path> directory;
  for (const Setting& entry : Setting::Parse(ReadSmallFile(file), file).Entries()) {
    if (entry.key() == "state_directory") directory = entry.Path();
    if (entry.key() == "staging" && std::ranges::count(entry.Entries(), "url", &Setting::key) > 0) return std::nullopt;
  }
  if (directory) return directory;
  if (IsSystemConfig(file)) return SystemStateDirectory(file);
  throw Error(ErrorCode::kConfig, fmt::format("{} is not in {}", file.string(), kSystemConfigFolder),
              "move it there, or set state_directory in it");
}

}  // namespace binlogsync
