// What the MySQL target does beyond the contract.

#include <fmt/core.h>

#include "common/config/load.h"
#include "target/target.h"
#include "tests/target/mysql_fixture.h"

namespace binlogsync::test {
namespace {

using MySqlTarget = MySqlFixture;

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

// Few rows are sent as text, and many through prepared statements.
TEST_P(MySqlTarget, OddValuesArriveByFewRowsAndByMany) {
  const std::string columns =
      "n BIGINT UNSIGNED, d DECIMAL(65,30), f FLOAT, r DOUBLE, b BIT(64), y YEAR, day DATE, at DATETIME(3), "
      "ts TIMESTAMP(6) NULL, span TIME(2), e ENUM('1','it''s','é') CHARSET latin1, s SET('a','b'), bin BINARY(3), "
      "u VARCHAR(9), w CHAR(3) CHARSET utf16, jis VARCHAR(9) CHARSET cp932, g GEOMETRY, id6 INET6, uu UUID";
  Source("CREATE TABLE t (id INT PRIMARY KEY, " + columns + "); CREATE TABLE bag (" + columns + ")");
  ASSERT_EQ(Differs(), "");
  Source(R"(SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'; INSERT INTO bag VALUES
      (18446744073709551615, -0.000000000000000000000000000001, 3.4028234e38, -0e0, ~0, 0, '0000-00-00', '2017-02-31 1:2:3.4',
       0, '-838:59:59', 'invalid', '', 'a', 'a\0\\''😀 ', '😀', x'ED40FA5C8790', POINT(1, 2), '::1', UUID()),
      (0, 10, 1.17549435e-38, 5e-324, 1, 2155, '2017-00-09', '0000-00-00', '1970-01-01 00:00:01.000001', '-0:0:0.01', 3,
       'b,a', '', '', 'a', 'ｱ', ST_GeomFromText('LINESTRING(0 0, 1 1)', 3857), NULL, NULL);
      INSERT INTO t SELECT ROW_NUMBER() OVER (), bag.* FROM bag)");
  ASSERT_EQ(DiffersAfter(""), "");
  EXPECT_EQ(DiffersAfter("INSERT INTO bag SELECT bag.* FROM bag, seq_1_to_100;"
                         "INSERT INTO t SELECT 2 + ROW_NUMBER() OVER (), bag.* FROM bag"),
            "");
  EXPECT_EQ(
      DiffersAfter("UPDATE t SET n = id; DELETE FROM bag WHERE n = 0 LIMIT 7; DELETE FROM bag WHERE n > 0 LIMIT 9"),
      "");
  Command({"resync", "t", "bag"}, 0);
  EXPECT_EQ(Differs(), "");
  Command({"verify"}, 0);
}

TEST_P(MySqlTarget, ARowMayExceedAPacketAndAValueIsNeverCut) {
  Source(
      "CREATE TABLE t (id INT PRIMARY KEY, a LONGBLOB, b LONGTEXT);"
      "INSERT INTO t VALUES (1, REPEAT(x'00', 900000), REPEAT('''', 900000));"
      "INSERT INTO t SELECT seq, REPEAT(x'00', 9000), '' FROM seq_2_to_300");
  Target("SET GLOBAL max_allowed_packet = 1048576");
  pipeline->CatchUp();
  Source("UPDATE t SET a = CONCAT(a, 'x'); INSERT INTO t VALUES (0, REPEAT('x', 1100000), '')");
  const std::string output = Command({"run", "--until-caught-up"}, 1);
  Target("SET GLOBAL max_allowed_packet = 268435456");
  EXPECT_SAYS(output, "max_allowed_packet is 1048576");
  EXPECT_EQ(Differs(), "");
}

TEST_P(MySqlTarget, TextIsConvertedFromItsActualCharset) {
  settings.top_level = {"tables: {t: {actual_charset: gbk}}"};
  pipeline->Configure(settings);
  Source(
      "CREATE TABLE t (name VARCHAR(9) PRIMARY KEY, note TEXT) CHARSET latin1; INSERT INTO t VALUES (x'D6D0', "
      "x'CEC4')");
  pipeline->CatchUp();
  Source("UPDATE t SET note = x'D6D0CEC4'");
  pipeline->CatchUp();
  EXPECT_EQ(Target("SELECT * FROM t"), "中|中文");
}

TEST_P(MySqlTarget, OnlyExactLabelsEnterAnEnumOrASetAndTriggersAreNamed) {
  Source(R"(CREATE TABLE t (id INT PRIMARY KEY, e VARCHAR(9), s VARCHAR(9)) CHARSET utf8mb4; INSERT INTO t VALUES
      (1, 'a', 'a,b'), (2, 'it''s,\\', ''), (3, '😀', NULL), (4, '2', ''), (5, 'A', ''), (6, 'a ', ''), (7, 'a', '3'),
      (8, 'a', 'b,a'), (9, 'a', 'a,B'), (10, 'a', 'a,'))");
  Target(R"(CREATE TABLE t (id INT PRIMARY KEY, e ENUM('a','it''s,\\','😀'), s SET('a','b')) CHARSET utf8mb4;
      CREATE TRIGGER twice BEFORE INSERT ON t FOR EACH ROW SET @n = 1)");
  EXPECT_SAYS(Command({"check"}, 0), "`twice`;");
  const std::string said = Command({"run", "--until-caught-up"}, 1);
  EXPECT_SAYS(said, "DROP TRIGGER");
  EXPECT_SAYS(said, "labels of the target's ENUM or SET");
  settings.target.emplace_back("reject_limit: 9");
  pipeline->Configure(settings);
  pipeline->CatchUp();
  EXPECT_EQ(Target("SELECT id FROM t ORDER BY id"), "1\n2\n3");
}

TEST_P(MySqlTarget, RowsThatDoNotFitAreRefusedOrSetAside) {
  Source(
      "CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9), d DECIMAL(5,2), at DATETIME(1), n INT);"
      "INSERT INTO t VALUES (1, 'a', 1.5, NULL, 1), (2, 'secret', 1, NULL, 1), (3, '', 1.25, NULL, 1),"
      "(4, '', 1, '2020-01-01 00:00:00.5', 1), (5, '中', 1, NULL, 1), (6, '', 1, NULL, 300), (7, 'ab  ', 1, NULL, 1)");
  Target("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(2) CHARSET latin1, d DECIMAL(5,1), at DATETIME, n TINYINT)");
  const std::string output = Command({"run", "--until-caught-up"}, 1);
  EXPECT_SAYS(output, "the target rejects the row with key");
  EXPECT_EQ(output.find("secret"), std::string::npos);
  AddSetting("reject_limit: 9");
  pipeline->CatchUp();
  Source("UPDATE t SET s = 'b' WHERE id = 2; UPDATE t SET n = 999 WHERE id = 1");
  pipeline->CatchUp();
  EXPECT_EQ(Target("SELECT `key` FROM binlogsync_rejected_rows ORDER BY 1"), "(1)\n(3)\n(4)\n(5)\n(6)\n(7)");
  // A new copy meets the user's constraints, and here a new column too, when it replaces the rows.
  Target(
      "ALTER TABLE t MODIFY s VARCHAR(9) CHARSET utf8mb4, MODIFY d DECIMAL(5,2), MODIFY at DATETIME(1), MODIFY n INT, "
      "ADD CONSTRAINT few CHECK (id < 7)");
  Source("ALTER TABLE t ADD twice INT AS (2 * id)");
  pipeline->CatchUp();
  EXPECT_EQ(Target("SELECT `key` FROM binlogsync_rejected_rows; SELECT SUM(twice) FROM t"), "(7)\n42");
  Target("ALTER TABLE t DROP CONSTRAINT few");
  EXPECT_SAYS(Command({"rejected", "--retry"}, 0), "0 rows are set aside");
  Command({"verify"}, 0);
}

TEST_P(MySqlTarget, TablesMadeFromTheSourcesOwnDdlAreFilled) {
  const std::string ddl =
      "CREATE TABLE p (id INT AUTO_INCREMENT PRIMARY KEY, code CHAR(1) UNIQUE, twice CHAR(2) AS (CONCAT(code, code)))"
      " COLLATE utf8mb4_general_ci;"
      "CREATE TABLE c (id INT PRIMARY KEY, p INT, at TIMESTAMP DEFAULT '2001-01-01' ON UPDATE CURRENT_TIMESTAMP,"
      "FOREIGN KEY (p) REFERENCES p (id) ON DELETE SET NULL);";
  Source(ddl +
         "INSERT INTO p (code) VALUES ('a'), ('b'), ('c'); UPDATE p SET id = 0 WHERE id = 1;"
         "INSERT INTO c (id, p) VALUES (1, 0), (2, 2), (3, 3)");
  Target(ddl);
  ASSERT_EQ(Differs(), "");
  EXPECT_EQ(DiffersAfter("UPDATE p SET code = NULL WHERE id = 0; UPDATE p SET code = 'a' WHERE id = 2;"
                         "UPDATE p SET code = 'b' WHERE id = 0; DELETE FROM p WHERE id = 3"),
            "");
}

TEST_P(MySqlTarget, DriftIsCountedAndHealed) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t SELECT seq, 0 FROM seq_1_to_300");
  pipeline->CatchUp();
  Target("DELETE FROM t WHERE id IN (5, 6, 299); UPDATE t SET n = 1 WHERE id < 50");
  Source("UPDATE t SET n = 1");
  EXPECT_SAYS(Command({"run", "--until-caught-up"}, 0), "t: 3 rows that the source changed were missing");
  EXPECT_EQ(Differs(), "");
}

TEST_P(MySqlTarget, WhatIsNotSafeIsRefused) {
  Source("CREATE TABLE t (id INT PRIMARY KEY)");
  Target("CREATE TABLE t (id INT PRIMARY KEY) ENGINE = MyISAM");
  EXPECT_SAYS(Command({"check"}, 1), "has no transactions");
  EXPECT_EQ(Target("SHOW TABLES"), "t");
  EXPECT_SAYS(Command({"run", "--until-caught-up"}, 1), "has no transactions");

  Target("DROP TABLE t");
  pipeline->CatchUp();
  Target("DROP TABLE t; CREATE TABLE t (id INT); INSERT INTO t VALUES (7)");
  Source("DROP TABLE t");
  pipeline->CatchUp();
  EXPECT_EQ(Target("SELECT id FROM t"), "7");

  Target(fmt::format("REVOKE DROP ON {}.* FROM etl@'127.0.0.1'", mysql_site().database()));
  EXPECT_SAYS(Command({"check"}, 1), "GRANT DROP ON");
  Target("UPDATE binlogsync_target_format SET version = 2");
  EXPECT_SAYS(Command({"run", "--until-caught-up"}, 1), "has format 2");
}

TEST_P(MySqlTarget, TheSourcesServerTakesRowsOnlyInAnotherDatabase) {
  MySqlSite beside(source());
  Source(fmt::format(
      "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1); GRANT ALL ON {}.* TO etl@'127.0.0.1'", database));
  settings.target_url = fmt::format("mysql://etl:p%40ss@localhost:{}/{}", source().port(), database);
  pipeline->Configure(settings);
  EXPECT_SAYS(Command({"run", "--until-caught-up"}, 2), "would be both read and written");
  EXPECT_EQ(source().Run("SHOW TABLES", database), "t");
  settings.target_url = beside.Url();
  pipeline->Configure(settings);
  pipeline->CatchUp();
  Source("INSERT INTO t VALUES (2); ALTER TABLE t ADD n INT");
  pipeline->CatchUp();
  EXPECT_EQ(beside.DifferenceFrom(source(), database), "");
}

TEST_P(MySqlTarget, WithNoDatabaseInTheUrlTheSourcesAreMade) {
  const std::string other = source().CreateDatabase() + "_more";
  Source(fmt::format("CREATE DATABASE {0}; CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (1)", other));
  Target("CREATE USER IF NOT EXISTS wide@'127.0.0.1'; GRANT ALL ON *.* TO wide@'127.0.0.1'");
  settings.source = {"databases: [" + other + "]"};
  settings.target_url = fmt::format("mysql://wide@127.0.0.1:{}", mysql_site().server().port());
  settings.top_level = {"name: " + database};
  pipeline->Configure(settings);
  pipeline->CatchUp();
  Source(fmt::format("RENAME TABLE t TO {0}.u; INSERT INTO {0}.u VALUES (2)", other));
  pipeline->CatchUp();
  EXPECT_EQ(Target(fmt::format("SELECT SUM(id) FROM {}.u; SELECT COUNT(*) FROM binlogsync.checkpoint", other)), "4\n1");
}

TEST_P(MySqlTarget, EachWriteModeGoesByTheTablesOwnKey) {
  Target(
      "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, code VARCHAR(9) UNIQUE, n DECIMAL(5,1), note CHAR(3) DEFAULT "
      "'new');"
      "INSERT INTO t VALUES (1, '1', 0, 'old'), (2, '2', 0, 'old')");
  Config config = ConfigFromUrls(settings.source_url, settings.target_url);
  config.target.session_sql = {"SET sql_mode = 'ANSI'", "SET @greeting = 'hello'"};
  const Layout layout{
      {database, "t"}, config.target.schema, "t", {{"code", {"code", {}, 4}, 0}, {"n", {"n", {}, 4}, 1}}};
  const std::unique_ptr<binlogsync::Target> session = OpenTarget(config);
  EXPECT_EQ(session->RunSql("SELECT @greeting FROM \"t\"").at(1).at(0), "hello");
  int receipts = 0;
  const auto write = [&](WriteMode mode, int code) {
    const std::unique_ptr<BulkLoader> loader = OpenBulkLoader(config, mode);
    RowEncoder& encoder = loader->Begin(layout, "test", std::to_string(++receipts));
    std::array<std::string, 2> rows;
    encoder.EncodeRow(std::array{Value::Integer(code), Value::Integer(5)}, rows[0], nullptr);
    encoder.EncodeRow(std::array{Value::Integer(code), Value::Integer(6)}, rows[1], nullptr);
    const std::optional<Refusal> refusal = loader->TryWrite(std::vector<std::string_view>(rows.begin(), rows.end()));
    loader->Commit();
    return refusal.has_value();
  };
  EXPECT_TRUE(write(WriteMode::kInsert, 3));
  EXPECT_FALSE(write(WriteMode::kUpsert, 1));
  EXPECT_FALSE(write(WriteMode::kReplace, 2));
  EXPECT_EQ(Target("SELECT code, n, note FROM t ORDER BY code"), "1|6.0|old\n2|6.0|new");
  receipts = 0;
  EXPECT_THROW(write(WriteMode::kUpsert, 1), Error);
}

TEST_P(MySqlTarget, OfTwoSessionsOnlyOneCommitsOnACheckpoint) {
  const Config config = ConfigFromUrls(settings.source_url, settings.target_url);
  const std::array sessions{OpenTarget(config), OpenTarget(config)};
  EXPECT_TRUE(sessions[0]->TryLock());
  EXPECT_FALSE(sessions[1]->TryLock());
  EXPECT_TRUE(sessions[1]->HasLoader());
  for (const char* checkpoint : {"first", "second"}) {
    const std::unique_ptr<binlogsync::Target> late = OpenTarget(config);
    late->LoadCheckpoint();
    sessions[0]->Commit(checkpoint);
    sessions[0]->Settle();
    late->editor().Create({{database, "t"}, config.target.schema, "t", {{"n", {"n", {}, 4}}}}, nullptr);
    EXPECT_THROW(late->Commit("late"), Error);
  }
  EXPECT_EQ(sessions[1]->LoadCheckpoint(), "second");
  EXPECT_EQ(site->DifferenceFrom(source(), database), "");
}

INSTANTIATE_FOR_FORMS(MySqlTarget, OnMySql(Flavour::kMariaDb), OnMySql(Flavour::kMySql84));

}  // namespace
}  // namespace binlogsync::test
