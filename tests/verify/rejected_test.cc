#include "tests/verify/fixture.h"

namespace binlogsync::test {
namespace {

class Rejected : public VerifyFixture {
 protected:
  void Replicate(std::string_view script) {
    Source(script);
    pipeline->CatchUp();
  }

  // Of the rows that are set aside.
  std::string Aside(const std::string& expression) {
    return Target("SELECT string_agg(x, ' ' ORDER BY x) FROM (SELECT " + expression +
                  " FROM binlogsync.rejected_rows) r (x)");
  }

  void ExpectRetryMakesEqual() {
    EXPECT_HAS(Command({"rejected", "--retry"}, 0), "0 rows are set aside");
    Command({"verify"}, 0);
  }
};
INSTANTIATE_ON(Rejected, {Flavour::kMariaDb}, {Flavour::kMariaDb, {"heap"}}, {Flavour::kMariaDb, {"column"}});

TEST_P(Rejected, StopsTheStreamAtTheRowAndResumes) {
  MakeNumbers("t", 9);
  pipeline->CatchUp();
  Target("ALTER TABLE t ADD CONSTRAINT small CHECK (v < 100)");
  Source("UPDATE t SET v = 1");
  const std::string status = Source("SHOW MASTER STATUS");
  std::string position = status.substr(0, status.find('\t', status.find('\t') + 1));
  position[position.find('\t')] = ':';
  Source("UPDATE t SET v = 4242 WHERE id = 77; UPDATE t SET v = 2 WHERE id > 100");
  pipeline->Start();
  AwaitLog(".t: the target rejects the row with key (77) from " + position + ": new row");
  EXPECT_HAS(pipeline->Log(), "\"small\"");
  EXPECT_EQ(pipeline->Log().find(", 4242"), std::string::npos);
  EXPECT_EQ(pipeline->Log().find("superseded"), std::string::npos);
  Target("ALTER TABLE t DROP CONSTRAINT small");
  pipeline->Wait();
  Command({"verify"}, 0);
}

TEST_P(Rejected, StopsACopyAtTheRow) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, s TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'long'), (3, 'b')");
  Target("CREATE TABLE t (id int, s varchar(2))");
  EXPECT_HAS(Command({"snapshot"}, 1), "t: the target rejects the row with key (2) from the copy at");
  Target("ALTER TABLE t ALTER s TYPE text");
  pipeline->CatchUp();

  // A second copy meets the user's constraints only when it replaces the rows.
  Target("DELETE FROM t WHERE id = 3; ALTER TABLE t ADD CONSTRAINT few CHECK (id < 3)");
  Command({"resync", "t"}, 0);
  EXPECT_HAS(Command({"run", "--until-caught-up"}, 1), "t: the target rejects the row with key (3) from the copy at");
  Configure({"reject_limit: 1"});
  pipeline->CatchUp();
  EXPECT_EQ(Aside("key"), "(3)");
  EXPECT_HAS(Command({"verify"}, 1), "t: 1 row set aside; fix the target, then run binlogsync rejected --retry");
  Target("ALTER TABLE t DROP CONSTRAINT few");
  EXPECT_HAS(Command({"rejected", "--retry"}, 0), "1 row applied\n0 rows are set aside");
  Command({"verify"}, 0);
}

