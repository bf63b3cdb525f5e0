#pragma once

#include <filesystem>
#include <string>

#include "common/config/config.h"
#include "common/config/setting.h"

// Each gives a complete Config, the state directory included, and creates nothing on disk. What is wrong throws kConfig
// with its file, line and key, and never with a password.
namespace binlogsync {

// What a program needs of its config.
enum class ConfigUse {
  kReplicate,
  kCopyOnce,    // Source and target, but neither staging nor the loader's table list.
  kReadSource,  // No target.
};

// The name of a binlog file, for HasForm.
inline constexpr const char* kBinlogFileForm = "[^/:]+\\.[0-9]{1,18}";

// Where this user's programs keep their state.
std::filesystem::path StateHome();

// YAML, or rds_dbsync's my.cfg.
Config LoadConfig(const std::filesystem::path& file, ConfigUse use = ConfigUse::kReplicate);

// `file` is what errors call the text, and where relative paths start from.
Config ParseConfig(const std::string& yaml, const std::filesystem::path& file = "binlogsync.yaml",
                   ConfigUse use = ConfigUse::kReplicate);

// The same for a file that has further keys at its top, which go to `more_readers`.
Config ReadConfig(const Setting& whole, const std::filesystem::path& file, ConfigUse use,
                  const Setting::KeyReaders& more_readers);

// Defaults for all else. `target_url` is empty for kReadSource.
Config ConfigFromUrls(const std::string& source_url, const std::string& target_url);

}  // namespace binlogsync
