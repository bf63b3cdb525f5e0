#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "tests/observe/tools.h"

namespace binlogsync::test {
namespace {

// Whether a series that is asked for is there depends on all of this having happened.
class Eventful : public Observed {
 protected:
  void SetUp() override {
    Source(
        "CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');"
        "CREATE TABLE `<img src=x>\"` (id INT PRIMARY KEY)");
    pipeline.Start();
    pipeline.Wait();
    Target("DELETE FROM t WHERE id < 3; ALTER TABLE t ADD CONSTRAINT no_poison CHECK (v <> 'poison')");
    Source(
        "UPDATE t SET v = 'new' WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4, 'a\\0b'), (5, '')");
    pipeline.Wait();
  }

  void StopOnARow() {
    Source("INSERT INTO t VALUES (6, 'poison')");
    EXPECT_EQ(AwaitStatus(".state, .loader.error.code", "stoppedtarget_refused"), 1);
  }

  std::string Dom() {
    const ScratchDirectory profile;
    std::vector<std::string> words{"chromium",
                                   "--headless",
                                   "--disable-gpu",
                                   "--disable-quic",
                                   "--no-first-run",
                                   "--disable-background-networking",
                                   "--disable-component-update",
                                   "--disable-sync",
                                   "--no-proxy-server",
                                   "--user-data-dir=" + profile.path().native(),
                                   "--virtual-time-budget=1000",
                                   "--dump-dom",
                                   "http://" + Address("loader")};
    if (geteuid() == 0) words.emplace_back("--no-sandbox");
    const std::string dom = OutputOf({.words = words});
    return dom.substr(0, dom.find("<script>"));
  }
};

TEST_F(Eventful, CountsOnceAndKeepsDriftUntilACopy) {
  EXPECT_EQ(AwaitStatus("[.tables[].drift_rows] | add", "2"), 0);
  StopOnARow();
  EXPECT_CONTAINS(Get("loader", "/healthz"), "no_poison");
  EXPECT_CONTAINS(Get("loader", "/healthz"), "\n503");
  EXPECT_CONTAINS(Get("miner", "/healthz"), "\n200");
  EXPECT_CONTAINS(pipeline.Run({"status"}).output, "[target_refused]");
  ASSERT_SOON(Lag() > 2 && Metric("errors_total.code=.target_refused") > 1);
  EXPECT_GT(Metric("backlog_segments"), 0);

  Target("ALTER TABLE t DROP CONSTRAINT no_poison");
  EXPECT_EQ(AwaitStatus(".healthy, .lag_ms", "true0"), 0);
  const std::vector<std::pair<std::string, double>> counts{
      {"rows_total.operation=.insert", 3}, {"rows_total.operation=.update", 1},
      {"rows_total.operation=.delete", 1}, {"drift_rows_total", 2},
      {"unrepaired_drift_rows", 2},        {"altered_values_total", 1},
      {R"(copied_rows_total.*\.t")", 3},   {"tables.state=.streaming", 2}};
  for (const auto& [series, value] : counts) EXPECT_EQ(Metric(series), value) << series;

  pipeline.Stop();
  EXPECT_EQ(AwaitStatus(".state, ([.tables[].drift_rows] | add)", "dead2"), 1);
  pipeline.Run({"resync", "t"});
  pipeline.CatchUp();
  AwaitStatus("[.tables[].drift_rows] | add", "0");
}

TEST_F(Eventful, ThePageShowsTablesPlotsAndTheErrorInABrowser) {
  SKIP_WITHOUT("chromium");
  StopOnARow();
  ASSERT_SOON(Jq(Get("loader", "/status.json"), ".history | length > 1") == "true");
  const std::string dom = Dom();
  for (const char* part : {"The loader is stopped: target_refused", "no_poison", "Next step: ", ">streaming<",
                           ".&lt;img src=x&gt;\"", "<path d=\"M"}) {
    EXPECT_CONTAINS(dom, part);
  }
  EXPECT_EQ(Matches(dom, "<img|NaN|undefined"), std::vector<std::string>());
}

TEST_F(Eventful, EachDashboardQueryHasDataInPrometheus) {
  SKIP_WITHOUT("prometheus");
  for (const char* stage : {"miner", "loader"}) {
    const std::string text = Get(stage, "/metrics");
    const Outcome lint = RunCommand({.words = {"promtool", "check", "metrics"}}, text.substr(0, text.rfind('\n')));
    EXPECT_EQ(lint.status, 0) << lint.output;
  }
  // A copy that cannot write its receipt stays under way.
  postgres.Run("ALTER TABLE binlogsync.target_records ADD CHECK (kind NOT LIKE 'ranges%')", target);
  Source("CREATE TABLE late (id INT PRIMARY KEY)");
  pipeline.Wait();
  pipeline.Run({"resync", "late"});

  const ScratchDirectory files;
  WriteFile(files / "prometheus.yml",
            fmt::format("global: {{scrape_interval: 250ms}}\nrule_files: ['{}/config/prometheus-rules.yml']\n"
                        "scrape_configs: [{{job_name: binlogsync, static_configs: [{{targets: ['{}', '{}']}}]}}]\n",
                        SOURCE_DIRECTORY, Address("miner"), Address("loader")));
  const Process prometheus(
      {.words = {"prometheus", "--config.file=" + (files / "prometheus.yml").native(),
                 "--storage.tsdb.path=" + (files / "data").native(), "--web.listen-address=127.0.0.1:0"},
       .output = files / "log",
       .signal_when_orphaned = SIGKILL});
  std::vector<std::string> address;
  ASSERT_SOON(!(address = Matches(ReadFile(files / "log"), R"(address=\K127\.0\.0\.1:[1-9]\d*)")).empty());

  const std::string queries =
      Jq(ProjectFile("config/grafana-dashboard.json"),
         R"(.panels[].targets[].expr | gsub("\\$pipeline"; "default") | gsub("\\$__rate_interval"; "1m") + "\n")");
  ASSERT_GE(Matches(queries, ".+").size(), 15U) << queries;
  for (const std::string& query : Matches(queries, ".+")) {
    std::string answer;
    const auto has_data = [&] {
      answer = Curl({"--data-urlencode", "query=" + query, address[0] + "/api/v1/query"});
      if (Jq(answer, R"(any(.data.result[]; .value[1] != "NaN"))") == "true") return true;
      Source("UPDATE t SET v = UUID() WHERE id = 5; DO SLEEP(0.3)");
      return false;
    };
    ASSERT_TRUE(Eventually(has_data, std::chrono::seconds(60))) << query << answer << pipeline.Log();
  }
  EXPECT_EQ(
      AwaitStatus(R"(.state, (.tables[] | select(.error) | .state, .error.code))", "stoppedcopyingtarget_refused"), 1);
}

TEST_F(Observed, LagGrowsWhileTheMinerIsSilentOrDeadOrTheSourceIsAway) {
  MySqlServer own(Flavour::kMariaDb);
  const std::string shop = own.CreateDatabase();
  own.Run("CREATE TABLE t (id INT PRIMARY KEY)", shop);
  settings.source_url = own.Url(shop);
  Reconfigure();
  pipeline.Start();
  const std::string binlog_end = own.Run("SHOW MASTER STATUS");
  EXPECT_EQ(AwaitStatus(".state, .lag_ms, .tables[0].lag_ms", "idle00"), 0);
  EXPECT_EQ(own.Run("SHOW MASTER STATUS"), binlog_end);

  const pid_t miner = std::stoi(Jq(pipeline.Run({"status", "--json"}).output, R"(.miner.process | split(":")[-1])"));
  kill(miner, SIGSTOP);
  EXPECT_EQ(AwaitStatus(".miner.state, .loader.state", "stuckidle"), 1);
  EXPECT_GT(Lag(), 9);
  pipeline.Kill(Daemon::kMiner);
  EXPECT_EQ(AwaitStatus(".miner.state", "dead"), 1);

  // The next loader and miner take up the lag, though neither can see the source.
  pipeline.Stop();
  own.Kill();
  pipeline.Start();
  EXPECT_EQ(AwaitStatus(".state, .miner.error.code", "retryingsource_unavailable"), 1);
  double first = 0;
  ASSERT_SOON((first = Lag()) >= 0);
  EXPECT_GT(first, 9);
  ASSERT_SOON(Lag() > first + 0.5);
  own.Start();
  ASSERT_SOON(Lag() == 0);
}

TEST_F(Observed, ARefusedCopyHoldsUpOnlyItsTableAndRowsSetAsideShow) {
  Source(
      "CREATE TABLE j (id INT PRIMARY KEY); CREATE TABLE k (id INT PRIMARY KEY); INSERT INTO j VALUES (1), (2), (3)");
  settings.target = {"reject_limit: 1"};
  Reconfigure();
  pipeline.Start();
  pipeline.Wait();
  Target("DELETE FROM j WHERE id > 1; ALTER TABLE j ADD CONSTRAINT few CHECK (id < 2)");
  pipeline.Run({"resync", "j"});
  EXPECT_EQ(AwaitStatus(".tables[0] | .error.code, .copied_percent", "target_refusednull"), 1);
  Source("INSERT INTO k VALUES (1)");
  ASSERT_SOON(Target("TABLE k") == "1" && Metric("errors_total.code=.target_refused") > 2);
  AwaitStatus(".state, .lag_ms", "stopped0");
  EXPECT_EQ(Target("TABLE j"), "1");
  Target("DELETE FROM k");
  pipeline.Run({"resync", "k"});
  ASSERT_SOON(Target("TABLE k") == "1");
  pipeline.Stop();
  pipeline.Start();

  Source("DELETE FROM j WHERE id = 3");
  EXPECT_EQ(AwaitStatus(".healthy, .tables[].rejected_rows", "true10"), 0);
  pipeline.Stop();
  pipeline.Start();
  AwaitStatus(".state", "idle");
  ASSERT_SOON(Metric("set_aside_rows") == 1);
}

TEST_F(Observed, AnOldBacklogShowsFromTheStart) {
  Source("CREATE TABLE t (id INT PRIMARY KEY)");
  pipeline.CatchUp();
  EXPECT_EQ(pipeline.Log().find("serving"), std::string::npos);
  Source("SET TIMESTAMP = UNIX_TIMESTAMP() - 3600; INSERT INTO t VALUES (1)");
  postgres::Connection reader = postgres.Connect(target);
  reader.Execute(fmt::format("BEGIN; LOCK TABLE {}.t", database));
  pipeline.Start();
  ASSERT_SOON(Lag() >= 3600 && Metric("stage_lag_seconds") >= 3500 && Metric("stage_lag_seconds", "miner") == 0);
  reader.Execute("ROLLBACK");
  ASSERT_SOON(Lag() == 0);
}

TEST_F(Observed, RunServesBothPortsOnceTheyAreFree) {
  pipeline.Start();
  const std::string miner = Address("miner");
  const std::string loader = Address("loader");
  const ScratchDirectory files;
  WriteFile(files / "other.yaml",
            fmt::format("name: other\nsource: {{url: '{}'}}\ntarget: {{url: '{}'}}\nstaging: {{url: '{}'}}\n"
                        "metrics: {{miner: '{}', loader: '{}'}}\n",
                        settings.source_url, settings.target_url, settings.staging_url, miner, loader));
  const auto command = [&](const char* verb) {
    return Command{.words = {PROGRAM_DIRECTORY "/binlogsync", verb, "-c", files / "other.yaml"},
                   .output = files / "log",
                   .signal_when_orphaned = SIGKILL};
  };
  const Process other(command("run"));
  ASSERT_SOON(RunCommand(command("status")).status == 0);
  pipeline.Stop();
  ASSERT_SOON(Curl({loader + "/metrics"}).find(R"(lag_seconds{pipeline="other"} 0)") != std::string::npos);
  ASSERT_SOON(Curl({miner + "/healthz"}).ends_with("\n200"));
  EXPECT_EQ(Matches(ReadFile(files / "log"), "no metrics until").size(), 2U);
  EXPECT_EQ(Matches(Curl({miner + "/metrics"}), "stage=.loader"), std::vector<std::string>());

  EXPECT_CONTAINS(Curl({"--data", "x", loader + "/"}), "\n405");
  EXPECT_CONTAINS(Curl({loader + "/nothing"}), "\n404");
  EXPECT_CONTAINS(Curl({"--header", "Long: " + std::string(9000, 'x'), loader + "/"}), "\n400");
}

TEST_F(Observed, StatusAndCheckLeaveNoTraceAndFindAPrivateStaging) {
  Source("CREATE TABLE t (id INT PRIMARY KEY)");
  settings.staging_url.clear();
  Reconfigure();
  const Outcome check = pipeline.Run({"check"});
  EXPECT_EQ(check.status, 0) << check.output;
  EXPECT_EQ(AwaitStatus(".state", "dead"), 1);
  EXPECT_FALSE(std::filesystem::exists(Matches(check.output, R"(private PostgreSQL in \K.*)").at(0)));
  EXPECT_EQ(postgres.Run("SELECT count(*) FROM pg_namespace WHERE nspname = 'binlogsync'", target), "0");
  pipeline.Start();
  EXPECT_EQ(AwaitStatus(".healthy, .tables[0].state", "truestreaming"), 0);
}

}  // namespace
}  // namespace binlogsync::test