TEST_P(Rejected, AreSetAsideWholeAndKeptUpUntilTheLimit) {
  Source(
      "CREATE TABLE t (id INT PRIMARY KEY, v INT, s VARCHAR(9), n INT UNSIGNED);"
      "INSERT INTO t VALUES (1, 1, 'a', 1), (2, 200, 'b', 2), (3, 3, 'c', 3), (4, 4, 'd', 4000000000), (5, 5, 'e', 5)");
  Target("CREATE TABLE t (id int, v int CONSTRAINT small CHECK (v < 100), s text, n smallint)");
  Configure({"reject_limit: 4"});
  pipeline->CatchUp();
  const std::string list = Command({"rejected"}, 0);
  EXPECT_HAS(list, "t: key (2) from the copy at");
  EXPECT_HAS(list, "column n: the value is out of range");
  const std::string whole = "concat_ws(',', contents->>'id', contents->>'v', contents->>'s', contents->>'n')";
  EXPECT_EQ(Aside(whole), "2,200,b,2 4,4,d,4000000000");

  Replicate(
      "SET binlog_row_image = MINIMAL; UPDATE t SET v = 300 WHERE id = 3; UPDATE t SET id = 6 WHERE id = 4;"
      "UPDATE t SET s = NULL WHERE id = 2; UPDATE t SET n = 70000 WHERE id = 5");
  EXPECT_EQ(Aside(whole), "2,200,2 3,300,c,3 5,5,e,70000 6,4,d,4000000000");
  EXPECT_EQ(Target("TABLE t"), "1|1|a|1");

  Source("INSERT INTO t VALUES (7, 700, 'g', 7)");
  const std::string failure = Command({"run", "--until-caught-up"}, 1);
  EXPECT_HAS(failure, "key (7)");
  EXPECT_HAS(failure, "raise target.reject_limit");
  Replicate("DELETE FROM t WHERE id = 2; SET binlog_row_image = MINIMAL; UPDATE t SET n = 5 WHERE id = 5");
  EXPECT_EQ(Aside("key"), "(3) (6) (7)");
  EXPECT_HAS(Command({"rejected", "--retry"}, 1), "3 rows are set aside");

  Target("ALTER TABLE t DROP CONSTRAINT small; ALTER TABLE t ALTER n TYPE bigint");
  pipeline->Start();
  AwaitLog("resuming");
  ExpectRetryMakesEqual();
}

TEST_P(Rejected, FollowCascadesAndCopiesWithNoKey) {
  Source(
      "CREATE TABLE p (id VARCHAR(5) PRIMARY KEY); CREATE TABLE bag (v INT);"
      "CREATE TABLE c (id INT PRIMARY KEY, p VARCHAR(5), v INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE "
      "ON UPDATE CASCADE); INSERT INTO p VALUES ('a'), ('b'); INSERT INTO bag VALUES (70000), (1)");
  Configure({"reject_limit: 10"}, {"tables: {bag: {columns: {v: {type: smallint}}}}"});
  pipeline->CatchUp();
  Target("ALTER TABLE c ADD CONSTRAINT small CHECK (v < 100)");
  Replicate("INSERT INTO c VALUES (1, 'A', 100), (2, 'b', 200), (3, 'b', 3); INSERT INTO bag VALUES (70000), (70000)");
  Replicate("DELETE FROM p WHERE id = 'a'; UPDATE p SET id = 'z'; DELETE FROM bag WHERE v > 1 LIMIT 1");
  EXPECT_EQ(Aside("concat(contents->>'p', contents->>'v')"), "70000 70000 z200");
  Target("ALTER TABLE c DROP CONSTRAINT small; ALTER TABLE bag ALTER v TYPE int");
  ExpectRetryMakesEqual();
}

class RejectedOnce : public Rejected {};
INSTANTIATE_ON(RejectedOnce, {Flavour::kMariaDb});

TEST_P(RejectedOnce, FollowSchemaChanges) {
  for (const std::string name : {"altered", "renamed", "emptied", "dropped"}) {
    Source("CREATE TABLE " + name + " (id BIGINT PRIMARY KEY); INSERT INTO " + name + " VALUES (1), (70000)");
  }
  Configure({"reject_limit: 10", "types: {bigint: smallint}"});
  pipeline->CatchUp();
  Replicate(
      "ALTER TABLE altered ADD v INT DEFAULT 5; RENAME TABLE renamed TO other; TRUNCATE emptied; DROP TABLE dropped");
  EXPECT_EQ(Aside("concat(source_table, key, contents->>'v')"), "altered(70000)5 other(70000)");
}

TEST_P(RejectedOnce, AreNotThoseThatTradeUniqueValues) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4)");
  Configure({"reject_limit: 10"});
  pipeline->CatchUp();
  Target("ALTER TABLE t ADD UNIQUE (v); CREATE TABLE fan (id int REFERENCES t); INSERT INTO fan VALUES (4)");
  Replicate("UPDATE t SET v = 3 - v WHERE id < 3; UPDATE t SET v = 4 WHERE id = 3");
  EXPECT_EQ(Target("SELECT * FROM t ORDER BY id"), "1|2\n2|1\n4|4");
  EXPECT_EQ(Aside("key"), "(3)");

  // A deletion cannot be set aside.
  Source("DELETE FROM t WHERE id = 4");
  EXPECT_HAS(Command({"run", "--until-caught-up"}, 1), "t: the target rejects the row with key (4)");
}

}  // namespace
}  // namespace binlogsync::test
