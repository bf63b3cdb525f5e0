#include "tests/dropin/folder.h"

namespace binlogsync::test {
namespace {

class DropInDaemons : public OnEachTarget {};
INSTANTIATE_FOR_EACH_TARGET(DropInDaemons);

// The user makes a keyed table of the original's types, and starts both programs at the head of the binlog.
TEST_P(DropInDaemons, FollowTheIncrementalWalkThrough) {
  folder().Source("FLUSH BINARY LOGS");
  folder().StartHere("4");
  folder().Source(
      "CREATE TABLE rota (id INT AUTO_INCREMENT PRIMARY KEY, who VARCHAR(20), paid CHAR(1), day DATE);"
      "CREATE TABLE unlisted (id INT); INSERT INTO rota VALUES (1, 'Ada', 'Y', '2021-03-04'), (2, 'Bo', 'N', NULL)");
  folder().Target("CREATE TABLE public.rota (id int4 PRIMARY KEY, who text, paid text, day timestamp)");
  folder().Write("loader_table_list.txt", "rota\n");
  folder().StartDaemons();
  folder().Source("UPDATE rota SET paid = 'Y' WHERE id = 2; INSERT INTO rota VALUES (3, 'Cy', 'N', '0000-00-00')");
  folder().Succeed({"binlogsync", "wait", "--timeout", "60"});
  EXPECT_EQ(folder().Target("SELECT * FROM rota ORDER BY id"), "1|Ada|Y|2021-03-04 00:00:00\n2|Bo|Y|\n3|Cy|N|");

  folder().KillDaemons();
  folder().Source("DELETE FROM rota WHERE id = 1; ALTER TABLE rota ADD Hours INT DEFAULT 8");
  folder().StartDaemons();
  folder().Succeed({"binlogsync", "wait", "--timeout", "60"});
  EXPECT_EQ(folder().Target("SELECT id, hours FROM rota ORDER BY id"), "2|8\n3|8");
  EXPECT_EQ(folder().Target("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"), "rota");
  EXPECT_FALSE(Holds(folder().Log(), "copying")) << folder().Log();
}

TEST_P(DropInDaemons, CarryOnOverTheTablesOfMysql2pgsql) {
  folder().Source("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2)");
  folder().StartHere();
  folder().Source("INSERT INTO t VALUES (3, 3); UPDATE t SET id = 4 WHERE id = 1");
  folder().Write("loader_table_list.txt", "t\n");
  folder().Target(folder().Succeed({"mysql2pgsql", "-d"}));
  folder().Succeed({"mysql2pgsql"});
  folder().Source("DELETE FROM t WHERE id = 2");
  EXPECT_FALSE(Holds(folder().Succeed({"binlogsync", "run", "--until-caught-up"}), "copying"));
  EXPECT_EQ(folder().Target("SELECT * FROM t ORDER BY id"), "3|3\n4|1");
}

struct Origin {
  Flavour flavour;
  bool has_gtids;
};

void PrintTo(const Origin& origin, std::ostream* out) { *out << ToString(origin.flavour); }

class StartAt : public testing::TestWithParam<Origin> {
 protected:
  void SetUp() override {
    const auto [flavour, has_gtids] = GetParam();
    SKIP_UNLESS_INSTALLED(flavour);
    folder_.emplace(SharedMySql(flavour, has_gtids ? GtidOptions(flavour) : Options()), SharedPostgres());
  }

  Folder& folder() { return *folder_; }

