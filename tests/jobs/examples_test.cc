#include "tests/jobs/job_site.h"

// The jobs in config/jobs. Debian's ODBC drivers stand in for those of YashanDB and Dameng.
namespace binlogsync::test {
namespace {

std::string RunExample(JobSite& site, const std::string& name, const std::string& source_url,
                       const std::string& target_url, std::vector<std::string> words, int status = 0) {
  words.insert(words.end(),
               {"--set", "source_url=" + source_url, "--set", "target_url=" + target_url, EXAMPLE_JOBS "/" + name});
  return site.Exits(status, words);
}

std::string OdbcUrlOf(const JobSite& site) {
  return fmt::format("odbc:Driver=PostgreSQL Unicode;Servername=127.0.0.1;Port={};Database={};UID=cdc",
                     SharedPostgres().port(), site.target_database());
}

TEST(JobExamples, BringChineseTextInLatin1ColumnsOverIntact) {
  if (TargetKind::FromEnvironment().is_greenplum()) GTEST_SKIP();
  JobSite site;
  site.Source(
      "CREATE DATABASE IF NOT EXISTS test; CREATE TABLE test.sys_log (id INT PRIMARY KEY, who VARCHAR(30), what TEXT) "
      "CHARSET latin1;"
      "INSERT INTO test.sys_log VALUES (1, BINARY '王小明', BINARY '登录成功，欢迎！'), (2, 'root', NULL)");
  for (int run = 0; run < 2; ++run) {
    RunExample(site, "latin1-to-yashandb.yaml", site.SourceUrl(), OdbcUrlOf(site), {"--set", "dialect=postgresql"});
    EXPECT_EQ(site.Target("SELECT * FROM test.sys_log ORDER BY id"), "1|王小明|登录成功，欢迎！\n2|root|");
  }
}

TEST(JobExamples, FollowAWatermarkUnderAControlTableWithALogAndARetry) {
  JobSite site(Into::kMysql);
  site.Source(
      "CREATE TABLE order_detail (id BIGINT, status VARCHAR(50), amount DOUBLE, updated_at DATETIME);"
      "INSERT INTO order_detail VALUES (1, 'new', 12.5, '2023-01-01'), (2, 'new', 80, '2023-02-01');"
      "CREATE TABLE customer (user_id BIGINT, updated_at DATETIME); CREATE DATABASE etl;"
      "CREATE TABLE etl.control_table (task_name VARCHAR(255), run_flag INT, updated_at DATETIME);"
      "CREATE TABLE etl.task_log (id INT PRIMARY KEY AUTO_INCREMENT, task_name VARCHAR(50), status VARCHAR(50), "
      "log_time DATETIME);"
      "INSERT INTO etl.control_table VALUES ('order_detail', 1, NULL), ('customer', 0, NULL), ('product', 0, NULL)");
  const auto run = [&](int status) {
    return RunExample(site, "orders-by-watermark.yaml", site.SourceUrl(), site.TargetUrl(),
                      {"--json", "--set", "wait=10ms"}, status);
  };
  run(0);
  site.Source(
      "UPDATE order_detail SET status = 'paid', updated_at = NOW() WHERE id = 2;"
      "INSERT INTO order_detail VALUES (3, 'new', 1, NOW()); UPDATE etl.control_table SET run_flag = 1 WHERE task_name "
      "= 'product'");
  const std::string report = run(1);
  EXPECT_TRUE(Has(report, R"("status":"succeeded","rows_read":2,"rows_written":2)"));
  EXPECT_TRUE(Has(report, R"("attempts":2)"));
  EXPECT_EQ(site.Target("SELECT id, status, amount FROM order_detail ORDER BY id; SHOW TABLES LIKE 'customer'"),
            "1|new|12.5\n2|paid|80\n3|new|1");
  EXPECT_EQ(site.Target("SELECT task_name, GROUP_CONCAT(status ORDER BY id) FROM etl.task_log GROUP BY 1"),
            "order_detail|START,SUCCESS,START,SUCCESS\nproduct|FAIL");
  EXPECT_EQ(site.Target("SELECT task_name FROM etl.control_table WHERE updated_at IS NOT NULL"), "order_detail");
}

TEST(JobExamples, MoveAKeylessTableWithItsIndexesAndReport) {
  if (TargetKind::FromEnvironment().is_greenplum()) GTEST_SKIP();
  JobSite site;
  site.Source(
      "CREATE TABLE guest (name VARCHAR(20) NOT NULL, room MEDIUMINT NOT NULL, INDEX (name), INDEX (room, name));"
      "INSERT INTO guest VALUES ('ann', 12), ('bo', 7), ('bo', 7)");
  const std::string report = site.files() / "report.json";
  const std::string table = site.source_database() + ".guest";
  for (int run = 0; run < 2; ++run) {
    const std::string output = RunExample(site, "database-to-dameng.yaml", site.SourceUrl(), OdbcUrlOf(site),
                                          {"--set", "dialect=postgresql", "--report", report});
    EXPECT_TRUE(Has(output, "guest  succeeded              3           3         0"));
    EXPECT_TRUE(
        Has(ReadFile(report), R"("name":"guest","target":")" + table + R"(","status":"succeeded","rows_read":3)"));
    EXPECT_EQ(site.Target("SELECT *, pg_typeof(room) FROM " + table + " ORDER BY 1"),
              "ann|12|bigint\nbo|7|bigint\nbo|7|bigint");
    EXPECT_EQ(site.Target("SELECT count(*) FROM pg_indexes WHERE tablename = 'guest'"), "2");
  }
}

TEST(JobExamples, WriteFilesToo) {
  JobSite site;
  site.Source("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9)); INSERT INTO t VALUES (1, 'a')");
  const std::filesystem::path folder = site.files() / "out";
  WriteFile(
      site.files() / "job.yaml",
      fmt::format(
          "source: {{url: '{}'}}\ntarget: {{url: 'file://{}'}}\ncopy: {{tables: {{whole: {{from: t, mode: truncate}},"
          "fresh: {{from: t, incremental: id}}}}}}",
          site.SourceUrl(), folder.string()));
  site.Exits(0);
  site.Source("INSERT INTO t VALUES (2, 'b')");
  site.Exits(0);
  std::map<std::string, std::size_t> lines;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (file.path().extension() != ".jsonl") continue;
    lines[file.path().string().find("whole") == std::string::npos ? "fresh" : "whole"] +=
        std::ranges::count(ReadFile(file), '\n');
  }
  EXPECT_EQ(lines, (std::map<std::string, std::size_t>{{"fresh", 2}, {"whole", 2}}));
}

}  // namespace
}  // namespace binlogsync::test
