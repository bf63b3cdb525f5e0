#include "tests/jobs/job_site.h"
#include "tests/support/pipeline.h"

namespace binlogsync::test {
namespace {

class JobModes : public OnEachKind {};
INSTANTIATE_FOR_EACH_KIND(JobModes);

TEST_P(JobModes, WriteIntoTheUsersTableByItsOwnKey) {
  Source(
      "CREATE TABLE t (n INT PRIMARY KEY, code INT, v VARCHAR(9)); INSERT INTO t VALUES (1, 1, 'a'), (2, 3, 'b'), (3, "
      "3, 'c')");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"upsert", "1|a|mine\n2|old|mine\n3|c|new"},
      {"replace", "1|a|new\n2|old|mine\n3|c|new"},
      {"truncate, where: n < 3", "1|a|new\n3|b|new"},
      {"insert, where: n = 2", "1|old|mine\n2|old|mine\n3|b|new"}};
  Target("CREATE TABLE u (id INT PRIMARY KEY, word VARCHAR(9), note VARCHAR(9) DEFAULT 'new')");
  for (const auto& [mode, rows] : cases) {
    Target("DELETE FROM u; INSERT INTO u VALUES (1, 'old', 'mine'), (2, 'old', 'mine')");
    Job("tables: {u: {from: t, select: [code, v], into_columns: [id, word], mode: " + mode + "}}");
    Exits(0);
    EXPECT_EQ(Target("SELECT * FROM u ORDER BY id"), rows) << mode;
  }
  EXPECT_TRUE(Has(Exits(1), "error limit of 0"));
}

TEST_P(JobModes, CreateTablesAndFollowTheSourceWhenTheyAreReplaced) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL); INSERT INTO t SELECT seq, seq FROM seq_1_to_500");
  Job("defaults: {batch_rows: 200}, tables: {a: {from: t, mode: upsert}, b: {from: t, mode: truncate}}");
  Exits(0);
  Source("DELETE FROM t WHERE id > 400; UPDATE t SET v = 1");
  Target("CREATE VIEW w AS SELECT id FROM b");
  Exits(0);
  EXPECT_EQ(Target("SELECT count(*), sum(v) FROM a; SELECT count(*), sum(v) FROM b"), "500|45450\n400|400");
  Source("ALTER TABLE t DROP v, ADD x INT DEFAULT 2");
  EXPECT_TRUE(Has(Exits(1), "a: "));
  EXPECT_EQ(Target("SELECT * FROM b WHERE id = 7; SELECT count(*) FROM w"), "7|2\n400");
  EXPECT_ANY_THROW(Target("INSERT INTO b VALUES (7, 7)"));
}

TEST_P(JobModes, KeepRejectedRowsUpToTheLimit) {
  Source(
      "CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9), n INT); INSERT INTO t SELECT seq, 'ok', 1 FROM seq_1_to_100;"
      "UPDATE t SET v = 'too long' WHERE id = 10; UPDATE t SET n = 70000 WHERE id = 20; UPDATE t SET n = -1 WHERE id = "
      "30");
  for (const std::string mode : {"insert", "upsert", "truncate"}) {
    Target(
        "DROP TABLE IF EXISTS t; CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(3), n SMALLINT CHECK (n > 0));"
        "INSERT INTO t VALUES (1000, 'old', 1)");
    for (const std::string limit : {"2", "2.9%"}) {
      Job(fmt::format("defaults: {{mode: {}, error_limit: {}}}", mode, limit));
      EXPECT_TRUE(Has(Exits(1), "error limit")) << mode << limit;
      EXPECT_EQ(Target("SELECT v FROM t WHERE id = 1000"), "old");
    }
    Job(fmt::format("defaults: {{mode: {}, error_limit: [3, 3%]}}", mode));
    const std::string report = Exits(0, {"--json"});
    if (mode != "insert") {
      EXPECT_TRUE(Has(report, R"("rows_read":100,"rows_written":97,"rows_rejected":3)")) << mode;
    }
    EXPECT_EQ(Target("SELECT count(*) FROM t WHERE id < 1000"), "97") << mode;
    const std::string kept = Target("SELECT contents FROM " + Own("rejected_rows"));
    for (const char* value : {"too long", "70000", "-1"}) EXPECT_TRUE(Has(kept, value)) << mode;
  }
}

