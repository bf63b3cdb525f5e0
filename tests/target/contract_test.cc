// What every target does with rows and schema changes, in every form of table, through the real programs.
//
// A kind of database joins with a Site (tests/support/targets.h), a Form that opens it, and that Form in the list at
// the end of the suite Contract. What a test asks of the target is plain SQL.

#include "tests/target/files_site.h"
#include "tests/target/forms.h"

namespace binlogsync::test {
namespace {

// Enough rows for COPY, on every segment and in every partition.
constexpr const char* kMakeT =
    "CREATE TABLE t (id INT PRIMARY KEY, k INT, day DATE, f FLOAT, name VARCHAR(20), KEY (name));"
    "INSERT INTO t SELECT seq, seq % 7, '2020-01-01' + INTERVAL seq % 90 DAY, 1 + seq / 3000000, seq FROM "
    "seq_1_to_600;";

constexpr const char* kChangeT =
    "UPDATE t SET k = k + 1, day = day + INTERVAL 20 DAY WHERE id > 100; DELETE FROM t WHERE id % 50 = 0;"
    "INSERT INTO t (id, day) VALUES (1000, '0000-00-00'), (1001, NULL); UPDATE t SET id = id + 2000 WHERE id % 9 = 0;";

constexpr const char* kPatchT =
    "SET binlog_row_image = MINIMAL; UPDATE t SET k = 77, day = '2020-02-02' WHERE id BETWEEN 20 AND 40;";

constexpr const char* kSwapKeysOfT =
    "SET binlog_row_image = MINIMAL; UPDATE t SET id = 0 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2;"
    "UPDATE t SET id = 2 WHERE id = 0; UPDATE t SET id = -id WHERE id BETWEEN 60 AND 80;";

// Into another flavour than the source's, since the files do not keep its collations.
const Form kInFiles{.name = "files", .open_site = [] {
                      const bool is_installed = IsInstalled(Flavour::kMySql84);
                      return is_installed ? std::make_unique<FilesSite>(SharedMySqlTarget(Flavour::kMySql84)) : nullptr;
                    }};

#define SKIP_FOR_FILES() \
  if (GetParam().name == kInFiles.name) GTEST_SKIP() << "files are not read back, and hold no table of the user's"

using Contract = FormFixture;

TEST_P(Contract, RowsChangeMoveAndSwapKeys) {
  Source(kMakeT);
  ASSERT_EQ(Differs(), "");
  EXPECT_EQ(Described("t"), GetParam().described);
  // For files, the first row that is logged in part has its table copied again.
  if (GetParam().name == kInFiles.name) {
    Source("SET binlog_row_image = MINIMAL; UPDATE t SET k = 50 WHERE id = 50");
    ASSERT_EQ(Differs(), "");
  }
  for (const char* script : {kChangeT, kPatchT, kSwapKeysOfT}) EXPECT_EQ(DiffersAfter(script), "") << script;
  // As text, floats may compare equal when they are not.
  EXPECT_EQ(Target("SELECT count(DISTINCT f) FROM t"), source().Run("SELECT count(DISTINCT f) FROM t", database));
}

TEST_P(Contract, ATableWithNoKeyLosesJustTheRightCopies) {
  Source(
      "CREATE TABLE t (id INT, k INT, day DATE, f DOUBLE);"
      "INSERT INTO t SELECT seq % 3, NULLIF(seq % 2, 0), '2020-01-20' + INTERVAL seq % 2 MONTH, 1 + seq % 5 * 3e-16 "
      "FROM seq_1_to_600");
  ASSERT_EQ(Differs(), "");
  EXPECT_EQ(DiffersAfter("DELETE FROM t WHERE f = 1; DELETE FROM t WHERE id = 1 LIMIT 25; UPDATE t SET k = 5 LIMIT 70"),
            "");
  EXPECT_EQ(Target("SELECT count(*) FROM t WHERE f = 1"), "0");
}

TEST_P(Contract, CascadesFollowTheCollationAndLongKeysWork) {
  Source(
      "CREATE TABLE parent (name VARCHAR(700) PRIMARY KEY); CREATE TABLE t (id INT PRIMARY KEY, k INT, day DATE, "
      "name VARCHAR(700), FOREIGN KEY (name) REFERENCES parent (name) ON DELETE CASCADE ON UPDATE CASCADE);"
      "INSERT INTO parent VALUES ('abc'), ('é'), (REPEAT('😀', 700));"
      "INSERT INTO t VALUES (1, 1, '2020-01-05', 'ABC'), (2, 2, NULL, 'E'), (3, 3, NULL, REPEAT('😀', 700))");
  ASSERT_EQ(Differs(), "");
  EXPECT_EQ(DiffersAfter("UPDATE parent SET name = 'x' WHERE name = 'abc'; INSERT INTO t VALUES (4, 4, NULL, 'X');"
                         "DELETE FROM parent WHERE name <> 'x'"),
            "");
}

TEST_P(Contract, KeysAndIndexedColumnsChangeInPlace) {
  AddSetting("indexes: true");
  Source(kMakeT);
  ASSERT_EQ(Differs(), "");
  Target(site ? "CREATE INDEX mine ON t (k, name)" : "CREATE INDEX mine ON t (k, lower(name))");
  EXPECT_EQ(
      DiffersAfter(
          "ALTER TABLE t MODIFY id BIGINT, MODIFY k BIGINT, MODIFY name VARCHAR(30), ADD n INT NOT NULL DEFAULT 4;" +
          std::string(kChangeT)),
      "");
  EXPECT_EQ(Described("t"), GetParam().described);
  EXPECT_THROW(Target("CREATE INDEX mine ON t (k)"), std::exception) << "the user's index is gone";
  EXPECT_EQ(DiffersAfter("UPDATE t SET n = id; ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (n);"
                         "UPDATE t SET id = 1 WHERE n < 99; ALTER TABLE t DROP id; DELETE FROM t WHERE n < 9"),
            "");
  if (GetParam().described.find("(id)") != std::string::npos) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "BY (n)", Described("t"));
  }
}

