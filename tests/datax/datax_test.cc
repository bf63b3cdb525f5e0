// DataX's job files through the real program, from a source that is not in UTC.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <regex>
#include <set>

#include "common/mysql/connection.h"
#include "tests/support/servers.h"

namespace binlogsync::test {
namespace {

namespace fs = std::filesystem;

#define EXPECT_HAS(whole, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, whole)

constexpr const char* kStaff = R"(
  CREATE TABLE staff (badge INT, full_name VARCHAR(40), team VARCHAR(9), pay INT,
                      hired_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP) CHARSET latin1;
  INSERT INTO staff VALUES (101, 'Zoë Abara', 'ops', 900, '2023-12-31 23:30:00'),
    (102, NULL, 'ops', 700, '2024-01-01 00:30:00'), (103, 'Li Wen', NULL, 800, '2024-01-31 23:30:00'),
    (104, 'Omar Reyes', 'web', 600, '2024-02-01 00:30:00');)";

constexpr const char* kFromStaff = R"("column": ["badge", "full_name"], "connection": [{"table": ["staff"], URLS}])";

class Datax : public testing::Test {
 protected:
  struct Ran : Outcome {
    std::string printed;
  };

  void SetUp() override {
    Source(fmt::format("CREATE USER IF NOT EXISTS etl IDENTIFIED BY 'p@ss/1'; GRANT ALL ON {}.* TO etl;", database));
    Source(kStaff);
  }

  std::string Source(const std::string& script) { return source.Run(script, database); }

  Command CommandFor(const fs::path& file, const std::string& more) {
    return {.words = {"sh", "-c", R"(cd "$1" && XDG_STATE_HOME=$1 exec "$0" copy "$2" -p "$3" > printed)",
                      BINLOGSYNC_PROGRAM, scratch.path(), file,
                      fmt::format("-Dserver=127.0.0.1:{} -Ddatabase={} -Duser=etl -Dsecret=p@ss/1 {}", source.port(),
                                  database, more)}};
  }

  Ran RunFile(const fs::path& file, const std::string& more = "") {
    const Outcome outcome = RunCommand(CommandFor(file, more));
    return {outcome, ReadFile(scratch / "printed")};
  }

  Ran RunText(const std::string& text, const std::string& more = "") {
    WriteFile(scratch / "job.json", text);
    return RunFile("job.json", more);
  }

  // URLS and URL stand for the source's JDBC URL, as readers and as writers take it.
  static std::string Job(const std::string& reader, const std::string& writer_name, const std::string& writer,
                         const std::string& setting = "") {
    const std::string url = R"("jdbc:mysql://${server}/$database")";
    const std::string text = fmt::format(
        R"({{"job": {{"setting": {{{}}}, "content": [{{
          "reader": {{"name": "mysqlreader", "parameter": {{"username": "$user", "password": "${{secret}}", {}}}}},
          "writer": {{"name": "{}", "parameter": {{{}}}}}}}]}}}})",
        setting, reader, writer_name, writer);
    const auto with = [](const std::string& in, const char* word, const std::string& by) {
      return std::regex_replace(in, std::regex(word), by, std::regex_constants::format_sed);
    };
    return with(with(text, "URLS", R"("jdbcUrl": [)" + url + "]"), "URL", R"("jdbcUrl": )" + url);
  }

  // The contents of the files that DataX would have named so, sorted.
  std::multiset<std::string> Written(const std::string& prefix) {
    std::multiset<std::string> contents;
    for (const auto& entry : fs::directory_iterator(scratch / "out")) {
      const std::regex form(prefix + "__[0-9a-f]{8}(_[0-9a-f]{4}){3}_[0-9a-f]{12}");
      if (std::regex_match(entry.path().filename().string(), form)) contents.insert(ReadFile(entry));
    }
    return contents;
  }

  MySqlServer& source = SharedMySql(Flavour::kMariaDb, {"--default-time-zone=+08:00"});
  std::string database = source.CreateDatabase();
  ScratchDirectory scratch;
};

TEST_F(Datax, TheExamplePrintsColumns) {
  const Ran ran = RunFile(EXAMPLES "datax-print.json");
  ASSERT_EQ(ran.status, 0) << ran.output;
  EXPECT_EQ(ran.printed, "101\tZoë Abara\n102\tnull\n103\tLi Wen\n104\tOmar Reyes\n");
  EXPECT_EQ(RunFile(EXAMPLES "datax-print.json").printed, ran.printed);
}

