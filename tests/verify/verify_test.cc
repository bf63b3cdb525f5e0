#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <random>

#include "common/mysql/connection.h"
#include "tests/verify/fixture.h"

namespace binlogsync::test {
namespace {

class Verify : public VerifyFixture {};
INSTANTIATE_ON(Verify, {Flavour::kMySql84}, {Flavour::kMySql84, {"heap"}}, {Flavour::kMySql84, {"column"}});

TEST_P(Verify, NamesKeysAndColumnsThenRepairs) {
  Source(R"(
    CREATE TABLE t (name VARCHAR(9), n INT, a INT, b DOUBLE, c TEXT, PRIMARY KEY (name, n));
    INSERT INTO t VALUES ('a', 1, 1, 0.1, 'x'), ('B', 1, 2, 0.1, 'x'), ('_', 1, 3, 0.1, NULL), ('é', 1, 4, 0.1, 'x');
    CREATE TABLE bag (a INT, b INT); INSERT INTO bag VALUES (1, 1), (1, 1), (1, 1), (2, NULL);
    CREATE TABLE doubled (a INT); INSERT INTO doubled VALUES (1);
    CREATE TABLE gone (a INT PRIMARY KEY); CREATE TABLE fine (a INT PRIMARY KEY))");
  pipeline->CatchUp();
  EXPECT_HAS(Command({"verify"}, 0), "5 tables equal");

  Target(
      "DELETE FROM t WHERE a = 1; UPDATE t SET a = 9, b = 0.10000000000000002 WHERE a = 2;"
      "UPDATE t SET c = '' WHERE a = 3; INSERT INTO t VALUES ('z', 2); UPDATE bag SET b = 0 WHERE a = 2;"
      "INSERT INTO doubled VALUES (1), (1); DROP TABLE gone");
  Source("SET sql_log_bin = 0; CREATE TABLE unlogged (a INT)");
  const std::string report = Command({"verify"}, 1);
  for (const char* line :
       {"t: key (a, 1) missing in the target\n", "t: key (B, 1) differs in a, b\n", "t: key (_, 1) differs in c\n",
        "t: key (z, 2) extra in the target\n", "t: differs: 1 missing, 1 extra, 2 changed of 4 rows\n",
        "bag: differs: 1 missing, 1 extra of 4 rows; they differ in b\n", "doubled: differs: 0 missing, 2 extra",
        "gone: differs", "unlogged: differs", "1 table equal, 5 different"}) {
    EXPECT_HAS(report, line);
  }
  EXPECT_EQ(Command({"verify", "fi*"}, 0), "fine: equal: 0 rows\n1 table equal, 0 different, 0 not known\n");
  EXPECT_HAS(Command({"verify", "nothing"}, 2), "no selected table matches");

  pipeline->Start();
  EXPECT_HAS(Command({"verify", "--repair"}, 0), "6 tables equal");
  EXPECT_EQ(Target("SELECT sum(a), count(c) FROM t"), "10|3");
}

TEST_P(Verify, GoesByWhatTheTargetMakesOfEachValue) {
  Source(R"(
    SET sql_mode = '';
    CREATE TABLE kinds (id BIGINT UNSIGNED PRIMARY KEY, j JSON, d DECIMAL(9,3), f FLOAT, b BIT(3), at DATETIME(6),
      z TIMESTAMP NULL, day DATE, span TIME(2), e ENUM('x','y'), raw BINARY(3), s TEXT CHARSET latin1, g POINT, secret INT);
    INSERT INTO kinds VALUES (18446744073709551615, '{"bb": 1e30, "a": [1.50, "\\u0000"]}', 0, 0.1, 5,
      '2020-01-02 03:04:05.678901', '2020-01-02', '2020-02-00', '-800:00:00.5', 'y', 'a', 'é\0', POINT(1, 2), 1);
    INSERT INTO kinds (id) VALUES (1);
    CREATE TABLE mine (id INT PRIMARY KEY, ip VARCHAR(20), d DECIMAL(9,3), at DATETIME(6), c VARCHAR(5), n INT, ok INT);
    INSERT INTO mine VALUES (1, '10.0.0.1', 1.255, '2020-01-02 03:04:05.6', 'a', 100, 7))");
  Target(
      "CREATE TABLE mine (note text, OK boolean, n numeric, c char(5), at timestamp(0), d numeric(9,1), ip inet, id "
      "bigint)");
  Configure({}, {"tables: {kinds: {exclude_columns: [secret], columns: {f: {type: 'numeric(5,3)'}}}}"});
  pipeline->CatchUp();
  Source("INSERT INTO kinds SELECT 2, j, d, f, b, at, z, NULL, span, e, raw, s, g, 2 FROM kinds WHERE id > 1");
  pipeline->CatchUp();
  Target("UPDATE mine SET note = 'mine'");
  EXPECT_HAS(Command({"verify"}, 0), "2 tables equal");

  Target("UPDATE kinds SET j = '{}' WHERE id = 2; UPDATE mine SET d = 1.2, n = 1");
  Source("SET sql_log_bin = 0; UPDATE mine SET ip = 'none'");
  const std::string report = Command({"verify"}, 1);
  EXPECT_HAS(report, "kinds: key (2) differs in j\n");
  EXPECT_HAS(report, "mine: key (1) differs in ip, d, n\n");
}

class VerifyOnce : public VerifyFixture {};
INSTANTIATE_ON(VerifyOnce, {Flavour::kMariaDb});

TEST_P(VerifyOnce, NamesOnlySoManyOfCountlessDifferences) {
  MakeNumbers("t", 18);
  pipeline->CatchUp();
  Target("UPDATE t SET v = 1");
  const std::string report = Command({"verify", "--limit", "3"}, 1);
  EXPECT_EQ(std::ranges::count(report, '\n'), 5) << report;
  EXPECT_HAS(report, "t: differs: at least");
  EXPECT_HAS(Command({"verify", "--limit", "0"}, 1), "t: differs: 0 missing, 0 extra, 262144 changed");
}

TEST_P(VerifyOnce, SaysWhenItCannotTell) {
  Source("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE calm LIKE t");
  EXPECT_HAS(Command({"verify"}, 1), "nothing in the target yet");
  Command({"snapshot", "--ddl-only"}, 0);
  EXPECT_HAS(Command({"verify"}, 1), "t: cannot tell: it is being copied");
  pipeline->CatchUp();
  Source("INSERT INTO t VALUES (1)");
  const std::string report = Command({"verify", "--timeout", "0.1"}, 1);
  EXPECT_HAS(report, "t: cannot tell: the target is behind and no loader is running");
  EXPECT_HAS(report, "calm: equal");
}

class VerifyLive : public VerifyFixture {};
INSTANTIATE_ON(VerifyLive, {Flavour::kMariaDb}, {Flavour::kMySql84}, {Flavour::kMySql57, {}, true},
               {Flavour::kMariaDb, {"row"}});

TEST_P(VerifyLive, FindsOnlyRealDifferencesAmongHotRows) {
  MakeNumbers("hot", 4);
  Source(
      "CREATE TABLE bag (n INT); INSERT INTO bag VALUES (-1);"
      "CREATE TABLE journal (n INT)");
  pipeline->Start();
  pipeline->Wait();
  std::list<std::jthread> writers;
  for (unsigned seed = 1; seed <= 2; ++seed) {
    writers.emplace_back([this, seed](const std::stop_token& stop) {
      mysql::Connection connection(source->root());
      connection.Query("USE " + database);
      for (std::mt19937 random(seed); !stop.stop_requested();) {
        connection.Query("UPDATE hot SET v = v + 1");
        connection.Query(fmt::format("INSERT INTO bag VALUES ({})", random() % 4));
        connection.Query(fmt::format("INSERT INTO journal VALUES ({})", seed));
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
  }
  for (int run = 0; run < 2; ++run) EXPECT_HAS(Command({"verify"}, 0), "3 tables equal");
  Target("DELETE FROM bag WHERE n = -1; INSERT INTO hot VALUES (99, 0)");
  const std::string report = Command({"verify", "--repair"}, 0);
  EXPECT_HAS(report, "bag: differs: 1 missing, 0 extra of");
  EXPECT_HAS(report, "hot: key (99) extra in the target\nhot: differs: 0 missing, 1 extra, 0 changed");
  EXPECT_HAS(report, "3 tables equal");

  // Stopping within a segment has lost and doubled nothing.
  writers.clear();
  pipeline->Wait();
  EXPECT_EQ(Target("SELECT count(*) FROM journal"), Source("SELECT count(*) FROM journal"));
}

}  // namespace
}  // namespace binlogsync::test
