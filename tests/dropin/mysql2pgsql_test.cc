#include "tests/dropin/folder.h"

namespace binlogsync::test {
namespace {

class Mysql2pgsql : public OnEachTarget {};
INSTANTIATE_FOR_EACH_TARGET(Mysql2pgsql);

TEST_P(Mysql2pgsql, FollowsTheFullCopyWalkThrough) {
  folder().Source(
      "CREATE TABLE rota (id INT PRIMARY KEY, who VARCHAR(20), day DATE);"
      "INSERT INTO rota VALUES (1, 'Ada', '2021-03-04'), (2, 'Bo', NULL)");
  folder().Write("loader_table_list.txt", "rota\n");
  const std::string ddl =
      folder().Succeed({"mysql2pgsql", "-l", "loader_table_list.txt", "-d", "-n", "-j", "1", "-s", "public"});
  EXPECT_EQ(Holds(ddl, "ORIENTATION=column") && Holds(ddl, "DISTRIBUTED BY (\"id\");"), GetParam().is_greenplum())
      << ddl;
  folder().Target(ddl);
  const std::string said = folder().Succeed({"mysql2pgsql", "-l", "loader_table_list.txt", "-j", "1", "-s", "public",
                                             "ignore", "copy", "error", "count", "0", "each", "table"});
  EXPECT_TRUE(Holds(said, "Number of rows migrated: 2 (number of source tables' rows: 2)")) << said;
  EXPECT_EQ(folder().Target("SELECT * FROM rota ORDER BY id"), "1|Ada|2021-03-04\n2|Bo|");
  EXPECT_EQ(folder().Target("SELECT count(*) FROM pg_namespace WHERE nspname = 'binlogsync'"), "0");
}

TEST_P(Mysql2pgsql, HasNoneOfTheOriginalsDefects) {
  folder().Source(R"(
      CREATE TABLE Odd (Id BIGINT UNSIGNED, t TEXT, at TIME, day DATE);
      INSERT INTO Odd VALUES (18446744073709551615, 'a\\b\0c', '00:00:00', '0000-00-00');
      CREATE TABLE other (id INT, v INT); INSERT INTO other VALUES (1, 2), (3, 4);
      CREATE TABLE reordered (id INT, v INT); INSERT INTO reordered VALUES (1, 2))");
  folder().Target(
      "CREATE TABLE odd (id numeric, t text, at time, day timestamp); CREATE TABLE other (a int4, b money);"
      "CREATE TABLE reordered (v int4, id int4)");
  EXPECT_TRUE(Holds(folder().Succeed({"mysql2pgsql", "-j", "1", "-b", "64"}), "Number of rows migrated: 4 "));
  EXPECT_EQ(folder().Target("SELECT * FROM odd"), "18446744073709551615|a\\b\uFFFDc|00:00:00|");
  EXPECT_EQ(folder().Target("SELECT sum(a), sum(b)::numeric FROM other"), "4|6.00");
  EXPECT_EQ(folder().Target("SELECT id, v FROM reordered"), "1|2");

  folder().Target("TRUNCATE reordered; CREATE TABLE second (LIKE reordered)");
  folder().Write("list", "reordered : select * from reordered\nsecond : select * from reordered\n");
  EXPECT_TRUE(Holds(folder().Succeed({"mysql2pgsql", "-l", "list"}), "table second 1 rows complete"));
  EXPECT_EQ(folder().Target("TABLE reordered; TABLE second"), "1|2\n1|2");
}

TEST_P(Mysql2pgsql, LeavesOutOnlyAsManyRowsAsItMay) {
  folder().Source(
      "CREATE TABLE t (id INT, v VARCHAR(9)); INSERT INTO t SELECT seq, 'ok' FROM seq_1_to_500;"
      "INSERT INTO t VALUES (40000, 'ok'), (7, 'too long'), (8, NULL); CREATE TABLE u (id INT); INSERT INTO u VALUES "
      "(1)");
  folder().Target("CREATE TABLE t (id int2, v varchar(3) NOT NULL); CREATE TABLE u (id int4)");
  for (const int allowed : {0, 2}) {
    folder().WriteConfig("", allowed);
    const Outcome outcome = folder().Run({"mysql2pgsql", "-j", "1"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(Holds(outcome.output, "errors occured during migration")) << outcome.output;
  }
  EXPECT_EQ(folder().Target("SELECT count(*) FROM t; SELECT count(*) FROM u"), "0\n2");
  folder().WriteConfig("", 3);
  const std::string said = folder().Succeed({"mysql2pgsql"});
  for (const char* part :
       {"migrated: 501 (number of source tables' rows: 504)", "row 501: ", "row 502: ", "row 503: "}) {
    EXPECT_TRUE(Holds(said, part)) << said;
  }
  EXPECT_EQ(folder().Target("SELECT count(*), sum(id) FROM t"), "500|125250");

  folder().Source(
      "CREATE TABLE k (id INT, tag CHAR(1), PRIMARY KEY (tag, id)); INSERT INTO k VALUES (1, 'a'), (7, 'b')");
  folder().Target(
      GetParam().is_greenplum()
          ? "CREATE TABLE k (id int4, tag text) DISTRIBUTED BY (id) PARTITION BY RANGE (id) (START (1) END (2))"
          : "CREATE TABLE k (id int4, tag text) PARTITION BY RANGE (id); CREATE TABLE k1 PARTITION OF k FOR VALUES "
            "FROM (1) TO (2)");
  folder().Write("list", "k\n");
  EXPECT_TRUE(Holds(folder().Succeed({"mysql2pgsql", "-l", "list"}), "left out: key (b,7): "));
  folder().WriteConfig("", 0);
  EXPECT_TRUE(Holds(folder().Run({"mysql2pgsql", "-l", "list"}).output, "add a partition"));
}

TEST_P(Mysql2pgsql, FailsForWhatIsMissing) {
  folder().Source("CREATE TABLE t (id INT, v INT); CREATE TABLE u (id INT); INSERT INTO u VALUES (1)");
  folder().Target("CREATE TABLE t (id int4); CREATE TABLE w (id int4)");
  folder().Write("list", "t\nu\nabsent\nw : delete from u\n");
  const Outcome outcome = folder().Run({"mysql2pgsql", "-l", "list"});
  EXPECT_EQ(outcome.status, 1);
  for (const char* cause : {"none named v", "has no table \"public\".\"u\"", "absent' doesn't exist",
                            "w is not copied: only SELECT queries"}) {
    EXPECT_TRUE(Holds(outcome.output, cause)) << outcome.output;
  }
  EXPECT_EQ(folder().Run({"mysql2pgsql", "-l", "list", "-d"}).status, 1);
  EXPECT_EQ(folder().Run({"mysql2pgsql", "-l", "no-such-list"}).status, 2);
}

class Queries : public testing::TestWithParam<Flavour> {};
INSTANTIATE_TEST_SUITE_P(On, Queries, testing::Values(Flavour::kMariaDb, Flavour::kMySql57, Flavour::kMySql84),
                         [](const auto& each) { return TestName(each.param); });

TEST_P(Queries, KeepEveryTypeAndNeedOnlySelect) {
  SKIP_UNLESS_INSTALLED(GetParam());
  const bool has_gtids = GetParam() == Flavour::kMySql84;  // As in the other tests, whose servers these are.
  Folder folder(SharedMySql(GetParam(), has_gtids ? GtidOptions(GetParam()) : Options()), SharedPostgres());
  folder.Source(fmt::format(R"(
      CREATE USER IF NOT EXISTS reader IDENTIFIED BY 'pw'; GRANT SELECT ON {}.* TO reader;
      CREATE TABLE t (id INT UNSIGNED, f FLOAT, d DECIMAL(9,3), b BIT(5), y YEAR, s TIMESTAMP(3) NULL, at TIME,
        g VARCHAR(9) CHARSET gbk, bin VARBINARY(9), e ENUM('x', 'y'), j JSON, p POINT);
      SET time_zone = '+00:00';
      INSERT INTO t VALUES (4000000000, 1.2345678, -123456.789, b'101', 2020, '2020-01-02 03:04:05.678', '-01:02:03',
        '汉:字', x'00ff', 'y', '[1]', POINT(1, 2));
      CREATE VIEW v AS SELECT id FROM t; SET GLOBAL time_zone = '+08:00')",
                            folder.source_database()));
  folder.LogInAs("reader", "pw");
  folder.WriteConfig();
  folder.Write("list",
               "t\nv\nSame : select /*!40001 SQL_NO_CACHE */ high_priority * from t where s = '2020-01-02 "
               "11:04:05.678' -- local time\n"
               "sums : SELECT a.id, b.id, sum(a.d), count(*), NULL FROM t a JOIN t b GROUP BY 1, 2;\n");
  folder.Target(folder.Succeed({"mysql2pgsql", "-l", "list", "-d", "-s", "lake"}));
  folder.Succeed({"mysql2pgsql", "-l", "list", "-s", "lake", "-j", "1"});
  folder.Source("SET GLOBAL time_zone = DEFAULT");
  EXPECT_EQ(folder.Target("SELECT f, g, s AT TIME ZONE 'UTC' FROM lake.t"), "1.2345678|汉:字|2020-01-02 03:04:05.678");
  EXPECT_EQ(folder.Target("TABLE lake.same"), folder.Target("TABLE lake.t"));
  EXPECT_EQ(folder.Target("TABLE lake.sums; TABLE lake.v"), "4000000000|4000000000|-123456.789|1|\n4000000000");
}

}  // namespace
}  // namespace binlogsync::test