TEST_F(Datax, TheExamplePrintsAPeriodInTheServersZone) {
  const Ran ran =
      RunFile(EXAMPLES "datax-print-period.json", "-Dsince='2024-01-01 00:00:00' -Duntil='2024-02-01 00:00:00'");
  EXPECT_EQ(ran.printed, "102\tnull\n103\tLi Wen\n") << ran.output;
  EXPECT_HAS(RunFile(EXAMPLES "datax-print-period.json").output, "${since} has no value");
}

TEST_F(Datax, TheExampleRefillsAMysqlTable) {
  Source(
      "CREATE TABLE founders (badge INT, full_name VARCHAR(40), team VARCHAR(9), pay INT) CHARSET latin1;"
      "INSERT INTO founders (badge) VALUES (1)");
  for (int run = 0; run < 2; ++run) {
    const Ran ran = RunFile(EXAMPLES "datax-mysql.json");
    ASSERT_EQ(ran.status, 0) << ran.output;
    EXPECT_EQ(Source("SELECT * FROM founders"), Source("SELECT badge, full_name, team, pay FROM staff LIMIT 3"));
  }
}

TEST_F(Datax, MysqlWriteModesAndErrorLimits) {
  Source(
      "CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(40), local DATETIME, zoned TIMESTAMP NULL, own INT DEFAULT 0)");
  const auto run = [&](const std::string& mode, const std::string& setting) {
    Source("DELETE FROM t; INSERT INTO t (id, name, own) VALUES (103, 'old', 7)");
    const Ran ran = RunText(Job(
        R"("column": ["badge, full_name", "hired_at", "hired_at"], "connection": [{"table": ["staff"], URLS}])",
        "mysqlwriter",
        R"("username": "etl", "password": "$secret", "column": ["`id`", "name", "local", "zoned"], "writeMode": ")" +
            mode + R"(", "connection": [{"table": ["t"], URL}])",
        setting));
    return fmt::format("{} {}", ran.status, Source("SELECT (SELECT COUNT(*) FROM t), name, own FROM t WHERE id = 103"));
  };
  EXPECT_EQ(run("insert", R"("errorLimit": {"record": 0})").substr(0, 1), "1");
  EXPECT_EQ(run("insert", R"("errorLimit": {"percentage": 0.2})").substr(0, 1), "1");
  EXPECT_EQ(run("REPLACE", ""), "0 4\tLi Wen\t0");
  EXPECT_EQ(run("update (id)", ""), "0 4\tLi Wen\t7");
  EXPECT_EQ(Source("SELECT local, zoned FROM t LIMIT 1"), "2023-12-31 23:30:00\t2023-12-31 23:30:00");
  EXPECT_EQ(Source("SELECT MIN(logged_at) > NOW() - INTERVAL 1 HOUR FROM binlogsync_copy_runs"), "1");
  EXPECT_EQ(run("insert", R"("errorLimit": {"record": "1", "percentage": 0.01})"), "0 4\told\t7");
}

TEST_F(Datax, MysqlRoundsAsInAPlainInsert) {
  const std::string values =
      "seq / 3, seq / 2, '2024-01-02 03:04:05' + INTERVAL seq HOUR, TIMESTAMP'2024-01-02 03:04:05.678'";
  Source(
      "CREATE TABLE t (a DECIMAL(10,2), b INT, c DATE, d DATETIME(1)); CREATE TABLE plain LIKE t;"
      "INSERT INTO plain SELECT " +
      values + " FROM seq_1_to_100");
  const Ran ran = RunText(
      Job(R"("connection": [{"querySql": ["SELECT )" + values + R"( FROM seq_1_to_100"], URLS}])", "mysqlwriter",
          R"("username": "etl", "password": "$secret", "column": ["*"], "connection": [{"table": ["t"], URL}])"));
  EXPECT_EQ(Source("SELECT * FROM t"), Source("SELECT * FROM plain")) << ran.output;
}

