#include "common/program/staging_server.h"

#include <fcntl.h>
#include <libpq-fe.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <thread>

#include "common/config/urls.h"
#include "common/model/error.h"
#include "common/postgres/installation.h"
#include "common/service/retry.h"

// The processes agree through three file locks, which the kernel releases however a holder ends:
//
//   users.lock    Shared by every process that uses the server.
//   server.lock   Held by the server and all its children, as their standard input. Whoever gets it starts the server.
//   closer.lock   Held likewise by a flock(1) that waits for users.lock to be free and then stops the server.
namespace binlogsync {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kWatchInterval{500};
constexpr std::chrono::seconds kStartPatience{20};
constexpr std::chrono::seconds kPingPatience{2};
constexpr std::chrono::seconds kTimeForRemoval{1};
constexpr std::size_t kLongestSocketFolder = 90;  // A socket's whole path has 107 bytes at most.

constexpr std::array kServerSettings{"--listen_addresses=", "--port=5432", "--unix_socket_directories=.",
                                     "--unix_socket_permissions=0700", "--shared_buffers=32MB", "--max_connections=30",
                                     "--jit=off", "--wal_level=minimal", "--max_wal_senders=0", "--max_wal_size=512MB",
                                     "--autovacuum_naptime=10s", "--log_checkpoints=off",
                                     // Statements and error details could hold rows.
                                     "--log_min_error_statement=panic", "--log_error_verbosity=terse"};

[[noreturn]] void ThrowFileError(const fs::path& path) {
  throw fs::filesystem_error("", path, std::error_code(errno, std::generic_category()));
}

class OpenFile {
 public:
  OpenFile(const fs::path& path, int flags) : descriptor_(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    if (descriptor_ < 0) ThrowFileError(path);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  [[nodiscard]] bool IsAt(const fs::path& path) const {
    struct stat held {};
    struct stat named {};
    return fstat(descriptor_, &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
  }

  // Keeps its number, and gives up its lock.
  void Reopen(const fs::path& path, int flags) const {
    if (dup3(OpenFile(path, flags).descriptor_, descriptor_, O_CLOEXEC) < 0) ThrowFileError(path);
  }

  // The lock lasts until every process that has inherited the file has closed it.
  [[nodiscard]] bool TryLock() const { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

  void LockShared() const {
    while (flock(descriptor_, LOCK_SH) != 0 && errno == EINTR) continue;
  }

 private:
  int descriptor_;
};

// Root keeps to the account of a server that is already there, which may be an ordinary user's.
std::optional<Account> AccountFor(const fs::path& server_folder) {
  struct stat status {};
  if (geteuid() == 0 && lstat(server_folder.c_str(), &status) == 0 && status.st_uid != 0) {
    return Account{status.st_uid, status.st_gid};
  }
  return postgres::ServerAccount();
}

fs::path ProgramsFor(const fs::path& data_folder) {
  std::string version;
  std::ifstream(data_folder / "PG_VERSION") >> version;
  const std::optional<fs::path> programs = postgres::FindServerPrograms(version);
  if (programs && FindProgram("flock") && FindProgram("setsid")) return *programs;
  throw Error(ErrorCode::kConfig, "a private staging needs PostgreSQL's server programs and util-linux",
              "install them (apt install postgresql util-linux), or set staging.url");
}

// Whatever the umask is, the server's account must be able to pass through.
void CreatePassableFolders(const fs::path& folder) {
  if (fs::exists(folder)) return;
  CreatePassableFolders(folder.parent_path());
  if (fs::create_directory(folder)) {
    fs::permissions(folder, fs::perms::owner_all | fs::perms::group_exec | fs::perms::others_exec);
  }
}

// libpq splits a host at commas.
bool IsUsableAsHost(const std::string& folder) {
  return folder.size() <= kLongestSocketFolder && folder.find(',') == std::string::npos;
}

std::string ConnectionThrough(const std::string& socket_folder) {
  return ConnectionString(
      {{"host", socket_folder}, {"hostaddr", ""}, {"port", "5432"}, {"user", "binlogsync"}, {"dbname", "postgres"}});
}

bool Answers(const std::string& connection) {
  return PQping(fmt::format("{} connect_timeout={}", connection, kPingPatience.count()).c_str()) == PQPING_OK;
}

// Zero if none is named.
pid_t ServerProcessIn(const fs::path& data_folder) {
  pid_t process = 0;
  std::ifstream(data_folder / "postmaster.pid") >> process;
  return process;
}

// The number may be another process's by now.
bool IsServerOf(pid_t process, const fs::path& data_folder) {
  std::string words;
  std::getline(std::ifstream(fmt::format("/proc/{}/cmdline", process)), words);
  return words.find(data_folder.native()) != std::string::npos &&
         words.find(kServerSettings.front()) != std::string::npos;
}

}  // namespace

class StagingServer::Private {
 public:
  explicit Private(const fs::path& state_directory)
      : folder_(fs::absolute(state_directory) / "staging"),
        data_(folder_ / "server/data"),
        account_(AccountFor(data_.parent_path())),
        programs_(ProgramsFor(data_)),
        folder_handle_(CreateFolders(), O_PATH),
        users_(folder_ / "users.lock", O_RDONLY) {
    connection_ = ConnectionThrough(IsUsableAsHost(data_)
                                        ? data_.native()
                                        : fmt::format("/proc/self/fd/{}/server/data", folder_handle_.descriptor()));

    users_.LockShared();
    try {
      EnsureAnswering({});
    } catch (const Error& error) {
      if (!IsTransient(error.code())) throw;  // The watcher meets a transient one again, and logs it.
    }
    watcher_ = std::jthread([this](const std::stop_token& stop) {
      KeepTrying("private staging", Persistence::kDaemon, stop, [&] { Watch(stop); });
    });
  }

  Private(const Private&) = delete;
  Private& operator=(const Private&) = delete;

  ~Private() {
    watcher_ = {};
    try {
      if (users_.TryLock()) {
        Run(StopCommand());
      } else {
        users_.LockShared();  // Waits for the closer, if that is who has the lock.
      }
    } catch (const std::exception& error) {
      log::Warning("private staging: left to stop by itself: {}", error.what());
    }
  }

  [[nodiscard]] const std::string& connection() const { return connection_; }

 private:
  // The server's account owns only `server`, so it cannot redirect the files that root opens beside it.
  [[nodiscard]] fs::path CreateFolders() const {
    const auto open_to_server = [this](const fs::path& path, fs::perms for_group) {
      if (!account_) return;
      if (lchown(path.c_str(), static_cast<uid_t>(-1), account_->group) != 0) ThrowFileError(path);
      fs::permissions(path, for_group, fs::perm_options::add);
    };
    CreatePassableFolders(folder_.parent_path());
    const fs::path server = data_.parent_path();
    for (const fs::path& folder : {folder_, server}) {
      if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) ThrowFileError(folder);
    }
    const OpenFile created(folder_ / "users.lock", O_RDONLY | O_CREAT | O_NOFOLLOW);
    open_to_server(folder_, fs::perms::group_exec);
    open_to_server(folder_ / "users.lock", fs::perms::group_read);
    if (account_ && lchown(server.c_str(), account_->user, account_->group) != 0) ThrowFileError(server);
    if (account_ && Process({.words = {"test", "-w", server}, .account = account_}).Wait() != 0) {
      throw Error(ErrorCode::kConfig,
                  fmt::format("PostgreSQL cannot run as root, and its own user cannot reach {}", folder_.string()),
                  "set state_directory to a folder that other users may pass through, such as one in /var/lib");
    }
    return folder_;
  }

  void Watch(const std::stop_token& stop) {
    try {
      RecoverFromRemoval(stop);
      if (!stop.stop_requested()) EnsureAnswering(stop);
      while (SleepFor(kWatchInterval, stop)) {
        RecoverFromRemoval(stop);
        if (stop.stop_requested() || !StartIfAbsent()) continue;
        log::Warning("private staging: PostgreSQL had stopped, and was started again");
        EnsureAnswering(stop);
      }
    } catch (const std::system_error& error) {
      throw Error(ErrorCode::kStagingUnavailable, error.what());
    } catch (const Error& error) {
      throw Error(ErrorCode::kStagingUnavailable, error.what(), error.remedy());  // kConfig would end the watch.
    }
  }

  // Someone may remove the folder, or a part of it, at any time.
  void RecoverFromRemoval(const std::stop_token& stop) {
    const pid_t named = ServerProcessIn(data_);
    const bool is_unnamed = named == 0 ? !fs::exists(data_ / "postmaster.pid") : named != server_;
    // Left alone it would keep its sessions, and their locks, for up to a minute.
    const bool is_orphan = is_unnamed && server_ > 0 && IsServerOf(server_, data_);
    if (is_orphan) kill(server_, SIGQUIT);
    if (is_unnamed) server_ = named;
    if (!is_orphan && users_.IsAt(folder_ / "users.lock") && fs::exists(data_.parent_path())) return;

    log::Warning("private staging: files in {} were removed; it is set up again", folder_.string());
    if (!SleepFor(kTimeForRemoval, stop)) return;
    folder_handle_.Reopen(CreateFolders(), O_PATH);
    if (users_.IsAt(folder_ / "users.lock")) return;
    users_.Reopen(folder_ / "users.lock", O_RDONLY);
    users_.LockShared();
  }

  void EnsureAnswering(const std::stop_token& stop) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point deadline = Clock::now() + kStartPatience;
    StartIfAbsent();
    for (Clock::time_point asked = Clock::now(); !Answers(connection_); asked = Clock::now()) {
      // One that is starting says so at once. libpq counts whole seconds, so it may give up one early.
      if (Clock::now() - asked >= kPingPatience - std::chrono::seconds(1)) ThrowFailed("PostgreSQL does not answer");
      if (!SleepFor(std::chrono::milliseconds(20), stop)) return;
      if (OpenFile(folder_ / "server.lock", O_RDONLY).TryLock()) ThrowFailed("PostgreSQL did not start");
      if (Clock::now() > deadline) ThrowFailed("PostgreSQL does not answer yet");
    }
    server_ = ServerProcessIn(data_);
  }

