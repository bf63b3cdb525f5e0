// What happens to tables, views and grants that the user has in the target.

#include "tests/pipeline/fixture.h"

namespace binlogsync::test {
namespace {

using TargetTables = PipelineFixture;

TEST_F(TargetTables, OneWithRowsIsRefusedUntouchedUnlessToldOtherwise) {
  Source(
      "CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)");
  Target("CREATE TABLE t (id int, v int); INSERT INTO t VALUES (9, 9)");
  EXPECT_CONTAINS(Failure(), "target.existing");
  EXPECT_EQ(Target("TABLE t"), "9|9");

  settings.target = {"existing: truncate"};
  Reconfigure();
  pipeline.CatchUp();
  EXPECT_EQ(Target("TABLE t"), "1|1");
}

TEST_F(TargetTables, AnEmptyOneMayHaveOtherTypesOrderCaseAndColumns) {
  Source(
      "CREATE TABLE t (Id INT PRIMARY KEY, ok TINYINT(1), day DATE, ip VARCHAR(20), code INT NOT NULL UNIQUE);"
      "INSERT INTO t VALUES (1, 1, '2020-01-02', '10.0.0.1', 1), (2, 0, NULL, NULL, 2)");
  Target(
      "CREATE TABLE t (note text DEFAULT 'mine', code numeric UNIQUE, ip inet, day timestamp, ok boolean, id bigint "
      "PRIMARY KEY)");
  pipeline.CatchUp();
  Target("UPDATE t SET note = 'kept' WHERE id = 1");
  Source(
      "UPDATE t SET code = 0 WHERE Id = 1; UPDATE t SET code = 1 WHERE Id = 2; UPDATE t SET code = 2 WHERE Id = 1;"
      "INSERT INTO t VALUES (3, 1, NULL, '::1', 3)");
  pipeline.CatchUp();
  EXPECT_EQ(Target("SELECT * FROM t ORDER BY id"),
            "kept|2|10.0.0.1|2020-01-02 00:00:00|t|1\nmine|1|||f|2\nmine|3|::1||t|3");
}

TEST_F(TargetTables, ALargeOneWithNoKeyIsNotScannedForEachFewChanges) {
  Source(
      "CREATE TABLE t (n INT, word VARCHAR(200), price DECIMAL(8, 2), at DATETIME(3), weight DOUBLE, KEY (n));"
      "INSERT INTO t SELECT seq DIV 2, IF(seq < 40, NULL, REPEAT('x', 200)), seq DIV 4, '2020-01-02', seq % 2 * (seq < "
      "20)"
      " FROM seq_0_to_29999");
  const std::string indexes = "SELECT count(*) FROM pg_index WHERE indrelid = 't'::regclass";
  const auto change = [&](int first, int last) {
    for (int n = first; n <= last; ++n) {
      const std::string where = " WHERE n = " + std::to_string(n);
      Source("DELETE FROM t" + where + " LIMIT 1; UPDATE t SET price = price + 0.5" + where);
      pipeline.Wait();
    }
  };
  pipeline.Start();
  pipeline.Wait();
  Source("INSERT INTO t (n) VALUES (-1)");
  pipeline.Wait();
  EXPECT_EQ(Target(indexes), "0");
  change(0, 24);
  EXPECT_EQ(Target(indexes), "1");
  pipeline.Stop();
  const std::string of_table = " FROM pg_stat_user_tables WHERE relname = 't'";
  Await("SELECT idx_scan >= 20" + of_table, "t");
  EXPECT_EQ(Target("SELECT seq_scan < 12" + of_table), "t");
  EXPECT_EQ(Differs(), "");

  pipeline.Start();
  Source("ALTER TABLE t MODIFY n BIGINT, ADD note INT");
  change(25, 32);
  EXPECT_EQ(Target(indexes), "1");
  EXPECT_EQ(Differs(), "");
}

TEST_F(TargetTables, AnAdoptedOneIsMadeEqualAndKeepsItsOwnColumns) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2)");
  Target(
      "CREATE TABLE t (id bigint PRIMARY KEY, v text, note text DEFAULT 'new'); INSERT INTO t VALUES (1, 'x', 'old'), "
      "(9, 'y', 'z')");
  settings.target = {"existing: adopt"};
  Reconfigure();
  pipeline.CatchUp();
  EXPECT_EQ(Target("SELECT * FROM t ORDER BY id"), "1|1|old\n2|2|new");
}