TEST_P(JobModes, KeepTheWatermarkOfATableThatTheirStatementsEmpty) {
  Source("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
  Target("CREATE TABLE final (id INT)");
  Job("defaults: {incremental: id, mode: insert, after: [INSERT INTO final SELECT * FROM @table, DELETE FROM @table]}");
  Exits(0);
  Source("INSERT INTO t VALUES (2)");
  Exits(0);
  EXPECT_EQ(Target("SELECT * FROM final ORDER BY id"), "1\n2");
}

TEST(JobModesOnOneServer, CopyWithinADatabase) {
  JobSite site(Into::kMysql);
  site.Source("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)");
  const std::string url =
      fmt::format("mysql://writer:w@127.0.0.1:{}/{}", JobSite::mysql().port(), site.source_database());
  site.Job("before: SELECT 1, defaults: {mode: truncate}, tables: {u: {query: SELECT * FROM t WHERE id > 1}, t: }", "",
           url);
  EXPECT_TRUE(Has(site.Exits(2), "both read and written"));
  site.Job("before: SELECT 1, defaults: {mode: truncate}, tables: {u: {query: SELECT * FROM t WHERE id > 1}}", "", url);
  site.Exits(0);
  EXPECT_EQ(site.Source("SELECT * FROM u; SELECT count(*) FROM t"), "2\n2");
}

TEST_P(JobModes, LeaveAPipelinesTablesAlone) {
  Source("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
  MySqlServer& streamed = SharedMySql(Flavour::kMariaDb);
  const std::string database = streamed.CreateDatabase();
  streamed.Run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (2)", database);
  Pipeline({.source_url = streamed.Url(database),
            .target_url = TargetUrl(),
            .staging_url = SharedPostgres().Url(SharedPostgres().CreateDatabase()),
            .target = {is_mysql() ? "" : "schema: public"}})
      .CatchUp();
  Job("defaults: {mode: truncate}");
  EXPECT_TRUE(Has(Exits(1), "belongs to a streaming pipeline"));
  EXPECT_EQ(Target("SELECT * FROM t"), "2");
}

TEST_P(JobModes, RunTheUsersStatementsInOrder) {
  Source("CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2)");
  Target("CREATE TABLE log (n SERIAL, what VARCHAR(30))");
  const auto note = [](const std::string& what) { return "\"INSERT INTO log (what) " + what + "\""; };
  Job(
      fmt::format("session_sql: \"{}\", before: {}, after: {}, defaults: {{before: {}, after: {}, on_failure: {}}}, "
                  "control_query: 'SELECT ${{only}} UNION SELECT ''T''', tables: [t, missing]",
                  is_mysql() ? "SET @x = 'set'" : "SET my.x = 'set'", note("VALUES (${text})"),
                  note(is_mysql() ? "VALUES (@x)" : "VALUES (current_setting('my.x'))"), note("VALUES ('@table')"),
                  note("SELECT count(*) FROM @table"), note("VALUES ('@table failed')")));
  EXPECT_TRUE(Has(Exits(0, {"-p", "-Dtext=\"it's; --\" -Donly=t"}), "missing  off"));
  EXPECT_EQ(Target("SELECT what FROM log ORDER BY n; DELETE FROM log"), "it's; --\nt\n2\nset");
  Target("DELETE FROM t");
  Exits(1, {"--set", "text=x", "--set", "only=missing"});
  EXPECT_EQ(Target("SELECT what FROM log ORDER BY what"), "2\nmissing failed\nt\nx");
  EXPECT_EQ(
      Target("SELECT coalesce(table_name, 'job'), status, rows_written FROM " + Own("copy_runs") + " ORDER BY 1, 2"),
      "job|failed|2\njob|started|0\njob|started|0\njob|succeeded|2\nmissing|failed|0\nt|succeeded|2\nt|succeeded|2");
}

class JobSources : public testing::TestWithParam<Flavour> {};
INSTANTIATE_TEST_SUITE_P(On, JobSources, testing::Values(Flavour::kMySql84, Flavour::kMariaDb),
                         [](const auto& each) { return TestName(each.param); });

TEST_P(JobSources, AreTablesViewsExpressionsAndQueries) {
  SKIP_UNLESS_INSTALLED(GetParam());
  JobSite site(Into::kPostgres, GetParam());
  site.Source(
      "CREATE TABLE a (id INT PRIMARY KEY, at TIMESTAMP NULL, name VARCHAR(9) CHARSET latin1); CREATE TABLE b LIKE a;"
      "INSERT INTO a VALUES (1, '2020-01-01 08:00:00', _latin1 x'D6D0CEC4'), (2, '2020-01-01 07:00:00', 'x');"
      "INSERT INTO b SELECT * FROM a; CREATE VIEW v AS SELECT id FROM a; CREATE TABLE k (n INT);"
      "INSERT INTO k VALUES (NULL), (-5), (0), (7), (7), (2147483647)");
  site.Job(
      "tables: {a: {where: 'at >= ${since} -- local'}, v: , k: {split_by: n}, both: {from: [a, b], select: [id]},"
      "e: {from: a, select: ['id * 2 AS twice', at, name], batch_rows: 1},"
      "q: {query: ['SELECT n FROM k;', 'SELECT 9'], split_by: n}}",
      fmt::format("databases: {{{}: {{actual_charset: gbk}}}}", site.source_database()));
  EXPECT_TRUE(Has(site.Exits(2, {"--set", "since=2020-01-01 08:00:00"}), "q: [config] the source has no column n"));
  const std::string job = ReadFile(site.files() / "job.yaml");
  WriteFile(site.files() / "job.yaml", std::string(job).replace(job.find("SELECT 9"), 8, "SELECT 9 AS n"));
  EXPECT_TRUE(Has(site.Exits(0, {"--set", "since=2020-01-01 08:00:00"}), "done_earlier"));
  EXPECT_EQ(site.Target("SET timezone = 'UTC'; SELECT * FROM a; SELECT * FROM e ORDER BY 1"),
            "1|2020-01-01 00:00:00+00|中文\n2|2020-01-01 00:00:00+00|中文\n4|2019-12-31 23:00:00+00|x");
  EXPECT_EQ(site.Target(R"(SELECT count(*) FROM v; SELECT sum(id) FROM "both"; SELECT count(*), sum(n) FROM k;
                           SELECT count(*), sum(n) FROM q)"),
            "2\n6\n6|2147483656\n7|2147483665");
}

TEST_P(JobSources, GiveOnlyRowsPastTheWatermark) {
  SKIP_UNLESS_INSTALLED(GetParam());
  for (const std::string type : {"DATETIME(3)", "TIMESTAMP"}) {
    JobSite site(Into::kPostgres, GetParam());
    site.Source(
        "SET sql_mode = ''; CREATE TABLE t (id INT PRIMARY KEY, v INT DEFAULT 0, at " + type + " NULL);" +
        "INSERT INTO t (id, at) VALUES (1, '2020-01-01 11:00:00'), (2, '2020-01-01 12:00:00'), (3, NULL), (4, 0),"
        "(5, '2037-01-01')");
    site.Job("defaults: {incremental: at}");
    EXPECT_TRUE(
        Has(site.Exits(0, {"--json"}), type == "TIMESTAMP" ? "2020-01-01 04:00:00 UTC" : "2020-01-01 12:00:00"));
    // A tie, a late commit, a new row, and a change that did not touch the column.
    site.Source(
        "INSERT INTO t (id, at) VALUES (6, '2020-01-01 12:00:00'), (7, '2020-01-01 11:55:00'), (8, '2021-01-01');"
        "UPDATE t SET v = 1");
    site.Exits(0);
    EXPECT_EQ(site.Target("SELECT string_agg(v::text, '' ORDER BY id) FROM t"), "01111111") << type;
    for (const char* loss : {"DELETE FROM t", "DROP TABLE t"}) {
      site.Target(loss);
      site.Exits(0);
      EXPECT_EQ(site.Target("SELECT sum(v) FROM t"), "8") << loss;
    }
    EXPECT_TRUE(Has(site.Exits(0, {"--json"}), R"("rows_read":4,)"));
    EXPECT_TRUE(Has(site.Exits(0, {"--json", "--restart"}), R"("rows_read":8,)"));
  }
}

TEST_P(JobSources, AddEachRowOnceByAWatermark) {
  SKIP_UNLESS_INSTALLED(GetParam());
  JobSite site(Into::kPostgres, GetParam());
  site.Source(
      "CREATE TABLE t (n BIGINT UNSIGNED, at DATETIME, day DATE);"
      "INSERT INTO t VALUES (1, '2020-01-01', '2020-01-01'), (18446744073709551610, NOW(), CURDATE() + INTERVAL 1 "
      "DAY)");
  site.Job(
      "defaults: {mode: insert}, tables: {by_n: {from: t, incremental: n}, by_day: {from: t, incremental: day},"
      "by_at: {from: t, incremental: {column: at, overlap: 60min}}}");
  const std::string counts = "SELECT count(*) FROM by_n; SELECT count(*) FROM by_at; SELECT count(*) FROM by_day";
  site.Exits(0);
  EXPECT_EQ(site.Target(counts), "2\n1\n1");
  site.Source("INSERT INTO t VALUES (18446744073709551615, '2020-01-01 00:00:01', '2020-01-02')");
  site.Exits(0);
  site.Exits(0);
  EXPECT_EQ(site.Target(counts), "3\n2\n2");
  EXPECT_TRUE(Has(site.Exits(1, {"--restart"}), "has rows and no watermark"));
  site.Source("INSERT INTO t VALUES (NULL, NULL, NULL)");
  EXPECT_TRUE(Has(site.Exits(1), "some rows have NULL"));
  EXPECT_EQ(site.Target(counts), "3\n2\n2");
}

}  // namespace
}  // namespace binlogsync::test