 private:
  std::optional<Folder> folder_;
};

INSTANTIATE_TEST_SUITE_P(On, StartAt,
                         testing::Values(Origin{Flavour::kMariaDb, true}, Origin{Flavour::kMySql57, false},
                                         Origin{Flavour::kMySql84, true}),
                         [](const auto& each) { return TestName(each.param.flavour); });

TEST_P(StartAt, ReplaysOverAnEarlierCopyAndCopiesOnlyWhatItMust) {
  folder().Source(
      "CREATE TABLE Keyed (Id INT PRIMARY KEY, Note VARCHAR(9)); INSERT INTO Keyed VALUES (1, 'a'), (2, 'b');"
      "CREATE TABLE Quoted (id INT PRIMARY KEY); CREATE TABLE quiet (v INT); CREATE TABLE busy (v INT);"
      "CREATE TABLE missing (id INT PRIMARY KEY); INSERT INTO missing VALUES (5);"
      "CREATE TABLE altered (id INT PRIMARY KEY, a INT, b INT); CREATE TABLE swapped (id INT PRIMARY KEY);"
      "CREATE TABLE remade (id INT PRIMARY KEY); INSERT INTO remade VALUES (1)");
  folder().StartHere();
  folder().Source(
      "INSERT INTO Keyed VALUES (3, 'c'); UPDATE Keyed SET Id = 4 WHERE Id = 1; DELETE FROM Keyed WHERE Id = 2;"
      "INSERT INTO Keyed VALUES (1, 'again'); INSERT INTO Quoted VALUES (6); INSERT INTO busy VALUES (7), (7);"
      "INSERT INTO altered VALUES (1, 10, 20); ALTER TABLE altered MODIFY b INT AFTER id;"
      "CREATE TABLE fresh LIKE swapped; INSERT INTO fresh VALUES (8); RENAME TABLE swapped TO old, fresh TO swapped;"
      "DROP TABLE remade; CREATE TABLE remade (id INT PRIMARY KEY); INSERT INTO remade VALUES (2)");
  // The rows numbered 99 are not the source's, and show that no copy was made.
  folder().Target(
      "CREATE TABLE keyed (id int8, note text); INSERT INTO keyed VALUES (3, 'c'), (4, 'a'), (2, 'b'), (99, 'z');"
      "CREATE TABLE \"Quoted\" (id int4); CREATE TABLE quiet (v int4); INSERT INTO quiet VALUES (99);"
      "CREATE TABLE busy (v int4); INSERT INTO busy VALUES (7), (7); CREATE TABLE altered (id int4, a int4, b int4);"
      "CREATE TABLE swapped (id int4); CREATE TABLE remade (id int4); INSERT INTO remade VALUES (1);"
      "CREATE VIEW report AS SELECT id FROM remade");
  folder().Write("loader_table_list.txt", "Keyed\nQuoted\nquiet\nbusy\nmissing\naltered\nswapped\nremade\nMisspelt\n");
  EXPECT_TRUE(Holds(folder().Succeed({"binlogsync", "run", "--until-caught-up"}), "no selected table \"Misspelt\""));
  folder().Source("INSERT INTO quiet VALUES (1); FLUSH BINARY LOGS; INSERT INTO Quoted VALUES (7)");
  EXPECT_FALSE(Holds(folder().Succeed({"binlogsync", "run", "--until-caught-up", "-c", "my.cfg"}), "copying"));

  const std::vector<std::pair<std::string, std::string>> expected{{"keyed", "1|again\n3|c\n4|a\n99|z"},
                                                                  {"\"Quoted\"", "6\n7"},
                                                                  {"quiet", "1\n99"},
                                                                  {"busy", "7\n7"},
                                                                  {"missing", "5"},
                                                                  {"(SELECT id, a, b FROM altered) named", "1|10|20"},
                                                                  {"swapped", "8"},
                                                                  {"report", "2"}};
  for (const auto& [table, rows] : expected) {
    EXPECT_EQ(folder().Target(fmt::format("SELECT * FROM {} ORDER BY 1", table)), rows) << table;
  }
}

TEST_P(StartAt, RefusesAPositionThatTheSourceLacks) {
  folder().Source("FLUSH BINARY LOGS; CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
  folder().Write("loader_table_list.txt", "t\n");
  const auto refusal = [this] {
    const Outcome outcome = folder().Run({"binlog_loader"});
    EXPECT_EQ(outcome.status, 2) << outcome.output;
    return outcome.output;
  };
  folder().StartHere("7");
  EXPECT_TRUE(Holds(refusal(), "no transaction begins at that offset"));
  folder().StartHere("99999999");
  EXPECT_TRUE(Holds(refusal(), "the file has only"));
  folder().WriteConfig("binlogfile = other.000001");
  EXPECT_TRUE(Holds(refusal(), "the source has only the files from"));
}

}  // namespace
}  // namespace binlogsync::test