TEST_F(TargetTables, OneThatCannotTakeTheRowsIsNamed) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(10)); INSERT INTO t VALUES (1, 'too long')");
  Target("CREATE TABLE t (id int)");
  EXPECT_CONTAINS(Failure(), "has no column \"v\"");
  Target("ALTER TABLE t ADD v varchar(3)");
  EXPECT_CONTAINS(Failure(), "too long for type");
  Target("ALTER TABLE t ALTER v TYPE text");
  pipeline.CatchUp();
  EXPECT_EQ(Target("TABLE t"), "1|too long");
}

TEST_F(TargetTables, TwoSourceTablesNeverShareOne) {
  Source("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE T (id INT PRIMARY KEY)");
  settings.target = {"lowercase: true"};
  Reconfigure();
  EXPECT_CONTAINS(Failure(), "would both be");
}

TEST_F(TargetTables, KeysThatASubstitutionMergesStopUntilTheColumnIsText) {
  Source("CREATE TABLE t (day DATE PRIMARY KEY); SET sql_mode = ''; INSERT INTO t VALUES ('2017-00-00')");
  pipeline.CatchUp();
  EXPECT_EQ(Target("SELECT table_name, key, column_name, encode(bytes, 'escape') FROM binlogsync.altered_values"),
            database + ".t|(2017-00-00)|day|2017-00-00");
  Source("SET sql_mode = ''; INSERT INTO t VALUES ('2018-00-00')");
  EXPECT_CONTAINS(Failure(), ".type to text");

  settings.top_level = {"tables: {t: {columns: {day: {type: text}}}}"};
  Reconfigure();
  pipeline.CatchUp();
  EXPECT_EQ(Target("SELECT * FROM t ORDER BY 1"), "2017-00-00\n2018-00-00");
}

TEST_F(TargetTables, DdlOnlyMakesEmptyTablesWithTheirIndexes) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL, UNIQUE KEY (v)); INSERT INTO t VALUES (1, 1)");
  settings.target = {"indexes: true"};
  Reconfigure();
  const std::string count_indexes = "SELECT count(*) FROM pg_index WHERE indrelid = 't'::regclass";
  EXPECT_EQ(pipeline.Run({"snapshot", "--ddl-only"}).status, 0);
  EXPECT_EQ(Target("TABLE t; " + count_indexes), "2");
  EXPECT_EQ(pipeline.Run({"snapshot"}).status, 0);
  EXPECT_EQ(Differs(), "");
  EXPECT_EQ(Target(count_indexes), "2");

  ForgetQueries(source);
  Source("ALTER TABLE t DROP KEY v; INSERT INTO t VALUES (2, 1)");
  pipeline.CatchUp();
  EXPECT_EQ(Differs(), "");
  EXPECT_EQ(Target(count_indexes), "1");
  EXPECT_EQ(FindTableRead(source, database), "");
}

struct Swap {
  const char* exclude;
  bool has_view;
};

class OnlineSchemaChange : public PipelineFixture, public testing::WithParamInterface<Swap> {};