TEST_P(Contract, CopiesAndSwapsKeepTheFormAndTheViews) {
  Source(kMakeT);
  ASSERT_EQ(Differs(), "");
  const std::string swap =
      "CREATE TABLE ghost LIKE t; INSERT INTO ghost SELECT * FROM t WHERE id % 2 = 0 OR id < 9; DELETE FROM ghost "
      "LIMIT 1;"
      "RENAME TABLE t TO old, ghost TO t; DELETE FROM old WHERE id < 50; DELETE FROM t LIMIT 1; DROP TABLE old";
  for (const bool has_view : {false, true}) {
    if (has_view) Target("CREATE VIEW seen AS SELECT id FROM t");
    Target("DELETE FROM t WHERE id > 500");
    EXPECT_EQ(pipeline->Run({"resync", "t"}).status, 0);
    EXPECT_EQ(Differs(), "");
    EXPECT_EQ(DiffersAfter(swap), "");
    EXPECT_EQ(Described("t"), GetParam().described);
  }
  EXPECT_EQ(Target("SELECT count(*) FROM seen"), "300");
  if (site) return;
  EXPECT_EQ(Target("SELECT count(*) FROM pg_tables WHERE tablename ~ '^(copy|renaming|moving)_'"), "0");
}

TEST_P(Contract, AUsersTableIsAdoptedWithItsOwnColumns) {
  SKIP_FOR_FILES();
  AddSetting("existing: adopt");
  Source(kMakeT);
  Target("CREATE TABLE t (note varchar(9) DEFAULT 'new', id bigint, k int, day date, f real, name text) " +
         GetParam().users_ddl + "; INSERT INTO t (note, id) VALUES ('old', 1), ('old', 101), ('gone', 5000)");
  pipeline->CatchUp();
  Target("DELETE FROM t WHERE id = 102");  // Drift, which the row's next change heals.
  Source(std::string(kChangeT) + kSwapKeysOfT);
  pipeline->CatchUp();
  EXPECT_EQ(Target("SELECT id FROM t WHERE note <> 'new' ORDER BY id"), "2\n101");
  EXPECT_EQ(Described("t"), GetParam().described);
  Target("ALTER TABLE t DROP COLUMN note");
  EXPECT_EQ(Target("SELECT concat_ws(' ', id, k, name) FROM t ORDER BY id"),
            source().Run("SELECT CONCAT_WS(' ', id, k, name) FROM t ORDER BY id", database));
}

