// Rows, schema changes, the write modes and the verbs over each driver.

#include "common/config/load.h"
#include "common/config/mapping.h"
#include "target/target.h"
#include "tests/odbc/fixture.h"

namespace binlogsync::test {
namespace {

constexpr const char* kMakeTables =
    "CREATE TABLE t (id INT PRIMARY KEY, k INT, day DATE, name VARCHAR(20), KEY (name));"
    "INSERT INTO t SELECT seq, seq % 7, '2020-01-01' + INTERVAL seq % 90 DAY, seq FROM seq_1_to_600;"
    "CREATE TABLE pairs (a INT, b VARCHAR(9) COLLATE utf8mb4_nopad_bin, n INT, PRIMARY KEY (a, b));"
    "INSERT INTO pairs VALUES (1, 'a', 1), (1, 'A', 2), (1, 'a ', 3); INSERT INTO pairs SELECT id, name, k FROM t;"
    "CREATE TABLE bag (k INT, words TEXT); INSERT INTO bag SELECT NULLIF(k, 0), id % 3 FROM t;";

using Changes = LinkFixture;

TEST_P(Changes, RowsAndSchemasFollowByTheBinlogAlone) {
  AddSetting("indexes: true");
  Source(kMakeTables);
  ExpectSuccessOf({"check"});
  ASSERT_EQ(Differs(), "");
  target.Run("DELETE FROM t WHERE id = 102");  // Drift, which the row's next change heals.
  for (const char* script : {
           "UPDATE t SET k = k + 1, name = NULL WHERE id > 100; DELETE FROM t WHERE id % 50 = 0;"
           "UPDATE pairs SET n = n + 9 WHERE b <> 'A'; DELETE FROM pairs WHERE a % 2 = 0 OR b = 'a';"
           "DELETE FROM bag LIMIT 100; UPDATE bag SET k = 5 LIMIT 70; SET binlog_row_image = MINIMAL;"
           "UPDATE t SET id = 0 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2; UPDATE t SET id = 2 WHERE id = 0;"
           "UPDATE t SET day = '2021-02-02' WHERE id BETWEEN 20 AND 40",
           "ALTER TABLE t MODIFY id BIGINT, MODIFY name VARCHAR(30), ADD n INT NOT NULL DEFAULT 4 FIRST,"
           "ADD note VARCHAR(9) NOT NULL DEFAULT 'it''s', ADD due DATE DEFAULT '2020-05-05', CHANGE k j INT, DROP day;"
           "INSERT INTO t (id, name) VALUES (1 << 40, REPEAT('x', 30)); ALTER TABLE t MODIFY n INT NULL;"
           "UPDATE t SET n = NULL WHERE id < 9; ALTER TABLE bag ADD KEY (k); TRUNCATE pairs",
           "CREATE TABLE ghost LIKE t; INSERT INTO ghost SELECT * FROM t WHERE id % 2 = 0; RENAME TABLE t TO old, "
           "ghost TO t;"
           "DELETE FROM t LIMIT 1; DROP TABLE old; RENAME TABLE bag TO sack; INSERT INTO sack VALUES (1, 'x');"
           "CREATE TABLE parent (code VARCHAR(9) PRIMARY KEY); CREATE TABLE child (id INT PRIMARY KEY, code VARCHAR(9),"
           "FOREIGN KEY (code) REFERENCES parent (code) ON DELETE CASCADE ON UPDATE CASCADE);"
           "INSERT INTO parent VALUES ('abc'), ('d'); INSERT INTO child VALUES (1, 'ABC'), (2, 'd')",
           "UPDATE parent SET code = 'x' WHERE code = 'abc'; DELETE FROM parent WHERE code = 'd'",
       }) {
    ASSERT_EQ(DiffersAfter(script), "") << script;
  }
  target.Run("CREATE VIEW seen AS SELECT id FROM t");
  Source("ALTER TABLE t MODIFY name VARCHAR(2)");
  pipeline.Start();
  pipeline.Wait();
  ExpectSuccessOf({"status"});
  ExpectSuccessOf({"verify"});
  pipeline.Stop();
  EXPECT_EQ(target.Run("SELECT count(*) FROM seen; DROP VIEW seen"), source().Run("SELECT count(*) FROM t", database));
  EXPECT_EQ(Differs(), "");
}

INSTANTIATE_FOR_LINKS(Changes, kPostgresLink, kStandardLink, kMariaDbLink, kOracleModeLink);

class Modes : public LinkFixture {
 protected:
  // Pairs of a key and a number.
  void Load(WriteMode mode, const std::vector<std::pair<int, int>>& pairs) {
    const Table table{.name = {database, "t"}, .columns = {{.name = "id", .length = 4}, {.name = "n", .length = 4}}};
    const std::unique_ptr<BulkLoader> loader = OpenBulkLoader(config, mode);
    RowEncoder& encoder = loader->Begin(MapTable(config, table), "test", std::to_string(++loads));
    std::vector<std::string> rows;
    for (const auto& [id, n] : pairs) {
      encoder.EncodeRow({{Value::Integer(id), Value::Integer(n)}}, rows.emplace_back(), nullptr);
    }
    loader->Write(std::vector<std::string_view>(rows.begin(), rows.end()));
    loader->Commit();
  }