TEST_P(OnlineSchemaChange, KeepsViewsAndGrants) {
  settings.source = {std::string("exclude: [") + GetParam().exclude + "]"};
  Reconfigure();
  Source("CREATE TABLE t (id INT PRIMARY KEY, v INT, legacy INT); INSERT INTO t VALUES (1, 1, 0)");
  pipeline.CatchUp();
  Target(std::string("GRANT SELECT ON t TO PUBLIC;") +
         (GetParam().has_view ? "CREATE VIEW public.seen AS SELECT id, v FROM t" : ""));
  Source(
      "CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho DROP legacy, ADD added INT DEFAULT 5;"
      "INSERT INTO _t_gho (id, v) SELECT id, v + 1 FROM t; RENAME TABLE t TO _t_del, _t_gho TO t;"
      "INSERT INTO t VALUES (2, 2, 2)");
  pipeline.CatchUp();
  if (*GetParam().exclude == '\0') {
    EXPECT_EQ(Differs(), "");
  }
  Source("DROP TABLE _t_del");
  pipeline.CatchUp();
  EXPECT_EQ(Differs(), "");
  EXPECT_EQ(Target("SELECT has_table_privilege('public', 't', 'SELECT')"), "t");
  if (GetParam().has_view) {
    EXPECT_EQ(Target("SELECT * FROM public.seen ORDER BY 1"), "1|2\n2|2");
  }
}

INSTANTIATE_TEST_SUITE_P(Swaps, OnlineSchemaChange,
                         testing::Values(Swap{"", true}, Swap{"", false}, Swap{"_t_*", true}, Swap{"_t_*", false},
                                         Swap{"_t_gho", true}, Swap{"_t_del", true}));

TEST_F(TargetTables, ADropSwapKeepsViewsAndTheTablesSettings) {
  settings.top_level = {"tables: {t: {target_name: u, exclude_columns: [secret]}}"};
  Reconfigure();
  Source("CREATE TABLE t (id INT PRIMARY KEY, secret INT); INSERT INTO t VALUES (1, 1)");
  pipeline.CatchUp();
  Target("CREATE VIEW public.seen AS SELECT id FROM u");
  ForgetQueries(source);
  Source("CREATE TABLE _t_new LIKE t; ALTER TABLE _t_new ADD v INT; INSERT INTO _t_new VALUES (2, 2, 5)");
  pipeline.CatchUp();
  EXPECT_EQ(Target("TABLE _t_new"), "2|5");
  Source("SET foreign_key_checks = 0; DROP TABLE t; RENAME TABLE _t_new TO t");
  pipeline.CatchUp();
  EXPECT_EQ(Target("TABLE public.seen; TABLE u"), "2\n2|5");
  EXPECT_EQ(FindTableRead(source, database), "");
}

TEST_F(TargetTables, ANameThatIsLeftAndSoonTakenAgainGetsItsViewsAndGrantsBack) {
  Source("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE u LIKE t; INSERT INTO t VALUES (1)");
  pipeline.CatchUp();
  Target("CREATE VIEW public.seen AS TABLE t; GRANT SELECT ON u TO PUBLIC");
  ForgetQueries(source);
  Source(
      "RENAME TABLE t TO t1; CREATE TABLE t LIKE t1; INSERT INTO t VALUES (2); CREATE TABLE next LIKE t;"
      "RENAME TABLE u TO u1; RENAME TABLE next TO u; DROP TABLE u1");
  pipeline.CatchUp();
  EXPECT_EQ(Differs(), "");
  EXPECT_EQ(Target("TABLE public.seen; SELECT has_table_privilege('public', 'u', 'SELECT')"), "2\nt");
  EXPECT_EQ(FindTableRead(source, database), "");
}

TEST_F(TargetTables, OneThatTheUserPutInPlaceOfOursIsNotTouched) {
  Source("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE u LIKE t");
  pipeline.CatchUp();
  Target("DROP TABLE t, u; CREATE TABLE t AS SELECT 7 id; CREATE TABLE u AS SELECT 8 id");
  Source("DROP TABLE t; TRUNCATE u");
  EXPECT_CONTAINS(Failure(), "did not create it");
  EXPECT_EQ(Target("TABLE t; TABLE u"), "7\n8");
}

TEST_F(TargetTables, ForeignKeysOfTheUsersAreRefusedUpFront) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, up INT)");
  Target("CREATE TABLE t (id int PRIMARY KEY, up int CONSTRAINT tree REFERENCES t)");
  EXPECT_CONTAINS(Failure(), "foreign key tree");
}

