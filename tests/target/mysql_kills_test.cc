// Kills the loader of a MySQL target: at random under transfers, and after each step of each kind of schema change.

#include <fmt/core.h>

#include "tests/support/bank.h"
#include "tests/target/mysql_fixture.h"

namespace binlogsync::test {
namespace {

class MySqlKills : public MySqlFixture {
 protected:
  // Rows are written to tables with no key before and after, so that a replay of either would show.
  void KillThrough(const std::string& script) {
    SCOPED_TRACE(script);
    Source(
        fmt::format("INSERT INTO a (x) VALUES (-1); INSERT INTO b (x) VALUES (-1); {}; INSERT INTO a (x) VALUES (-2);"
                    "INSERT INTO b (x) VALUES (-2); UPDATE beat SET n = n + 1",
                    script));
    KillUntil(fmt::format("SELECT n = {} FROM beat", ++beats_));
  }

  // Each run gets one step further than the one before, or else has had to undo more.
  void KillUntil(const std::string& condition, int first_pass = 1) {
    mysql::Connection reader(mysql_site().etl());
    reader.Query("USE " + mysql_site().database());
    bool is_through = false;
    for (int pass = first_pass; !is_through; ++pass) {
      pipeline->Start(Daemon::kLoader, fmt::format("BINLOGSYNC_FAILPOINT=loader.after_statement:{}", pass));
      bool has_ended = false;
      ASSERT_TRUE(Eventually([&] {
        has_ended = pipeline->HasEnded(Daemon::kLoader);
        is_through = !has_ended && reader.QueryValue(condition) == "1";
        return has_ended || is_through;
      })) << pipeline->Log();
      kills += has_ended ? 1 : 0;
    }
    try {
      pipeline->Kill(Daemon::kLoader);
    } catch (const std::exception&) {
      ++kills;  // It met its failpoint while it tidied up.
    }
    pipeline->Start(Daemon::kLoader);
    pipeline->Wait();
    EXPECT_TRUE(Eventually([&] { return site->DifferenceFrom(source(), database).empty(); }, std::chrono::seconds(20)))
        << site->DifferenceFrom(source(), database) << pipeline->Log();
    pipeline->Kill(Daemon::kLoader);
  }

  void Begin() {
    Source(
        "CREATE TABLE a (x INT, y VARCHAR(9), z INT); CREATE TABLE b (x INT, w DATE); CREATE TABLE beat (n INT);"
        "INSERT INTO a SELECT seq % 5, seq, -seq FROM seq_1_to_20; INSERT INTO b VALUES (7, NULL), (7, NULL);"
        "INSERT INTO beat VALUES (0)");
    ASSERT_EQ(Differs(), "");
    ForgetQueries(source());
    pipeline->Start(Daemon::kMiner);
  }

  int kills = 0;

 private:
  int beats_ = 0;
};

TEST_P(MySqlKills, WithinSchemaChanges) {
  Begin();
  for (const char* script :
       {"ALTER TABLE a CHANGE y z VARCHAR(20), CHANGE z y BIGINT, ADD t TEXT NOT NULL DEFAULT 'x' FIRST",
        "ALTER TABLE a DROP t, CHANGE y t BIGINT, ADD y INT DEFAULT 4", "RENAME TABLE a TO c, b TO a, c TO b",
        "TRUNCATE a", "CREATE TABLE ghost SELECT * FROM b; RENAME TABLE b TO old, ghost TO b; DROP TABLE old"}) {
    ASSERT_NO_FATAL_FAILURE(KillThrough(script));
  }
  EXPECT_EQ(FindTableRead(source(), database), "");
  EXPECT_GT(kills, 20);
}

TEST_P(MySqlKills, WithinSwapsOfTablesThatTheUserHasIndexed) {
  Begin();
  Target("CREATE INDEX mine ON a (x); CREATE INDEX mine ON b (x)");
  ASSERT_NO_FATAL_FAILURE(KillThrough("RENAME TABLE a TO c, b TO a, c TO b"));
  EXPECT_EQ(FindTableRead(source(), database), "");
  EXPECT_NO_THROW(Target("DROP INDEX mine ON a; DROP INDEX mine ON b"));
}

TEST_P(MySqlKills, WithinACopyThatReplacesATable) {
  Begin();
  // A copy that was begun is not begun again, so each step gets a copy of its own.
  for (int pass = 1, kills_before = -1; kills > kills_before; ++pass) {
    kills_before = kills;
    Command({"resync", "a"}, 0);
    Source(fmt::format("INSERT INTO a (x) VALUES ({})", 100 + pass));
    ASSERT_NO_FATAL_FAILURE(KillUntil(fmt::format("SELECT COUNT(*) FROM a WHERE x = {}", 100 + pass), pass));
  }
  EXPECT_GT(kills, 5);
}

TEST_P(MySqlKills, AtRandomUnderTransfers) {
  MySqlServer bank(Flavour::kMariaDb, BankOptions());
  MySqlServer target_server(mysql_site().server().flavour());
  MySqlSite own(target_server);
  const auto books_agree = [&, reader = std::make_shared<std::optional<mysql::Connection>>()] {
    try {
      if (!*reader) reader->emplace(own.etl());
      return (*reader)->QueryValue(BooksAgreeSql(own.database() + ".")) == "1";
    } catch (const Error&) {
      reader->reset();
      throw;
    }
  };
  RunCrashTest({.source = bank,
                .database = "bank",
                .settings = {bank.Url("bank"), own.Url(), settings.staging_url},
                .books_agree = books_agree,
                .difference = [&] { return own.DifferenceFrom(bank, "bank"); },
                .servers = {&target_server}});
}

std::vector<Form> FormsToKill() {
  if (std::getenv("BINLOGSYNC_ALL_PAIRS") == nullptr) return {OnMySql(Flavour::kMariaDb)};
  return {OnMySql(Flavour::kMariaDb), OnMySql(Flavour::kMySql84)};
}

INSTANTIATE_TEST_SUITE_P(On, MySqlKills, testing::ValuesIn(FormsToKill()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace binlogsync::test
