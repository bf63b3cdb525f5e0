// Copies beside the stream: the first one, new ones, and those that the config or the binlog calls for.

#include <atomic>
#include <random>

#include "common/mysql/connection.h"
#include "tests/pipeline/fixture.h"

namespace binlogsync::test {
namespace {

using Copies = PipelineFixture;

constexpr const char* kCountReceipts = "SELECT count(*) FROM binlogsync.target_records WHERE kind LIKE 'ranges of %'";

// Holds up the copy of a table at its row `id`, by a trigger that waits for a lock that this holds.
class CopyGate {
 public:
  CopyGate(const PostgresServer& postgres, const std::string& target, const std::string& table, int id)
      : connection_(postgres.Connect(target)) {
    connection_.Execute(
        "CREATE FUNCTION public.gate() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END'; SELECT pg_advisory_lock(1);"
        "CREATE TRIGGER gate BEFORE INSERT ON " +
        table + " FOR EACH ROW WHEN (NEW.id = " + std::to_string(id) + ") EXECUTE FUNCTION public.gate()");
  }

  static constexpr const char* kIsReached =
      "SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()";

  void Open() { connection_.Execute("SELECT pg_advisory_unlock(1)"); }

 private:
  postgres::Connection connection_;
};

class HeldCopy : public PipelineFixture {
 protected:
  // `big` is stuck in its last range, with the others done, and `small` streams.
  void SetUp() override {
    MakeNumbers("big", 17);
    Source("CREATE TABLE small (id INT PRIMARY KEY)");
    ASSERT_EQ(pipeline.Run({"snapshot", "--ddl-only"}).status, 0);
    gate.emplace(postgres, target, database + ".big", (1 << 17) - 1);
    pipeline.Start();
    Await(CopyGate::kIsReached, "t");
    Await(std::string(kCountReceipts) + " HAVING count(*) < 3", "");
  }

  void Finish() {
    gate->Open();
    pipeline.Wait();
    EXPECT_EQ(Differs(), "") << pipeline.Log();
  }

