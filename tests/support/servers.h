#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "common/mysql/address.h"
#include "common/postgres/connection.h"
#include "tests/support/scratch.h"

// Throwaway servers on loopback. Failures throw, which fails the test. A server ends with the thread that started it,
// crashes included, so start and restart servers from the test's own thread.
//
//   class Reading : public testing::TestWithParam<test::Flavour> {};
//   INSTANTIATE_FOR_EACH_FLAVOUR(Reading);
//
//   TEST_P(Reading, SeesRows) {
//     SKIP_UNLESS_INSTALLED(GetParam());
//     test::MySqlServer& source = test::SharedMySql(GetParam());
//     const std::string database = source.CreateDatabase();
//     source.Run("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)", database);
//     mysql::Connection connection(source.cdc());
//   }
namespace binlogsync::test {

enum class Flavour { kMySql57, kMySql80, kMySql84, kMySql9, kMariaDb };

inline constexpr std::array kFlavours{Flavour::kMySql57, Flavour::kMySql80, Flavour::kMySql84, Flavour::kMySql9,
                                      Flavour::kMariaDb};

// "mysql5.7", "mysql8.0", "mysql8.4", "mysql9" or "mariadb".
std::string ToString(Flavour flavour);

// As test names allow it: "mysql8_4".
std::string TestName(Flavour flavour);
void PrintTo(Flavour flavour, std::ostream* out);

// MariaDB is the system's. MySQL is looked for in ${XDG_CACHE_HOME:-~/.cache}/binlogsync/servers/<flavour>/bin.
bool IsInstalled(Flavour flavour);

#define SKIP_UNLESS_INSTALLED(flavour)           \
  if (!::binlogsync::test::IsInstalled(flavour)) \
  GTEST_SKIP() << ::binlogsync::test::ToString(flavour) << " is not installed"

#define INSTANTIATE_FOR_EACH_FLAVOUR(Suite)                                               \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::ValuesIn(::binlogsync::test::kFlavours), \
                           [](const auto& each) { return ::binlogsync::test::TestName(each.param); })

// Server options, as on mysqld's command line.
using Options = std::vector<std::string>;

// Turns GTIDs on; nothing for MariaDB, which always has them.
Options GtidOptions(Flavour flavour);

// A loopback port that nothing listens on.
std::uint16_t FreePort();

// What the two kinds of server share.
class Server {
 public:
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  virtual ~Server();

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] std::filesystem::path data_directory() const { return files_ / "data"; }
  [[nodiscard]] std::string Log() const { return ReadFile(command_.output); }

  // Ends it at once, so that the next start runs crash recovery.
  void Kill();
  // Starts it again on the same port, and returns once it answers.
  void Start();
  void Restart();

 protected:
  Server(int kill_signal, std::optional<Account> account);

  [[nodiscard]] const ScratchDirectory& files() const { return files_; }

  // Fills the data directory from the cache, or by running `initialize`, whose result is then cached.
  void Populate(const std::string& name, const Command& initialize);
  void Launch(std::vector<std::string> words);
  std::string NewDatabaseName();

 private:
  virtual bool Answers() = 0;

  ScratchDirectory files_;
  std::uint16_t port_;
  Command command_;
  std::optional<Process> process_;
  unsigned databases_made_ = 0;
};

// A source with its flavour's default binlog settings plus ROW format, in utf8mb4, with packets of up to 256 MB.
class MySqlServer final : public Server {
 public:
  explicit MySqlServer(Flavour flavour, const Options& options = {});

  [[nodiscard]] Flavour flavour() const { return flavour_; }

  // All privileges, over the Unix socket.
  [[nodiscard]] mysql::Address root() const;
  // Only SELECT, SHOW VIEW, LOCK TABLES, REPLICATION SLAVE and REPLICATION CLIENT, over TCP, with a password.
  [[nodiscard]] mysql::Address cdc() const;
  // For `cdc`, as a config file has it.
  [[nodiscard]] std::string Url(std::string_view database) const;

  // Returns the name of a new, empty database.
  std::string CreateDatabase();

  // Pipes a script to the command-line client as root, in one session. Returns the rows that it printed, with tabs
  // between fields, with no headings and no final line break.
  std::string Run(std::string_view script, const std::string& database = "");

 private:
  bool Answers() override;
  [[nodiscard]] Command Client(const std::string& database) const;

  Flavour flavour_;
};

// A server that speaks PostgreSQL's protocol, with a user `cdc` who owns the databases made here but is no superuser.
class TargetServer {
 public:
  virtual ~TargetServer() = default;

  // Returns the name of a new, empty database.
  virtual std::string CreateDatabase() = 0;

  // For libpq and for config files.
  [[nodiscard]] std::string Url(std::string_view database, std::string_view user = "cdc") const;
  [[nodiscard]] postgres::Connection Connect(std::string_view database, std::string_view user = "cdc") const;

  // Pipes a script to psql as `cdc`. Returns the rows that it printed, with `|` between fields, with no headings and
  // no final line break.
  std::string Run(std::string_view script, const std::string& database);

 protected:
  explicit TargetServer(std::uint16_t port) : target_port_(port) {}

 private:
  std::uint16_t target_port_;
};

// Has default durability. The superuser is "postgres".
class PostgresServer final : public Server, public TargetServer {
 public:
  // Each setting is "name=value".
  explicit PostgresServer(const std::vector<std::string>& settings = {});

  std::string CreateDatabase() override;

 private:
  bool Answers() override;
};

// Started on first use and kept until the program ends, one for each set of arguments. Leave them running.
MySqlServer& SharedMySql(Flavour flavour, const Options& options = {});
PostgresServer& SharedPostgres();

}  // namespace binlogsync::test
