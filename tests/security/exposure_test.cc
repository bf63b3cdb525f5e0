// What operators, monitoring systems and other users of the machine get to see.

#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>

#include "common/mysql/connection.h"
#include "tests/pipeline/fixture.h"

namespace binlogsync::test {
namespace {

class Exposure : public PipelineFixture {
 protected:
  Exposure() {
    settings.top_level = {"log_level: debug", fmt::format("metrics: {{miner: '127.0.0.1:{}', loader: '127.0.0.1:{}'}}",
                                                          miner_port, loader_port)};
    Reconfigure();
  }

  static std::string Get(std::uint16_t port, const std::string& path) {
    return OutputOf(
        {{"curl", "--silent", "--show-error", "--noproxy", "*", fmt::format("127.0.0.1:{}{}", port, path)}});
  }

  std::string Terminal() {
    std::string text =
        pipeline.Run({"wait", "--timeout", "0"}).output + pipeline.Run({"verify", "--timeout", "0.1"}).output;
    for (const char* verb : {"status", "check", "rejected"}) text += pipeline.Run({verb}).output;
    return text + pipeline.Log();
  }

  std::string Everything() {
    return Terminal() + pipeline.Run({"status", "--json"}).output + Get(miner_port, "/metrics") +
           Get(loader_port, "/metrics") + Get(loader_port, "/") + Get(loader_port, "/status.json") +
           Target(
               "SET bytea_output = escape; TABLE binlogsync.staging_heartbeats; TABLE binlogsync.staging_pipelines;"
               "SELECT body FROM binlogsync.target_records WHERE kind = 'error'");
  }

  void AwaitLog(const std::string& text) {
    ASSERT_TRUE(Eventually([&] { return pipeline.Log().find(text) != std::string::npos; }, std::chrono::seconds(60)))
        << text << "\n"
        << pipeline.Log();
  }