  std::optional<CopyGate> gate;
};

TEST_F(HeldCopy, LetsOthersStreamAndResumesByRangeAfterAKill) {
  Source(
      "INSERT INTO small VALUES (1); UPDATE big SET v = -1 WHERE id % 1000 = 0; UPDATE big SET id = -5 WHERE id = "
      "131000");
  Await("TABLE " + database + ".small", "1");
  EXPECT_EQ(pipeline.Run({"wait", "--timeout", "0.1"}).status, 1);
  const std::string first_row = "SELECT xmin FROM " + database + ".big WHERE id = 1";
  const std::string written_by = Target(first_row);
  pipeline.Kill(Daemon::kLoader);
  Source("DELETE FROM big WHERE id IN (7, 131001); INSERT INTO big VALUES (200000, 1)");
  pipeline.Start(Daemon::kLoader);
  Finish();
  EXPECT_EQ(Target(first_row), written_by);
}

TEST_F(HeldCopy, StartsAgainAfterDdl) {
  Source(
      "ALTER TABLE big ADD added INT DEFAULT 4; UPDATE big SET added = 5 WHERE id = 3; INSERT INTO small VALUES (1)");
  Await("TABLE " + database + ".small", "1");
  Finish();
}

TEST_F(HeldCopy, FollowsARename) {
  Source("RENAME TABLE big TO large; DELETE FROM large WHERE id < 5; INSERT INTO small VALUES (1)");
  Await("TABLE " + database + ".small", "1");
  Finish();
}

TEST_F(HeldCopy, IsMadeExactIfARowThatWasLoggedInPartMoves) {
  pipeline.Kill(Daemon::kLoader);
  Source("SET binlog_row_image = MINIMAL; UPDATE big SET id = -1 WHERE id = 131000");
  pipeline.Start(Daemon::kLoader);
  Finish();
}

TEST_F(Copies, ResyncRepairsOneTableAndReadsNoOther) {
  Source(
      "CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE other (id INT); INSERT INTO t VALUES (1); INSERT INTO other "
      "VALUES (1)");
  pipeline.Start();
  pipeline.Wait();
  const std::string other_row = Target("SELECT xmin FROM other");
  Target("UPDATE t SET id = 9");
  EXPECT_EQ(pipeline.Run({"resync", "no_such_table"}).status, 2);
  EXPECT_EQ(pipeline.Run({"resync", "t"}).status, 0);
  pipeline.Wait();
  EXPECT_EQ(Differs(), "");
  EXPECT_EQ(Target("SELECT xmin FROM other"), other_row);
  EXPECT_EQ(Target("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'copy%'"), "0");
}

TEST_F(Copies, FollowTheConfig) {
  Source(
      "CREATE TABLE a (id INT PRIMARY KEY, secret INT); CREATE TABLE b LIKE a; INSERT INTO a VALUES (1, 1); INSERT "
      "INTO b VALUES (1, 1)");
  settings.source = {"include: [a]"};
  Reconfigure();
  pipeline.CatchUp();
  settings.source = {"include: [b]"};
  settings.top_level = {"tables: {b: {target_name: renamed, exclude_columns: [secret]}}"};
  Reconfigure();
  Source("INSERT INTO a VALUES (2, 2); INSERT INTO b VALUES (2, 2)");
  pipeline.CatchUp();
  EXPECT_EQ(Target("TABLE a; SELECT * FROM renamed ORDER BY 1"), "1|1\n1\n2");

  settings.source = settings.top_level = {};
  Reconfigure();
  pipeline.CatchUp();
  Target("DROP TABLE renamed");
  EXPECT_EQ(Differs(), "");
}

TEST_F(Copies, FollowRenamesIntoAndOutOfTheSelectionAndDatabases) {
  const std::string other = source.CreateDatabase();
  settings.source = {"databases: ['" + database + "_*']"};
  Reconfigure();
  Source("CREATE TABLE leaves (id INT); CREATE TABLE " + other + ".comes (id INT); INSERT INTO " + other +
         ".comes VALUES (1)");
  pipeline.CatchUp();
  const std::string added = database + "_added";
  Source("RENAME TABLE leaves TO " + other + ".leaves, " + other + ".comes TO comes; CREATE DATABASE " + added +
         " CHARSET gbk; CREATE TABLE " + added + ".t (v TEXT); INSERT INTO " + added + ".t VALUES ('数据')");
  pipeline.CatchUp();
  EXPECT_EQ(Differs(), "");
  EXPECT_EQ(Difference(source, added, postgres, target), "");
  Source("DROP DATABASE " + added);
  pipeline.CatchUp();
  EXPECT_EQ(Target("SELECT count(*) FROM pg_tables WHERE schemaname = '" + added + "'"), "0");
}

TEST_F(Copies, HealAChangeThatWasKeptOutOfTheBinlog) {
  Source("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
  pipeline.CatchUp();
  Source(
      "SET sql_log_bin = 0; ALTER TABLE t ADD v INT DEFAULT 3; CREATE TABLE u (id INT); SET sql_log_bin = 1;"
      "INSERT INTO t VALUES (2, 2); INSERT INTO u VALUES (1)");
  pipeline.CatchUp();
  EXPECT_EQ(Differs(), "");
}

TEST_F(Copies, KeepOnlyTheKeysOfUnselectedAncestors) {
  Source(
      "CREATE TABLE users (id INT PRIMARY KEY, password TEXT);"
      "CREATE TABLE carts (id INT PRIMARY KEY, user INT, FOREIGN KEY (user) REFERENCES users (id) ON DELETE CASCADE);"
      "CREATE TABLE items (id INT PRIMARY KEY, cart INT, FOREIGN KEY (cart) REFERENCES carts (id) ON DELETE CASCADE);"
      "INSERT INTO users VALUES (1, 'x'), (2, 'y'); INSERT INTO carts VALUES (1, 1), (2, 2); INSERT INTO items VALUES "
      "(1, 1), (2, 2)");
  settings.source = {"include: [items]"};
  Reconfigure();
  pipeline.CatchUp();
  ForgetQueries(source);
  Source(
      "ALTER TABLE users ADD name TEXT FIRST; RENAME TABLE users TO people; INSERT INTO carts VALUES (3, 1);"
      "INSERT INTO items VALUES (3, 3); DELETE FROM people WHERE id = 1");
  pipeline.CatchUp();
  EXPECT_EQ(Target("TABLE items"), "2|2");
  EXPECT_EQ(FindTableRead(source, database), "");
  EXPECT_EQ(Target("SELECT count(*) FROM information_schema.columns WHERE table_name LIKE 'ancestor%'"), "3");

  Source("ALTER TABLE items DROP FOREIGN KEY items_ibfk_1");
  pipeline.CatchUp();
  EXPECT_EQ(Target("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'ancestor%'"), "0");
}

TEST_F(Copies, GiveAParentThatIsSelectedAgainItsOldTable) {
  Source(
      "CREATE TABLE up (id INT PRIMARY KEY); INSERT INTO up VALUES (1);"
      "CREATE TABLE down (id INT, FOREIGN KEY (id) REFERENCES up (id) ON DELETE CASCADE)");
  for (const char* exclude : {"exclude: []", "exclude: [up]", "exclude: []"}) {
    settings.source = {exclude};
    Reconfigure();
    Source("INSERT INTO up SELECT MAX(id) + 1 FROM up");
    pipeline.CatchUp();
  }
  EXPECT_EQ(Differs(), "");
}

TEST_F(Copies, DoNotStartOnAMisspeltDatabaseOrAMergeTable) {
  Source("CREATE TABLE part (v INT) ENGINE MyISAM; CREATE TABLE whole (v INT) ENGINE MERGE UNION (part)");
  EXPECT_CONTAINS(Failure(), "MERGE table");
  settings.source_url = source.Url("misspelt");
  Reconfigure();
  EXPECT_CONTAINS(Failure(), "no database \"misspelt\"");
}

TEST_F(Copies, CascadesScanNoChildTableAndOutgrowNoMemory) {
  MakeNumbers("parents", 10);
  MakeNumbers("children", 16);
  Source(
      "UPDATE children SET v = IF(id < 50000, 0, id % 1024); ALTER TABLE children ADD FOREIGN KEY (v) REFERENCES "
      "parents (id) ON DELETE CASCADE");
  pipeline.CatchUp();
  const std::string scanned = "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'children'";
  const std::string others_gone =
      "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'binlogsync' AND datname = current_database()";
  Await(others_gone, "0");
  const std::string before = Target(scanned);
  std::string deletes;
  for (int id = 300; id >= 0; --id) deletes += "DELETE FROM parents WHERE id = " + std::to_string(id) + ";";
  Source(deletes);
  pipeline.CatchUp();
  Await(others_gone, "0");
  EXPECT_EQ(Target(scanned), before);
  EXPECT_EQ(Differs(), "");
}

TEST_F(Copies, AreNotNeededWhenStagingIsLost) {
  Source("CREATE TABLE t (v INT); INSERT INTO t VALUES (1)");
  pipeline.CatchUp();
  ForgetQueries(source);
  Source("INSERT INTO t VALUES (1)");
  settings.staging_url = postgres.Url(postgres.CreateDatabase());
  Reconfigure();
  pipeline.CatchUp();
  EXPECT_EQ(Differs(), "");
  EXPECT_EQ(FindTableRead(source, database), "");
}

TEST_F(Copies, OfAnotherTargetDoNotShareStagingUnderOneName) {
  Source("CREATE TABLE t (v INT)");
  pipeline.Start();
  pipeline.Wait();
  Pipeline other({settings.source_url, postgres.Url(postgres.CreateDatabase()), settings.staging_url});
  EXPECT_CONTAINS(other.Run({"run", "--until-caught-up"}).output, "its own `name`");
}

TEST_F(Copies, OfAllTablesRecoverFromAPurgedBinlog) {
  MySqlServer purged(Flavour::kMariaDb);
  const std::string name = purged.CreateDatabase();
  settings.source_url = purged.Url(name);
  Reconfigure();
  purged.Run("CREATE TABLE t (v INT)", name);
  pipeline.CatchUp();
  purged.Run("INSERT INTO t VALUES (1); FLUSH LOGS", name);
  purged.Restart();
  const std::string status = purged.Run("SHOW MASTER STATUS");
  purged.Run("PURGE BINARY LOGS TO '" + status.substr(0, status.find('\t')) + "'");
  EXPECT_CONTAINS(Failure(), "resync");
  EXPECT_EQ(pipeline.Run({"resync", "*"}).status, 0);
  pipeline.CatchUp();
  EXPECT_EQ(Difference(purged, name, postgres, target), "");
}

struct SourceKind {
  Flavour flavour;
  Options options;
};

void PrintTo(const SourceKind& server, std::ostream* out) { *out << ToString(server.flavour); }

class UnderWrites : public testing::TestWithParam<SourceKind> {};

// Every way of tying a copy to a position, under writes and kills: keyed, keyless, linked and not transactional.
TEST_P(UnderWrites, CopiesHandOverWithNoGapAndNoDouble) {
  SKIP_UNLESS_INSTALLED(GetParam().flavour);
  MySqlServer& source = SharedMySql(GetParam().flavour, GetParam().options);
  PostgresServer& postgres = SharedPostgres();
  const std::string database = source.CreateDatabase();
  const std::string target = postgres.CreateDatabase();
  source.Run(
      "CREATE TABLE Keyed (id INT PRIMARY KEY, v INT); CREATE TABLE loose (v INT); CREATE TABLE plain (v INT) ENGINE "
      "MyISAM;"
      "CREATE TABLE parents (id INT PRIMARY KEY); CREATE TABLE kids (id INT AUTO_INCREMENT PRIMARY KEY, parent INT,"
      " FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE ON UPDATE CASCADE)",
      database);
  std::atomic<int> rounds = 0;
  std::jthread writer([&](const std::stop_token& stop) {
    mysql::Connection connection(source.root());
    connection.Query("USE " + database);
    for (std::mt19937 random(1); !stop.stop_requested(); ++rounds) {
      const std::string n = std::to_string(random() % 50);
      for (const std::string& sql :
           {"INSERT INTO Keyed VALUES (" + n + ", 0) ON DUPLICATE KEY UPDATE v = v + 1",
            "INSERT INTO loose VALUES (" + n + ")", "INSERT INTO plain VALUES (" + n + ")",
            "INSERT IGNORE INTO parents VALUES (" + n + ")", "INSERT INTO kids (parent) VALUES (" + n + ")",
            "UPDATE IGNORE parents SET id = id + 1 WHERE id = " + n, "DELETE FROM parents WHERE id = 49 - " + n}) {
        connection.Query(sql);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  });
  Pipeline pipeline({source.Url(database), postgres.Url(target), postgres.Url(target)});
  pipeline.Start();
  pipeline.Wait();
  for (const int delay : {280, 330, 400}) {
    EXPECT_EQ(pipeline.Run({"resync", "?eyed", "loose", "plain", "kids"}).status, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(delay));
    pipeline.Kill(Daemon::kLoader);
    pipeline.Start(Daemon::kLoader);
    pipeline.Wait();
  }
  writer.request_stop();
  writer.join();
  pipeline.Wait();
  EXPECT_GT(rounds, 0);
  EXPECT_EQ(Difference(source, database, postgres, target), "") << pipeline.Log();
}

INSTANTIATE_TEST_SUITE_P(
    Sources, UnderWrites,
    testing::Values(SourceKind{Flavour::kMariaDb, QueryLogOptions()}, SourceKind{Flavour::kMySql84, {}},
                    SourceKind{Flavour::kMySql57,
                               {"--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--lower-case-table-names=1"}}));

}  // namespace
}  // namespace binlogsync::test