TEST_F(TargetTables, ColumnsOfTheUsersStayWithTheirRows) {
  Source("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)");
  pipeline.CatchUp();
  Target("ALTER TABLE t ADD note int; UPDATE t SET note = id");
  Source("DELETE FROM t WHERE id IN (1, 3); UPDATE t SET id = 1 WHERE id = 2; INSERT INTO t VALUES (3)");
  pipeline.CatchUp();
  EXPECT_EQ(Target("SELECT * FROM t ORDER BY 1"), "1|2\n3|");
}

TEST_F(TargetTables, AColumnThatIsLeftOutDoesNotSlipIn) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, secret INT); INSERT INTO t VALUES (1, 7)");
  settings.top_level = {"tables: {T: {exclude_columns: [secret]}}"};
  Reconfigure();
  EXPECT_EQ(pipeline.Run({"snapshot"}).status, 2);
  settings.top_level = {"tables: {t: {exclude_columns: [secret]}}"};
  Reconfigure();
  pipeline.CatchUp();
  Source("ALTER TABLE t CHANGE secret hidden INT");
  EXPECT_CONTAINS(Failure(), "was renamed to hidden");
  settings.top_level = {"tables: {t: {exclude_columns: [secret, hidden]}}"};
  Reconfigure();
  pipeline.CatchUp();
  EXPECT_EQ(Target("TABLE t"), "1");
}

TEST_F(TargetTables, StaleStatisticsDoNotMakeABatchScan) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)");
  pipeline.CatchUp();
  Source("DELETE FROM t");
  pipeline.CatchUp();
  Target("ALTER TABLE t SET (autovacuum_enabled = off); ANALYZE t");
  MakeNumbers("numbers", 12);
  Source("INSERT INTO t SELECT * FROM numbers");
  pipeline.CatchUp();
  Source("UPDATE t SET v = -1 WHERE id < 20");
  pipeline.CatchUp();
  Await("SELECT n_tup_upd FROM pg_stat_user_tables WHERE relname = 't'", "20");
  EXPECT_EQ(Target("SELECT idx_tup_fetch < 100 FROM pg_stat_user_tables WHERE relname = 't'"), "t");
}

TEST_F(TargetTables, AViewThatBlocksAChangeIsNamedAndTheChangeWaits) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)");
  pipeline.CatchUp();
  Target("CREATE VIEW public.report AS SELECT v FROM t");
  Source("ALTER TABLE t DROP v; INSERT INTO t VALUES (2)");
  EXPECT_CONTAINS(Failure(), "view report");
  EXPECT_EQ(Target("TABLE public.report"), "1");
  Target("DROP VIEW public.report");
  pipeline.CatchUp();
  EXPECT_EQ(Differs(), "");
}

TEST_F(TargetTables, OnDropKeepLeavesTablesAndColumnsEvenWhenTheirNamesReturn) {
  settings.target = {"on_drop: keep"};
  Reconfigure();
  Source(
      "CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL); CREATE TABLE gone (id INT); INSERT INTO t VALUES (1, 7);"
      "INSERT INTO gone VALUES (3)");
  pipeline.CatchUp();
  Source("ALTER TABLE t DROP v; INSERT INTO t VALUES (2); DROP TABLE gone");
  pipeline.CatchUp();
  EXPECT_EQ(Target("SELECT * FROM t ORDER BY 1; TABLE gone"), "1|7\n2|\n3");

  Source("ALTER TABLE t ADD v TEXT; CREATE TABLE gone (name TEXT)");
  pipeline.CatchUp();
  EXPECT_EQ(Target("SELECT * FROM t ORDER BY 1; TABLE gone"), "1|7|\n2||");
  EXPECT_EQ(Target("TABLE " + Target("SELECT tablename FROM pg_tables WHERE tablename LIKE 'gone_dropped_%'")), "3");
}

}  // namespace
}  // namespace binlogsync::test
