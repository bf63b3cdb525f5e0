#include "common/postgres/installation.h"

#include <fmt/core.h>
#include <unistd.h>

#include "common/model/error.h"

namespace binlogsync::postgres {
namespace {

constexpr int kOldestServerVersion = 12;
constexpr int kNewestServerVersion = 40;

}  // namespace

std::optional<std::filesystem::path> FindServerPrograms(std::string_view major_version) {
  std::vector<std::filesystem::path> folders;
  const auto add_version = [&folders](const auto& version) {
    folders.emplace_back(fmt::format("/usr/lib/postgresql/{}/bin", version));  // Debian and Ubuntu.
    folders.emplace_back(fmt::format("/usr/pgsql-{}/bin", version));           // The PostgreSQL project's RPMs.
  };
  if (!major_version.empty()) add_version(major_version);
  for (int version = kNewestServerVersion; version >= kOldestServerVersion; --version) add_version(version);
  for (const std::filesystem::path& folder : SearchPath()) folders.push_back(folder);

  const std::optional<std::filesystem::path> initdb = FindProgram("initdb", folders);
  if (!initdb) return std::nullopt;
  return std::filesystem::canonical(*initdb).parent_path();
}

std::optional<Account> ServerAccount() {
  if (geteuid() != 0) return std::nullopt;
  for (const char* name : {"binlogsync", "postgres"}) {
    if (const std::optional<Account> account = FindAccount(name); account && account->user != 0) return account;
  }
  throw Error(ErrorCode::kConfig, "PostgreSQL cannot run as root, and there is no user binlogsync or postgres",
              "run `useradd --system binlogsync`, or run as an ordinary user, or set staging.url");
}

}  // namespace binlogsync::postgres