  std::uint16_t miner_port = FreePort();
  std::uint16_t loader_port = FreePort();
};

// The line that has the marker, if there is one.
std::string LineWith(const std::string& text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  if (at == std::string::npos) return "";
  const std::size_t start = text.rfind('\n', at) + 1;
  return text.substr(start, text.find('\n', at) - start);
}

// Each secret holds these digits, which fit every type.
constexpr const char* kMarker = "98765432109";

TEST_F(Exposure, NoValueShowsWhenTheTargetRefusesIt) {
  struct Case {
    const char* target_type;
    const char* value;
  };
  const std::vector<Case> cases{
      {"integer", "98765432109"},     {"integer", "x\"\\n\"98765432109"},
      {"date", "98765432109"},        {"uuid", "98765432109"},
      {"json", "{98765432109"},       {"int[]", "98765432109"},
      {"varchar(3)", "98765432109"},  {"numeric(3)", "98765432109"},
      {"real", "98765432109e99"},     {"text CHECK (v = '')", "98765432109"},
      {"text UNIQUE", "98765432109"}, {"text, required int NOT NULL DEFAULT nullif(1, 1)", "98765432109"}};
  const auto each = [&](const char* form) {
    std::string script;
    for (std::size_t place = 0; place < cases.size(); ++place) {
      script += fmt::format(fmt::runtime(form), place, cases[place].target_type, cases[place].value);
    }
    return script;
  };
  Source(each("CREATE TABLE t{0} (id INT PRIMARY KEY, v TEXT);"));
  Target(each("CREATE TABLE t{0} (id int PRIMARY KEY, v {1});"));
  settings.target = {"reject_limit: 100"};
  Reconfigure();
  pipeline.Start();
  pipeline.Wait();
  Source(each("INSERT INTO t{0} VALUES (1, '{2}'), (2, '{2}');"));
  pipeline.Wait();
  EXPECT_CONTAINS(pipeline.Run({"rejected"}).output, "23 rows");
  EXPECT_EQ(LineWith(Everything(), kMarker), "");

  pipeline.Stop();
  settings.target.clear();
  Reconfigure();
  ASSERT_EQ(pipeline.Run({"resync", "t?"}).status, 0);
  pipeline.Start();
  AwaitLog("[target_refused]");
  Source("INSERT INTO t10 VALUES (3, '98765432109')");
  AwaitLog("stopped after");
  EXPECT_EQ(LineWith(Everything(), kMarker), "");
}

TEST_F(Exposure, NoStatementOrPasswordOrDifferenceShows) {
  Source(
      "CREATE USER marked IDENTIFIED BY 'a98765432109'; GRANT ALL ON *.* TO marked; CREATE TABLE t (id INT PRIMARY "
      "KEY, v TEXT)");
  settings.source_url = fmt::format("mysql://marked:a98765432109@127.0.0.1:{}/{}", source.port(), database);
  settings.target_url = postgres.Url(target, "cdc:b98765432109");
  settings.staging_url = postgres.Url(target) + "?password=c98765432109";
  Reconfigure();
  pipeline.Start();
  pipeline.Wait();
  pipeline.Kill(Daemon::kLoader);
  Source(
      "CREATE USER other IDENTIFIED BY 'd98765432109'; GRANT SELECT ON *.* TO other IDENTIFIED BY 'e98765432109';"
      "SET STATEMENT max_statement_time = 9 FOR ALTER USER other IDENTIFIED BY 'f98765432109';"
      "CREATE SERVER s FOREIGN DATA WRAPPER mysql OPTIONS (USER 'u', HOST '127.0.0.1', PASSWORD 'g98765432109');"
      "DROP USER other; CREATE TABLE last (id INT)");
  std::string staged;
  ASSERT_TRUE(
      Eventually([&] { return (staged = pipeline.Run({"inspect"}).output).find("TABLE last") != std::string::npos; }));
  EXPECT_EQ(LineWith(staged, kMarker), "");
  pipeline.Start(Daemon::kLoader);
  Source(
      "INSERT INTO t VALUES (1, '98765432109\\0'); ALTER TABLE t ADD w TEXT DEFAULT (CONCAT(v, '98765432109'));"
      "SET sql_mode = ORACLE; CREATE TABLE odd (n NUMBER DEFAULT 98765432109, r RAW(20) DEFAULT '98765432109');"
      "SET STATEMENT sql_mode = '' FOR ALTER TABLE odd ADD \"98\" TEXT DEFAULT '\\\\98765432109';"
      "SET sql_mode = '', binlog_format = STATEMENT; INSERT INTO t (id, v) VALUES (2, '98765432109')");
  pipeline.Wait();
  EXPECT_CONTAINS(pipeline.Log(), "odd will be copied again");
  Target("UPDATE t SET v = 'x98765432109' WHERE id = 2");
  Source(
      "SET GLOBAL binlog_format = STATEMENT; SET binlog_format = STATEMENT; UPDATE t SET w = '98765432109' WHERE id = "
      "1");
  AwaitLog("not ROW");
  std::string seen = Everything();
  Source("SET GLOBAL binlog_format = ROW; ALTER USER marked IDENTIFIED BY 'changed'; KILL USER marked");
  AwaitLog("Access denied");
  seen += Everything();
  EXPECT_EQ(LineWith(seen, kMarker), "");
}

TEST_F(Exposure, ThePrivateStagingIsClosedAndNoProcessShowsAPassword) {
  Source("CREATE TABLE t (v INT); INSERT INTO t VALUES (1)");
  const ScratchDirectory folder;
  const std::filesystem::path state = folder / "state";
  WriteFile(folder / "c.yaml",
            fmt::format("state_directory: state\nsource: {{url: '{}'}}\ntarget: {{url: '{}'}}\n{}\n",
                        source.Url(database), postgres.Url(target, "cdc:b98765432109"), settings.top_level[1]));
  const std::string program = PROGRAM_DIRECTORY "/binlogsync";
  const mode_t usual = umask(0);
  Process run(
      {.words = {program, "run", "-c", folder / "c.yaml"}, .output = folder / "log", .signal_when_orphaned = SIGKILL});
  umask(usual);
  OutputOf({{program, "wait", "--timeout", "100", "-c", folder / "c.yaml"}});
  ASSERT_TRUE(Eventually([&] { return std::filesystem::exists(state / "staging/server/data/.s.PGSQL.5432"); }));

  // Others may pass through the state directory, but into nothing that is in it.
  using enum std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(state).permissions() & (group_write | others_read | others_write), none);
  for (const auto& entry : std::filesystem::directory_iterator(state)) {
    EXPECT_EQ(entry.status().permissions() & (group_read | group_write | others_all), none) << entry.path();
  }
  for (const char* inner :
       {"staging/server", "staging/server/data", "staging/server/data/.s.PGSQL.5432", "staging/postgres.log"}) {
    EXPECT_EQ(std::filesystem::status(state / inner).permissions() & (group_all | others_all), none) << inner;
  }
  const std::string server = ReadFile(state / "staging/server/data/postmaster.pid");
  const std::string words = ReadFile("/proc/" + server.substr(0, server.find('\n')) + "/cmdline");
  EXPECT_NE(words.find(std::string("--listen_addresses=") + '\0'), std::string::npos);
  EXPECT_EQ(LineWith(words + ReadFile(fmt::format("/proc/{}/cmdline", run.id())), kMarker), "");
  run.Signal(SIGTERM);
  EXPECT_EQ(run.Wait(), 0) << ReadFile(folder / "log");
}

TEST_F(Exposure, HostileNamesLabelsAndValuesStayData) {
  const std::string hostile = "'\"`;--$$\\\x1B[2J\xC2\x9B\n<img src=x>{}%s";
  database = "d" + hostile;
  const std::string table = mysql::QuoteName({database, "t" + hostile});
  const std::string child = mysql::QuoteName({database, "k" + hostile});
  const std::string text = mysql::QuoteText(hostile);
  mysql::Connection root(source.root());
  const auto run = [&](const char* form) {
    root.Query(fmt::format(fmt::runtime(form), table, child, mysql::QuoteName("c" + hostile),
                           mysql::QuoteName("e" + hostile), text));
  };
  root.Query("CREATE DATABASE " + mysql::QuoteName(database));
  run("CREATE TABLE {0} ({2} VARCHAR(99) PRIMARY KEY, {3} ENUM({4}, 'b') DEFAULT {4}, INDEX {3} ({3}))");
  run("INSERT INTO {0} ({2}) VALUES ({4}), ('b')");
  settings.source_url = source.Url("");
  settings.source = {"databases: ['d*img*']"};
  settings.target = {"indexes: true", "reject_limit: 9"};
  Reconfigure();
  pipeline.Start();
  pipeline.Wait();
  run("CREATE TABLE {1} ({2} VARCHAR(99), CONSTRAINT {3} FOREIGN KEY ({2}) REFERENCES {0} ({2}) ON UPDATE CASCADE)");
  run("INSERT INTO {1} VALUES ({4})");
  run("UPDATE {0} SET {2} = CONCAT({2}, {2})");
  run("ALTER TABLE {1} ADD {3} VARCHAR(99) NOT NULL DEFAULT {4}");
  pipeline.Wait();
  ASSERT_EQ(pipeline.Run({"resync", "t*"}).status, 0);
  pipeline.Wait();
  const std::string copy = postgres::QuoteName(database) + "." + postgres::QuoteName("k" + hostile);
  const std::string parent = postgres::QuoteName(database) + "." + postgres::QuoteName("t" + hostile);
  postgres::Connection reader = postgres.Connect(target);
  EXPECT_EQ(reader.Run("TABLE " + copy).Text(0, 0), hostile + hostile);
  EXPECT_EQ(reader.Run("TABLE " + copy).Text(0, 1), hostile);
  EXPECT_EQ(reader.Run("TABLE " + parent).Text(0, 1), hostile);
  EXPECT_EQ(pipeline.Run({"verify"}).status, 0);

  // A difference and a rejected row have their keys printed.
  reader.Execute("DELETE FROM " + parent + "; ALTER TABLE " + parent + " ADD CHECK (false)");
  run("INSERT INTO {0} ({2}) VALUES ({4})");
  pipeline.Wait();
  const std::string terminal = Terminal();
  EXPECT_CONTAINS(terminal, "<img src=x>");
  for (const char* control : {"\x1B", "\xC2\x9B", "\n<img"}) EXPECT_EQ(LineWith(terminal, control), "");
  const std::string metrics = Get(loader_port, "/metrics");
  EXPECT_CONTAINS(metrics, R"(table="d'\"`;--$$\\)");
  EXPECT_EQ(LineWith(metrics, "\n<img"), "");
  const std::string page = Get(loader_port, "/");
  for (const char* markup : {"<img", "innerHTML", "insertAdjacentHTML", "document.write"})
    EXPECT_EQ(LineWith(page, markup), "");
  EXPECT_EQ(OutputOf({{"jq", "--join-output", "[.status.tables[].name] | min"}}, Get(loader_port, "/status.json")),
            database + ".k" + hostile);
  root.Query("DROP DATABASE " + mysql::QuoteName(database));
}

}  // namespace
}  // namespace binlogsync::test