TEST_F(Datax, AnEmptyStringIsNullInANumericColumn) {
  const std::string table = "CREATE TABLE t (n int, price decimal(5,2), note varchar(5))";
  const std::string reader =
      R"("connection": [{"querySql": ["SELECT '', '', '' UNION ALL SELECT '7', '1.5', 'x'"], URLS}])";
  const std::string rows =
      "SELECT concat(coalesce(n, -1), '/', coalesce(price, -1.00), '/', note) FROM t ORDER BY note";
  const std::string into_mysql =
      R"("username": "etl", "password": "$secret", "column": ["*"], "connection": [{"table": ["t"], URL}])";
  Source(table);
  RunText(Job(reader, "mysqlwriter", into_mysql));
  EXPECT_EQ(Source(rows), "-1/-1.00/\n7/1.50/x");
  Source("DELETE FROM t");
  RunText(Job(reader, "mysqlwriter", into_mysql + R"(, "emptyAsNull": false)"));
  EXPECT_EQ(Source(rows), "7/1.50/x");

  PostgresServer& server = SharedPostgres();
  const std::string target = server.CreateDatabase();
  server.Run(table + "; GRANT ALL ON t TO PUBLIC", target);
  const Ran ran = RunText(Job(reader, "postgresqlwriter",
                              fmt::format(R"("username": "cdc", "password": "", "column": ["*"], "connection":
      [{{"table": ["t"], "jdbcUrl": "jdbc:postgresql://127.0.0.1:{}/{}"}}])",
                                          server.port(), target)));
  EXPECT_EQ(server.Run(rows, target), "-1/-1.00/\n7/1.50/x") << ran.output;
}

TEST_F(Datax, PreSqlRunsAgainAfterAFailureButNotOnTheSourceTable) {
  Source("CREATE TABLE t (badge INT)");
  const auto run = [this](const std::string& table) {
    return RunText(
        Job(R"("connection": [{"querySql": ["select badge from staff"], URLS}])", "mysqlwriter",
            R"x("username": "etl", "password": "$secret", "column": ["badge"], "preSql": ["delete from @table where badge > 0"],
           "postSql": ["insert into notyet values (1)"], "connection": [{"table": ["$into"], URL}])x"),
        "-Dinto=" + table);
  };
  EXPECT_HAS(run("t").output, "the statement \"insert into notyet");
  Source("CREATE TABLE notyet (n INT); DELETE FROM staff WHERE badge > 101");
  EXPECT_EQ(run("t").status, 0);
  EXPECT_HAS(run("staff").output, "both read and written");
  EXPECT_EQ(Source("SELECT badge FROM t; SELECT badge FROM staff"), "101\n101");
}

TEST_F(Datax, ShardsGoIntoPostgresByPosition) {
  PostgresServer& server = SharedPostgres();
  const std::string target = server.CreateDatabase();
  server.Run("ALTER DATABASE " + target +
                 " SET timezone = 'Asia/Shanghai'; CREATE SCHEMA ods; CREATE TABLE ods.log (what text);"
                 R"(CREATE TABLE ods.sale (id int, "Label" text, origin text, day date, zoned timestamptz);)"
                 "CREATE TABLE ods.part0 (id int CHECK (id > 1)); CREATE TABLE ods.part1 (id int); INSERT INTO "
                 "ods.sale VALUES (0)",
             target);
  Source(
      "CREATE TABLE s_09 (id INT, day DATE, at DATETIME); CREATE TABLE s_10 LIKE s_09;"
      "INSERT INTO s_09 SELECT seq, '0000-00-00', '2024-01-01 08:00:00' FROM seq_1_to_50; INSERT INTO s_09 (id) VALUES "
      "(NULL);"
      "INSERT INTO s_10 SELECT seq, '2024-03-04', NULL FROM seq_51_to_99");
  const auto run = [&](const std::string& columns, const std::string& writer, const std::string& fields,
                       const std::string& table) {
    return RunText(
        Job(fmt::format(R"("column": [{}], "splitPk": "id", "where": "id IS NULL OR id <> 7;", "connection": [{{
          "table": ["s_[09-10]"], "jdbcUrl": ["jdbc:mysql://127.0.0.1:{}/x", "jdbc:mysql://$server/$database?useSSL=false"]}}])",
                        columns, FreePort()),
            writer,
            fmt::format(R"("username": "cdc", "password": "", {}, "connection": [{{"table": ["{}"],
          "jdbcUrl": "jdbc:postgresql://127.0.0.1:{}/{}?currentSchema=ods"}}])",
                        fields, table, server.port(), target),
            R"("speed": {"channel": "3"})"));
  };
  const Ran ran = run(R"x("`id`", "concat('n', id)", "'shop'", "day", "at")x", "postgresqlwriter",
                      R"x("column": ["ID", "\"Label\"", "origin", "day", "zoned"], "preSql": ["truncate @table"],
                          "postSql": ["insert into log select '@table_' || count(*) from @table"])x",
                      "Sale");
  ASSERT_EQ(ran.status, 0) << ran.output;
  EXPECT_EQ(server.Run(R"(SELECT * FROM ods.sale WHERE id IN (1, 7, 99) ORDER BY id; TABLE ods.log)", target),
            "1|n1|shop||2024-01-01 00:00:00+00\n99|n99|shop|2024-03-04|\nSale_99");

  EXPECT_EQ(run(R"("id")", "gpdbwriter", R"("column": ["*"])", "part[0-1]").status, 1);
  server.Run("TRUNCATE ods.part0, ods.part1", target);
  const Ran lenient =
      run(R"("id")", "gpdbwriter", R"("column": ["*"], "segment_reject_limit": 2, "num_copy_writer": 2)", "part[0-1]");
  EXPECT_EQ(lenient.status, 0) << lenient.output;
  EXPECT_EQ(server.Run("SELECT count(*) FROM ods.part0 UNION ALL SELECT count(*) FROM ods.part1", target), "49\n49");
}