  // Returns whether it started the server.
  bool StartIfAbsent() const {  // NOLINT(modernize-use-nodiscard)
    if (const OpenFile lock(folder_ / "closer.lock", O_RDONLY | O_CREAT | O_NOFOLLOW); lock.TryLock()) {
      std::vector<std::string> words = StopCommand();
      words.insert(words.begin(), {"setsid", "--fork", "flock", folder_ / "users.lock"});
      Run(words, lock.descriptor());
    }
    const OpenFile lock(folder_ / "server.lock", O_RDONLY | O_CREAT | O_NOFOLLOW);
    if (!lock.TryLock()) return false;

    std::error_code no_log_yet;
    fs::rename(folder_ / "postgres.log", folder_ / "postgres.log.old", no_log_yet);
    if (!fs::exists(data_ / "PG_VERSION")) Initialize(lock);
    // The lock proves these stale, even if the process number in them is in use again.
    fs::remove(data_ / "postmaster.pid");
    fs::remove(data_ / ".s.PGSQL.5432.lock");
    // PostgreSQL would report to systemd in the name of this process's unit.
    std::vector<std::string> words{"setsid", "--fork", "env", "-u", "NOTIFY_SOCKET", programs_ / "postgres",
                                   "-D",     data_};
    words.insert(words.end(), kServerSettings.begin(), kServerSettings.end());
    Run(words, lock.descriptor());
    return true;
  }

