#include "common/program/service_account.h"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/config/system_files.h"
#include "common/model/error.h"

namespace binlogsync {
namespace {

constexpr const char* kServiceUser = "binlogsync";
constexpr const char* kCredentialStore = "/etc/credstore";

// The store that the units load from, or, for credentials that come from elsewhere, a running unit's copy.
std::filesystem::path CredentialsOf(const std::filesystem::path& file) {
  const std::string instance = file.stem();
  const bool is_plain = instance == "binlogsync";
  for (const char* daemon : {"binlog_loader", "binlog_miner"}) {
    std::filesystem::path loaded = fmt::format("/run/credentials/{}{}.service", daemon, is_plain ? "" : "@" + instance);
    std::error_code not_running;
    for (const auto& credential : std::filesystem::directory_iterator(loaded, not_running)) {
      if (!std::filesystem::exists(kCredentialStore / credential.path().filename())) return loaded;
    }
  }
  return kCredentialStore;
}

// Returns false if it is someone else's, in which case no unit has used it.
bool ClaimStateDirectory(const std::filesystem::path& folder, const passwd& user) {
  struct stat status {};
  if (stat(folder.c_str(), &status) == 0) return status.st_uid == user.pw_uid;
  const mode_t mask = umask(S_IWGRP | S_IWOTH);
  std::error_code reported_below;
  std::filesystem::create_directories(folder.parent_path(), reported_below);
  umask(mask);
  if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      lchown(folder.c_str(), user.pw_uid, user.pw_gid) != 0) {
    throw Error(ErrorCode::kConfig,
                fmt::format("cannot create {}: {}", folder.string(), std::generic_category().message(errno)),
                "set state_directory to another folder, or set staging.url");
  }
  return true;
}

void BecomeUser(const passwd& user) {
  setenv("HOME", user.pw_dir, /*replace=*/1);  // libpq looks for passwords and certificates there.
  if (initgroups(kServiceUser, user.pw_gid) != 0 || setgid(user.pw_gid) != 0 || setuid(user.pw_uid) != 0) {
    throw std::system_error(errno, std::generic_category(), fmt::format("cannot become the user {}", kServiceUser));
  }
  // PostgreSQL's programs fail in a folder that they may not enter.
  if (access(".", X_OK) != 0) std::filesystem::current_path("/");
}

bool IsRootBesideUnits(const std::filesystem::path& file) { return geteuid() == 0 && IsSystemConfig(file); }

}  // namespace

void ShareServiceCredentials(const std::filesystem::path& file) {
  if (IsRootBesideUnits(file)) setenv("CREDENTIALS_DIRECTORY", CredentialsOf(file).c_str(), /*replace=*/0);
}

void ActAsService(const std::filesystem::path& file, const Config& config) {
  const passwd* user = IsRootBesideUnits(file) ? getpwnam(kServiceUser) : nullptr;
  if (user != nullptr && (!config.staging.connection.empty() || ClaimStateDirectory(config.state_directory, *user))) {
    BecomeUser(*user);
  }
}

}  // namespace binlogsync
