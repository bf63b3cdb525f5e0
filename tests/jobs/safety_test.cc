#include "tests/jobs/job_site.h"

// What a job must refuse or tell of, rather than spoil rows in silence.
namespace binlogsync::test {
namespace {

std::vector<std::string> MariaDbUrls(const std::string& database) {
  const std::uint16_t port = JobSite::mysql().port();
  return {
      fmt::format("mysql://writer:w@127.0.0.1:{}/{}", port, database),
      fmt::format("odbc:DRIVER=MariaDB Unicode;SERVER=127.0.0.1;PORT={};UID=writer;PWD=w;DATABASE={}", port, database)};
}

TEST(JobSafety, TheSourceTableIsSpared) {
  JobSite site(Into::kMysql);
  site.Source(
      "CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2); CREATE TABLE o (t INT); INSERT INTO o VALUES (7);"
      "CREATE VIEW v AS SELECT * FROM t; CREATE VIEW w AS SELECT * FROM v");
  for (const std::string& url : MariaDbUrls(site.source_database())) {
    for (const char* copy :
         {"tables: [t]", "tables: {t: {mode: truncate, where: id = 1}}",
          "tables: {t: {query: 'SELECT id + 1 FROM o, `t`', before: DELETE FROM @table}}",
          "before: TRUNCATE t, tables: {t: {from: w}}", "tables: {t: {query: SELECT * FROM t, split_by: id}}"}) {
      site.Job(copy, "", url);
      EXPECT_TRUE(Has(site.Exits(2), "the source's own server")) << copy << url;
      ASSERT_EQ(site.Source("SELECT SUM(id) FROM t"), "3") << copy << url;
    }
    site.Job("tables: {t: {query: SELECT t AS id FROM o, before: DELETE FROM @table}}", "", url);
    site.Exits(0);
    site.Job("tables: {t: {query: SELECT id - 11 AS id FROM t}}", "", url);
    site.Exits(0);
    EXPECT_EQ(site.Source("SELECT * FROM t ORDER BY id"), "-4\n7");
  }
}

// It also has the two kinds of target share their bookkeeping.
TEST(JobSafety, AnUpsertChangesNoRowWithAnotherKey) {
  JobSite site(Into::kMysql);
  site.Source(
      "CREATE TABLE t (id INT PRIMARY KEY, email CHAR(1), n INT); INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, "
      "'c', 3);"
      "CREATE TABLE k (id CHAR(1) COLLATE utf8mb4_bin PRIMARY KEY); INSERT INTO k VALUES ('a'), ('A')");
  site.Target(
      "CREATE TABLE t (id INT PRIMARY KEY, email CHAR(1) UNIQUE, n INT);"
      "CREATE TABLE k (id CHAR(1) COLLATE utf8mb4_general_ci PRIMARY KEY)");
  std::vector<std::string> urls = MariaDbUrls(site.target_database());
  for (int round = 0; round < 2; ++round) {
    site.Target(
        "DROP TABLE IF EXISTS binlogsync_checkpoint, binlogsync_altered_values, binlogsync_target_format, "
        "binlogsync_target_records, binlogsync_rejected_rows, "
        "binlogsync_copy_runs");
    for (const std::string& url : urls) {
      site.Target("DELETE FROM t; INSERT INTO t VALUES (9, 'a', 99), (2, 'b', 0)");
      site.Job("defaults: {mode: upsert, error_limit: 1}, tables: [t, k]",
               fmt::format("databases: {{{}: {{target_schema: {}}}}}", site.source_database(), site.target_database()),
               url);
      EXPECT_TRUE(Has(site.Exits(1), "minds letter case")) << url;
      EXPECT_EQ(site.Target("SELECT * FROM t ORDER BY id; SELECT COUNT(*) FROM k"), "2|b|2\n3|c|3\n9|a|99\n0") << url;
    }
    EXPECT_EQ(site.Target("SELECT COUNT(*) FROM binlogsync_rejected_rows WHERE cause LIKE 'a row with another key%'"),
              "2");
    std::ranges::reverse(urls);
  }
}

TEST(JobSafety, AnUpsertIntoMysql8ChangesNoRowWithAnotherKey) {
  SKIP_UNLESS_INSTALLED(Flavour::kMySql84);
  JobSite site(Into::kMysql, Flavour::kMySql84);
  site.Source(
      "CREATE TABLE t (id BIGINT PRIMARY KEY, email CHAR(1) UNIQUE, n INT); CREATE TABLE u LIKE t;"
      "INSERT INTO t VALUES (1, 'a', 1), (9007199254740993, 'b', 2), (9007199254740992, 'c', 3);"
      "INSERT INTO u VALUES (9, 'a', 99), (9007199254740993, 'b', 0)");
  site.Job(
      "tables: {u: {from: t, mode: upsert, error_limit: 1, where: 'id IN (${l})'}}", "",
      fmt::format("mysql://writer:w@127.0.0.1:{}/{}", JobSource(Flavour::kMySql84).port(), site.source_database()));
  site.Exits(0, {"--set", "l=1,9007199254740993"});
  EXPECT_EQ(site.Source("SELECT n FROM u ORDER BY id"), "99\n2");
}

TEST(JobSafety, SubstitutesAreCountedAndAWrongCharsetFails) {
  JobSite site;
  site.Source(
      "CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9)) CHARSET latin1; INSERT INTO t VALUES (1, x'D6D0CEC4'), (2, "
      "x'00')");
  const auto as = [&site](const char* charset) {
    site.Job("defaults: {mode: truncate}",
             fmt::format("databases: {{{}: {{actual_charset: {}}}}}", site.source_database(), charset));
  };
  as("utf8mb4");
  EXPECT_TRUE(Has(site.Exits(1), "column v holds text that is not utf8mb4"));
  as("gbk");
  const std::string output = site.Exits(0, {"--json"});
  EXPECT_TRUE(Has(output, R"("rows_rejected":0,"values_substituted":1)"));
  EXPECT_TRUE(Has(output, "column v: substitutes stand in for 1 value"));
}

TEST(JobSafety, OdbcSharesAPostgresDatabase) {
  if (TargetKind::FromEnvironment().is_greenplum()) GTEST_SKIP();
  JobSite site;
  site.Source("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
  const std::string odbc =
      fmt::format("odbc:Driver=PostgreSQL Unicode;Servername=127.0.0.1;Port={};Database={};UID=cdc",
                  SharedPostgres().port(), site.target_database());
  for (const std::string& url : {odbc, site.TargetUrl(), odbc}) {
    site.Job(fmt::format("tables: {{{}: {{from: t, mode: truncate}}}}", url == odbc ? "a" : "b"), "", url);
    site.Exits(0);
  }
  EXPECT_EQ(site.Target("TABLE a; TABLE b; SELECT count(*) FROM binlogsync_odbc.copy_runs"), "1\n1\n6");
}

TEST(JobSafety, ParametersCompareAsTheColumnDoesAndUnknownTablesShow) {
  JobSite site;
  site.Source(
      "CREATE TABLE t (id BIGINT, email VARCHAR(9));"
      "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, '0'), (4, 'c'), (9007199254740992, 'd'), (9007199254740993, 'e')");
  const std::string name = site.source_database() + ".t";
  const std::string url = site.SourceUrl();
  WriteFile(
      site.files() / "job.yaml",
      fmt::format("source: {{url: '{0}'}}\ntarget: {{url: '{1}', schema: public}}\ncopy: {{control_query: \"VALUES "
                  "('{2}'), ('typo')\", "
                  "tables: {{{2}: {{where: 'id IN (${{l}}) OR email = ${{n}} OR id = ${{big}}'}}}}}}",
                  url.substr(0, url.rfind('/')), site.TargetUrl(), name));
  EXPECT_TRUE(Has(site.Exits(0, {"-p", "-Dl=1,2 -Dn=0 -Dbig=9007199254740993"}), "not_in_job"));
  EXPECT_EQ(site.Target("SELECT email FROM t ORDER BY id"), "a\nb\n0\ne");
}

}  // namespace
}  // namespace binlogsync::test