  Config config = ConfigFromUrls(source().Url(database), target.Url());
  int loads = 0;
};

TEST_P(Modes, InsertUpsertReplaceAndTheUsersOwnSql) {
  config.target.schema = target.schema();
  config.target.dialect = GetParam().dialect;
  config.target.lowercase = true;
  target.Run(
      "CREATE TABLE t (id INT PRIMARY KEY, n INT, note VARCHAR(9) DEFAULT 'new'); INSERT INTO t VALUES (1, 0, 'old'), "
      "(2, 0, 'old')");
  config.target.session_sql = {(GetParam().is_mariadb ? "USE " : "SET search_path = ") + target.schema()};
  const std::unique_ptr<Target> session = OpenTarget(config);
  EXPECT_THROW(Load(WriteMode::kInsert, {{5, 1}, {1, 1}, {6, 1}}), Error);
  Load(WriteMode::kUpsert, {{1, 1}, {3, 1}, {3, 2}, {1, 3}});
  Load(WriteMode::kReplace, {{2, 4}, {4, 5}, {2, 6}});
  EXPECT_EQ(target.Run("SELECT * FROM t ORDER BY id"), "1|3|old\n2|6|new\n3|2|new\n4|5|new");

  EXPECT_TRUE(session->RunSql("UPDATE t SET note = NULL WHERE id > 1").empty());
  EXPECT_TRUE(session->RunSql("DELETE FROM t WHERE id = 9").empty());
  EXPECT_EQ(session->RunSql("SELECT id, note, '汉?' FROM t WHERE id < 3 ORDER BY id"),
            (Target::TextRows{{"1", "old", "汉?"}, {"2", std::nullopt, "汉?"}}));
  EXPECT_EQ(target.Run("SELECT count(note) FROM t"), "4");
  session->Commit(std::nullopt);
  session->Settle();
  EXPECT_EQ(target.Run("SELECT count(note) FROM t"), "1");

  auto other = OpenTarget(config);
  EXPECT_FALSE(session->HasLoader());
  EXPECT_TRUE(other->TryLock());
  EXPECT_TRUE(session->HasLoader());
  EXPECT_FALSE(session->TryLock());
  other.reset();
  EXPECT_TRUE(Eventually([&] { return session->TryLock(); }));
}

INSTANTIATE_FOR_LINKS(Modes, kPostgresLink, kStandardLink, kMariaDbLink);

using Logins = LinkFixture;

TEST_P(Logins, GoByDsnAndFailuresShowNoPassword) {
  const ScratchDirectory files;
  WriteFile(files / "odbc.ini",
            fmt::format("[dw]\nDriver = MariaDB Unicode\nServer = 127.0.0.1\nPort = {}\nDatabase = {}\n",
                        target.mariadb().port(), target.database()));
  setenv("ODBCINI", (files / "odbc.ini").c_str(), 1);
  Source("CREATE TABLE t (name VARCHAR(9)); INSERT INTO t VALUES ('汉😀')");
  settings.target_url = "odbc:DSN=dw;UID=etl;PWD=${ODBC_TEST_PASSWORD}";
  pipeline.Configure(settings);
  setenv("ODBC_TEST_PASSWORD", "hush;hush", 1);
  const std::string said = Stop() + pipeline.Run({"check"}).output;
  EXPECT_HOLDS(said, "check the user and the password");
  EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "hush", said);
  setenv("ODBC_TEST_PASSWORD", kTargetPassword, 1);
  EXPECT_EQ(Differs(), "");

  AddSetting("dialect: standard");
  EXPECT_HOLDS(Stop(), "set target.dialect");
  unsetenv("ODBCINI");
  EXPECT_HOLDS(Stop(), "odbcinst -q -s");
}

INSTANTIATE_FOR_LINKS(Logins, kMariaDbLink);

}  // namespace
}  // namespace binlogsync::test
