#include "tests/support/servers.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <ostream>
#include <random>

#include "common/postgres/installation.h"

namespace binlogsync::test {
namespace {

constexpr std::string_view kCreateAccount =
    "SET sql_log_bin = 0; CREATE USER cdc@'%' IDENTIFIED BY 'p@ss/word';"
    "GRANT SELECT, SHOW VIEW, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO cdc@'%'";

std::filesystem::path CacheDirectory() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return std::filesystem::path(cache) / "binlogsync";
  const char* home = std::getenv("HOME");
  return (home == nullptr ? std::filesystem::temp_directory_path() : home) / ".cache/binlogsync";
}

// Empty if it is not installed.
std::string MySqlProgram(Flavour flavour, std::string_view mysql_name, std::string_view mariadb_name) {
  if (flavour == Flavour::kMariaDb) return FindProgram(mariadb_name, {"/usr/sbin", "/usr/bin"}).value_or("");
  return FindProgram(mysql_name, {CacheDirectory() / "servers" / ToString(flavour) / "bin"}).value_or("");
}

std::string PostgresProgram(std::string_view name) {
  static const std::optional<std::filesystem::path> kFolder = postgres::FindServerPrograms();
  if (!kFolder) throw std::runtime_error("the PostgreSQL server is not installed");
  return *kFolder / name;
}

std::string WithoutFinalLineBreak(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

Options Concatenated(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

// Below the range that the kernel gives to outgoing connections, so that none takes the port of a server that is down.
std::uint16_t FreePort() {
  std::random_device random;
  for (;;) {
    const auto port = std::uniform_int_distribution<std::uint16_t>(10000, 32000)(random);
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int probe = socket(AF_INET, SOCK_STREAM, 0);
    if (probe < 0) throw std::runtime_error("cannot open a socket");
    const bool is_free = bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    close(probe);
    if (is_free) return port;
  }
}

std::string ToString(Flavour flavour) {
  constexpr std::array kNames{"mysql5.7", "mysql8.0", "mysql8.4", "mysql9", "mariadb"};
  return kNames.at(static_cast<std::size_t>(flavour));
}

std::string TestName(Flavour flavour) {
  std::string name = ToString(flavour);
  std::ranges::replace(name, '.', '_');
  return name;
}

void PrintTo(Flavour flavour, std::ostream* out) { *out << ToString(flavour); }

bool IsInstalled(Flavour flavour) { return !MySqlProgram(flavour, "mysqld", "mariadbd").empty(); }

Options GtidOptions(Flavour flavour) {
  if (flavour == Flavour::kMariaDb) return {};
  return {"--gtid-mode=ON", "--enforce-gtid-consistency=ON"};
}

Server::Server(int kill_signal, std::optional<Account> account)
    : port_(FreePort()), command_{.output = files_ / "log", .account = account, .signal_when_orphaned = kill_signal} {
  if (account && chown(files_.path().c_str(), account->user, account->group) != 0) {
    throw std::runtime_error("cannot hand over " + files_.path().string());
  }
}

Server::~Server() { Kill(); }

void Server::Kill() {
  if (!process_) return;
  process_->Signal(command_.signal_when_orphaned);
  process_->Wait();
  process_.reset();
}

void Server::Start() {
  process_.emplace(command_);
  if (!Eventually([this] { return !process_->Running() || Answers(); }) || !process_->Running()) {
    throw std::runtime_error(fmt::format("{} did not start: {}", command_.words.front(), Log()));
  }
}

void Server::Restart() {
  Kill();
  Start();
}

void Server::Populate(const std::string& name, const Command& initialize) {
  // An upgrade of the server changes the time of its programs.
  const auto installed = std::filesystem::last_write_time(initialize.words.front()).time_since_epoch().count();
  const std::filesystem::path cached =
      CacheDirectory() / "data" / fmt::format("{}-{:x}", name, static_cast<std::uint64_t>(installed));
  const auto copy = [](const std::string& from, const std::string& to) {
    OutputOf({.words = {"cp", "--archive", "--sparse=always", from, to}});
  };
  if (std::filesystem::exists(cached)) {
    copy(cached, data_directory());
    if (const auto& account = command_.account) {
      OutputOf({.words = {"chown", "-R", fmt::format("{}:{}", account->user, account->group), data_directory()}});
    }
    return;
  }

  OutputOf(initialize);
  const std::string draft = fmt::format("{}.{}", cached.string(), getpid());
  std::filesystem::create_directories(cached.parent_path());
  copy(data_directory(), draft);
  std::error_code another_was_first;
  std::filesystem::rename(draft, cached, another_was_first);
  std::filesystem::remove_all(draft);
}

void Server::Launch(std::vector<std::string> words) {
  command_.words = std::move(words);
  Start();
}

std::string Server::NewDatabaseName() { return fmt::format("db{}", ++databases_made_); }

MySqlServer::MySqlServer(Flavour flavour, const Options& options) : Server(SIGKILL, std::nullopt), flavour_(flavour) {
  if (!IsInstalled(flavour)) throw std::runtime_error(ToString(flavour) + " is not installed");
  Options common{"--no-defaults", "--datadir=" + data_directory().string(), "--tmpdir=" + files().path().string()};
  if (geteuid() == 0) common.emplace_back("--user=root");

  // MySQL fixes the letter case of names when it creates the data directory.
  std::string name = ToString(flavour);
  for (const std::string& option : options) {
    if (!option.starts_with("--lower")) continue;
    common.push_back(option);
    name += fmt::format("-case{}", option.back());
  }
  const Options initialize = flavour == Flavour::kMariaDb ? Options{"--auth-root-authentication-method=normal",
                                                                    "--skip-test-db", "--innodb-log-file-size=16M"}
                                                          : Options{"--initialize-insecure"};
  Populate(name, {.words = Concatenated({MySqlProgram(flavour, "mysqld", "mariadb-install-db")},
                                        Concatenated(common, initialize))});
  std::filesystem::remove(data_directory() / "auto.cnf");  // Each server makes up its own UUID.

  const Options serve{fmt::format("--port={}", port()),
                      fmt::format("--server-id={}", port()),
                      "--bind-address=127.0.0.1",
                      "--socket=" + root().socket,
                      "--loose-mysqlx=OFF",
                      "--log-bin=bin",
                      "--binlog-format=ROW",
                      "--character-set-server=utf8mb4",
                      "--max-allowed-packet=256M"};
  Launch(
      Concatenated(Concatenated({MySqlProgram(flavour, "mysqld", "mariadbd")}, common), Concatenated(serve, options)));
  Run(kCreateAccount);
}

mysql::Address MySqlServer::root() const {
  return {.host = "localhost", .port = port(), .socket = files() / "socket", .user = "root"};
}

mysql::Address MySqlServer::cdc() const {
  return {.host = "127.0.0.1", .port = port(), .user = "cdc", .password = "p@ss/word"};
}

std::string MySqlServer::Url(std::string_view database) const {
  return fmt::format("mysql://cdc:p%40ss%2Fword@127.0.0.1:{}/{}", port(), database);
}

std::string MySqlServer::CreateDatabase() {
  std::string name = NewDatabaseName();
  Run("CREATE DATABASE " + name);
  return name;
}

Command MySqlServer::Client(const std::string& database) const {
  Options words{MySqlProgram(flavour_, "mysql", "mariadb"),
                "--no-defaults",
                "--user=root",
                "--socket=" + root().socket,
                "--comments",
                "--batch",
                "--raw",
                "--skip-column-names",
                "--max-allowed-packet=256M",
                "--default-character-set=utf8mb4"};
  if (!database.empty()) words.push_back("--database=" + database);
  return {.words = words};
}

std::string MySqlServer::Run(std::string_view script, const std::string& database) {
  return WithoutFinalLineBreak(OutputOf(Client(database), script));
}

bool MySqlServer::Answers() {
  return std::filesystem::exists(root().socket) && RunCommand(Client(""), "DO 1").status == 0;
}

PostgresServer::PostgresServer(const std::vector<std::string>& settings)
    : Server(SIGQUIT, postgres::ServerAccount()), TargetServer(port()) {
  Populate("postgres", {.words = {PostgresProgram("initdb"), "-D", data_directory(), "--username=postgres",
                                  "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"},
                        .account = postgres::ServerAccount()});
  Options words{PostgresProgram("postgres"),
                "-D",
                data_directory(),
                fmt::format("--port={}", port()),
                "--listen_addresses=127.0.0.1",
                "--unix_socket_directories="};
  for (const std::string& setting : settings) words.push_back("--" + setting);
  Launch(words);
  Connect("postgres", "postgres").Execute("CREATE ROLE cdc LOGIN");
}

std::string PostgresServer::CreateDatabase() {
  std::string name = NewDatabaseName();
  Connect("postgres", "postgres").Execute(fmt::format("CREATE DATABASE {} OWNER cdc", name));
  return name;
}

std::string TargetServer::Url(std::string_view database, std::string_view user) const {
  return fmt::format("postgresql://{}@127.0.0.1:{}/{}", user, target_port_, database);
}

postgres::Connection TargetServer::Connect(std::string_view database, std::string_view user) const {
  return {Url(database, user), postgres::Role::kTarget};
}

std::string TargetServer::Run(std::string_view script, const std::string& database) {
  const std::string session = "?client_encoding=UTF8&options=--timezone%3DUTC%20--client_min_messages%3Derror";
  return WithoutFinalLineBreak(OutputOf({.words = {PostgresProgram("psql"), "--no-psqlrc", "--quiet", "--no-align",
                                                   "--tuples-only", "--set=ON_ERROR_STOP=1", Url(database) + session}},
                                        script));
}

bool PostgresServer::Answers() {
  try {
    Connect("postgres", "postgres").Execute("SELECT 1");
    return true;
  } catch (const Error&) {
    return false;
  }
}

MySqlServer& SharedMySql(Flavour flavour, const Options& options) {
  // Statics end in reverse order, and the servers' files must outlast the servers.
  static const ScratchDirectory kMadeFirst;
  static std::map<std::pair<Flavour, Options>, MySqlServer> servers;
  // A shared server is never killed, so it need not wait for the disk.
  Options hasty{"--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0"};
  hasty.insert(hasty.end(), options.begin(), options.end());
  return servers.try_emplace({flavour, options}, flavour, hasty).first->second;
}

PostgresServer& SharedPostgres() {
  static PostgresServer server;
  return server;
}

}  // namespace binlogsync::test
