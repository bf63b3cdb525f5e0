#include "cli/jobs/job_name.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <cctype>

#include "common/config/setting.h"

namespace binlogsync::jobs {

std::string JobName(const std::filesystem::path& file) {
  std::string name = file.stem().string();
  if (HasForm(name, "[a-z0-9][a-z0-9_-]{0,31}")) return name;
  const auto hash = static_cast<std::uint32_t>(XXH3_64bits(name.data(), name.size()));
  std::erase_if(name, [](unsigned char byte) { return std::isalnum(byte) == 0; });
  return fmt::format("{}-{:08x}", name.empty() ? "job" : name.substr(0, 23), hash);
}

}  // namespace binlogsync::jobs