TEST_F(Datax, TextFilesHaveItsNamesAndValues) {
  Source(
      "CREATE TABLE t (s VARCHAR(20), day DATE, at TIMESTAMP(3) NULL, flag BIT(1), raw BLOB);"
      "INSERT INTO t VALUES (' 乗,\"😀 ', '0000-00-00', '2024-05-06 07:08:09.123', 1, 'ab'), ('#''', '2024-01-02', "
      "NULL, 0, NULL)");
  const auto write = [&](const std::string& name, const std::string& fields) {
    return RunText(Job(R"("column": ["*"], "connection": [{"table": ["t"], URLS}])", "txtfilewriter",
                       fmt::format(R"("path": "out", "fileName": "{}", {})", name, fields)));
  };
  const std::vector<std::pair<std::string, std::string>> expected{
      {"", " 乗,\"😀 ,null,2024-05-06 07:08:09,true,ab\n#',2024-01-02,null,false,null\n"},
      {R"("fileFormat": "csv", "encoding": "GBK", "header": ["s", "d"], "nullFormat": "\\N", "dateFormat": "yyyy/MM/dd",
          "byteEncoding": "base64")",
       "s,d\n\"\x81\\,\"\"?\",\\N,2024/05/06,true,YWI=\n\"#'\",2024/01/02,\\N,false,\\N\n"},
      {R"("fileFormat": "sql", "table": "x", "quoteChar": "`", "header": ["a", "b", "c", "d", "e"])",
       "INSERT INTO `x` (`a`,`b`,`c`,`d`,`e`) VALUES(' 乗,\"😀 ',NULL,'2024-05-06 07:08:09','true','ab');\n"
       "INSERT INTO `x` (`a`,`b`,`c`,`d`,`e`) VALUES('#''','2024-01-02',NULL,'false',NULL);\ncommit;\n"}};
  fs::create_directory(scratch / "out");
  WriteFile(scratch / "out/t_by_datax", "old");
  WriteFile(scratch / "out/other", "stays");
  for (const auto& [fields, rows] : expected) {
    const Ran ran = write("t", R"("writeMode": "truncate", )" + fields);
    ASSERT_EQ(ran.status, 0) << ran.output;
    EXPECT_EQ(Written("t"), std::multiset{rows});
  }
  EXPECT_FALSE(fs::exists(scratch / "out/t_by_datax"));
  EXPECT_EQ(ReadFile(scratch / "out/other"), "stays");
  EXPECT_HAS(write("t", R"("writeMode": "nonConflict")").output, "writeMode is nonConflict");
  EXPECT_EQ(write("t", R"("writeMode": "append")").status, 0);
  EXPECT_EQ(Written("t").size(), 2);
  EXPECT_EQ(write("u", R"("writeMode": "nonConflict", "compress": "bzip2")").status, 0);
  ASSERT_EQ(Written("u").size(), 1);
  EXPECT_EQ(OutputOf({.words = {"bzip2", "-dc"}}, *Written("u").begin()), expected[0].second);
}

TEST_F(Datax, TheStreamWriterCountsOrWritesOneFile) {
  const Ran silent = RunText(Job(kFromStaff, "streamwriter", R"("print": "false")"));
  EXPECT_EQ(silent.printed, "");
  EXPECT_HAS(silent.output, "4 rows written");
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(RunText(Job(R"("connection": [{"querySql": ["select 1, 2", "select 3, null"], URLS}])", "streamwriter",
                          R"("path": "out", "fileName": "f", "fieldDelimiter": "|")"))
                  .status,
              0);
    EXPECT_EQ(ReadFile(scratch / "out/f"), "1|2\n3|null\n");
  }
}

TEST_F(Datax, AFileWorksAsPeopleSaveIt) {
  const std::string job = Job(R"x('column': ["concat('员工', badge)",], # GBK
      "where": "badge > 101
         and badge < ${end}", /* a "remark */ "connection": [{"table": "`staff`", URLS}])x",
                              "streamwriter", "");
  const auto iconv = [](const std::string& text, const char* to) {
    return OutputOf({.words = {"iconv", "-f", "UTF-8", "-t", to}}, text);
  };
  for (const std::string& text :
       {job, "\xEF\xBB\xBF" + std::regex_replace(job, std::regex("\n"), "\r\n"), iconv(job, "UTF-16"),
        std::regex_replace(job, std::regex("GBK"), iconv("乗", "GBK"))}) {
    const Ran ran = RunText(text, "-Dend=103");
    EXPECT_EQ(ran.printed, "员工102\n") << ran.output;
  }
  EXPECT_HAS(RunText(iconv(job, "GBK"), "-Dend=103").output, "job.json, line 2: holds bytes that are not UTF-8");
  EXPECT_HAS(RunText("{\"job\":\n{\"a\": 1，}}").output, "job.json, line 2: not JSON");
}

TEST_F(Datax, WhatIsNotSupportedIsRefusedByNameBeforeAnyWrite) {
  const std::string job =
      Job(kFromStaff, "mysqlwriter", R"("username": "etl", "password": "$secret", "column": ["badge", "full_name"],
      "preSql": ["delete from staff"], "connection": [{"table": ["other"], URL}])");
  Source("CREATE TABLE other LIKE staff");
  const std::vector<std::array<std::string, 3>> changes{
      {"mysqlreader", "oraclereader", "reader.name: oraclereader is not supported"},
      {"mysqlwriter", "hdfswriter", "writer.name: hdfswriter is not supported"},
      {R"("writer":)", R"("transformer": [{"name": "dx_filter"}], "writer":)",
       "content[0].transformer: is not supported"},
      {"}}]}}", R"(}}, {"reader": 1}]}})", "job.content[1]: DataX would pass over it"},
      {R"("column")", R"("wehre": "1 = 0", "column")", "reader.parameter.wehre: is not supported"},
      {R"("table")", R"("querySql": ["select 1"], "table")", "needs either table or querySql"},
      {R"("preSql")", R"("writeMode": "insert ignore", "preSql")", "writeMode: insert ignore is not supported"},
      {"$database\"}", "$database?sessionVariables=a=1\"}", "the parameter sessionVariables is not supported"},
      {R"("etl", "password": "$secret", "column": ["badge", )", R"("etl", "password": "$secret", "column": [)",
       "2 columns are read, and 1 of"},
  };
  for (const auto& [part, changed, message] : changes) {
    const Ran ran = RunText(std::string(job).replace(job.find(part), part.size(), changed));
    EXPECT_EQ(ran.status, 2) << changed;
    EXPECT_HAS(ran.output, message);
    EXPECT_EQ(ran.output.find("p@ss"), std::string::npos);
  }
  EXPECT_EQ(Source("SELECT COUNT(*) FROM staff"), "4");
}

TEST_F(Datax, ParametersLeaveTheProcessList) {
  mysql::Connection holder(source.root());
  holder.Query("LOCK TABLES " + database + ".staff WRITE");
  Process job(CommandFor(EXAMPLES "datax-print.json", ""));
  ASSERT_TRUE(
      Eventually([&] { return !Source("SELECT id FROM information_schema.processlist WHERE user = 'etl'").empty(); }));
  const auto shown = [&] { return ReadFile(fmt::format("/proc/{}/cmdline", job.id())); };
  EXPECT_TRUE(Eventually([&] { return shown().find("-Dserver=*") != std::string::npos; }));
  EXPECT_EQ(shown().find("p@ss"), std::string::npos);
  holder.Query("UNLOCK TABLES");
  EXPECT_EQ(job.Wait(), 0);
}

}  // namespace
}  // namespace binlogsync::test