TEST_P(Contract, VerifyFindsADifferenceAndStatusAndCheckAnswer) {
  SKIP_FOR_FILES();
  Source(kMakeT);
  Outcome outcome = pipeline->Run({"check"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(pipeline->Run({"snapshot", "--ddl-only"}).status, 0);
  EXPECT_EQ(Target("SELECT count(*) FROM t"), "0");
  ASSERT_EQ(Differs(), "");
  outcome = pipeline->Run({"verify"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "streaming", pipeline->Run({"status"}).output);
  Target("UPDATE t SET name = 'other' WHERE id = 77");
  outcome = pipeline->Run({"verify"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "(77)", outcome.output);
}

TEST_P(Contract, ATableOfTheUsersWithRowsIsLeftAlone) {
  SKIP_FOR_FILES();
  Source(kMakeT);
  Target("CREATE TABLE t (id int, k int, day date, f real, name text); INSERT INTO t (id) VALUES (7)");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "did not create it", pipeline->Run({"run", "--until-caught-up"}).output);
  EXPECT_EQ(Target("SELECT id FROM t"), "7");
}

INSTANTIATE_FOR_FORMS(Contract, kOnPostgres, kHeap, kColumns, kRandomRows, kReplicated, kByOtherColumn, kPartitioned,
                      OnMySql(Flavour::kMariaDb), OnMySql(Flavour::kMySql84), OverOdbc(kPostgresLink),
                      OverOdbc(kStandardLink), OverOdbc(kMariaDbLink), kInFiles);

// For targets that cannot hold every value.
using Substitutes = FormFixture;

TEST_P(Substitutes, KeysThatASubstitutionMergesStopTheStreamAndTheCopy) {
  Source(
      "CREATE TABLE t (day DATE PRIMARY KEY, k INT); CREATE TABLE texts (name VARCHAR(9) PRIMARY KEY);"
      "INSERT INTO t VALUES ('2017-00-00', 1); INSERT INTO texts VALUES ('a\\0b')");
  pipeline->CatchUp();
  const auto stops_at = [&](const std::string& table) {
    const Outcome outcome = pipeline->Run({"run", "--until-caught-up"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "key_collision", outcome.output);
    EXPECT_EQ(Target("SELECT count(*) FROM " + table), "1");
  };
  Source("INSERT INTO texts VALUES (CONCAT('a', _utf8mb4 X'EFBFBD', 'b'))");
  stops_at("texts");
  Source("DELETE FROM texts LIMIT 1");
  EXPECT_EQ(pipeline->Run({"resync", "texts"}).status, 0);
  pipeline->CatchUp();

  Source("INSERT INTO t VALUES ('2018-00-00', 2)");
  stops_at("t");
  EXPECT_EQ(pipeline->Run({"resync", "t"}).status, 0);
  stops_at("t");
}

TEST_P(Substitutes, KeysThatAnEmptyLabelMergesStopTheStreamAndTheCopy) {
  Source("CREATE TABLE e (label ENUM('a', '') PRIMARY KEY); INSERT INTO e VALUES (2)");
  pipeline->CatchUp();
  Source("INSERT IGNORE INTO e VALUES ('invalid')");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "key_collision", pipeline->Run({"run", "--until-caught-up"}).output);
  EXPECT_EQ(pipeline->Run({"resync", "e"}).status, 0);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "key_collision", pipeline->Run({"run", "--until-caught-up"}).output);
}

INSTANTIATE_FOR_FORMS(Substitutes, kOnPostgres, kHeap, kColumns, kRandomRows, kReplicated, kByOtherColumn, kPartitioned,
                      OverOdbc(kStandardLink));

using WithColumnSettings = FormFixture;

TEST_P(WithColumnSettings, CopiesOutliveTheColumnsThatSettingsName) {
  Source(kMakeT);
  ASSERT_EQ(Differs(), "");
  EXPECT_EQ(DiffersAfter("ALTER TABLE t CHANGE k k2 INT, CHANGE day day2 DATE"), "");
  const std::string described = Described("t");
  Source("ALTER TABLE t MODIFY name VARCHAR(2)");
  pipeline->Start();
  pipeline->Wait();
  pipeline->Stop();
  EXPECT_EQ(Differs(), "");
  EXPECT_EQ(Described("t"), described);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "a column that the table no longer has", pipeline->Log());
}

TEST_P(WithColumnSettings, ChangesOutliveTheirDrop) {
  Source(kMakeT);
  ASSERT_EQ(Differs(), "");
  Source("ALTER TABLE t DROP k, DROP day; INSERT INTO t (id) VALUES (1000); UPDATE t SET name = 'x' WHERE id > 590");
  for (const bool is_copied : {false, true}) {
    if (is_copied) Source("ALTER TABLE t MODIFY name VARCHAR(2)");
    pipeline->CatchUp();
    EXPECT_EQ(Target("SELECT count(*), sum((name = 'x')::int), max(length(name)) FROM t"),
              is_copied ? "601|11|2" : "601|11|3");
  }
}

INSTANTIATE_FOR_FORMS(WithColumnSettings, kByOtherColumn, kPartitioned);

}  // namespace
}  // namespace binlogsync::test