  // Under another name first, so that a crash never leaves half a data folder.
  void Initialize(const OpenFile& lock) const {
    log::Info("creating a private staging PostgreSQL in {}", folder_.string());
    const fs::path draft = data_.parent_path() / "draft";
    Run({"rm", "-rf", draft, data_});
    const std::vector<std::string> words{
        programs_ / "initdb", "-D",        draft, "--username=binlogsync", "--auth-local=trust", "--auth-host=reject",
        "--encoding=UTF8",    "--locale=C"};
    if (Run(words, lock.descriptor()) != 0) ThrowFailed("initdb failed");
    fs::rename(draft, data_);
  }

  [[nodiscard]] std::vector<std::string> StopCommand() const {
    return {programs_ / "pg_ctl", "stop", "--silent", "--mode=fast", "--timeout=10", "-D", data_};
  }

  int Run(const std::vector<std::string>& words, int lock = -1) const {  // NOLINT(modernize-use-nodiscard)
    return Process({.words = words, .output = folder_ / "postgres.log", .account = account_, .input_descriptor = lock})
        .Wait();
  }

  [[noreturn]] void ThrowFailed(const std::string& cause) const {
    throw Error(ErrorCode::kStagingUnavailable, cause,
                fmt::format("read {0}/postgres.log; while the source still has its binlog it is safe to remove {0}",
                            folder_.string()));
  }

  fs::path folder_;
  fs::path data_;
  std::optional<Account> account_;
  fs::path programs_;
  OpenFile folder_handle_;
  OpenFile users_;
  std::string connection_;
  pid_t server_ = 0;  // As last seen.
  std::jthread watcher_;
};

StagingServer::StagingServer(const Config& config) : connection_(config.staging.connection) {
  if (!connection_.empty()) return;
  if (const char* unit = std::getenv("BINLOGSYNC_STAGING_UNIT")) {
    const fs::path data = config.state_directory / "staging/server/data";
    if (!IsUsableAsHost(data)) {
      throw Error(ErrorCode::kConfig, fmt::format("the socket of {} cannot be reached in {}", unit, data.string()),
                  "set state_directory to a shorter path with no comma");
    }
    connection_ = ConnectionThrough(data);
    return;
  }
  try {
    private_ = std::make_unique<Private>(config.state_directory);
  } catch (const fs::filesystem_error& error) {
    throw Error(ErrorCode::kConfig,
                fmt::format("private staging: cannot use {}: {}", error.path1().string(), error.code().message()),
                "set state_directory to a folder that this user may write, or set staging.url");
  }
  connection_ = private_->connection();
}

StagingServer::~StagingServer() = default;

void CheckPrivateStaging(const Config& config) {
  const fs::path data = config.state_directory / "staging/server/data";
  AccountFor(data.parent_path());
  ProgramsFor(data);
}

bool IsPrivateStagingDown(const Config& config) {
  std::error_code unreadable;
  return config.staging.connection.empty() &&
         !fs::exists(config.state_directory / "staging/server/data/.s.PGSQL.5432", unreadable) && !unreadable;
}

}  // namespace binlogsync
