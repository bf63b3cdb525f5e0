#include <csignal>

#include "tests/jobs/job_site.h"
#include "tests/support/proxy.h"

namespace binlogsync::test {
namespace {

constexpr int kKilled = 128 + SIGKILL;
constexpr const char* kSource =
    "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t SELECT seq, seq FROM seq_1_to_300";
constexpr const char* kAllRowsOnce = "300|45150";

class JobRetries : public OnEachKind {
 protected:
  JobRetries() { Source(kSource); }

  std::string Rows() { return Target("SELECT count(*), sum(v) FROM t"); }
};
INSTANTIATE_FOR_EACH_KIND(JobRetries);

TEST_P(JobRetries, NeverDoubleRowsAfterAKill) {
  for (const std::string mode :
       {"insert", "insert, before: DELETE FROM @table", "insert, incremental: id", "upsert", "truncate"}) {
    Job("workers: 1, defaults: {batch_rows: 100, mode: " + mode + "}");
    for (const char* failpoint :
         {"copy.before_range_commit:2", "copy.after_range_commit:3", "copy.before_publish_commit:1"}) {
      // With no key, nothing but the receipts keeps a row from being added twice.
      Target(mode == "upsert" ? "DROP TABLE IF EXISTS t" : "DROP TABLE IF EXISTS t; CREATE TABLE t (id INT, v INT)");
      ASSERT_EQ(RunCommand(Copy({}, failpoint)).status, kKilled) << mode << " at " << failpoint;
      Exits(0);
      EXPECT_EQ(Rows(), kAllRowsOnce) << mode << " at " << failpoint;
    }
  }
}

TEST_P(JobRetries, StartAfreshInATableThatWasEmptiedOrNeverIndexed) {
  Job("workers: 1, defaults: {batch_rows: 100}");
  ASSERT_EQ(RunCommand(Copy({}, "copy.after_range_commit:2")).status, kKilled);
  Target("DELETE FROM t");
  Exits(0);
  EXPECT_EQ(Rows(), kAllRowsOnce);
  EXPECT_ANY_THROW(Target("INSERT INTO t VALUES (1, 1)"));
}

TEST_P(JobRetries, LeaveTheOldRowsUntilAllNewOnesAreThere) {
  Job("workers: 1, defaults: {batch_rows: 100, mode: truncate}");
  Exits(0);
  Source("UPDATE t SET v = 1");
  ASSERT_EQ(RunCommand(Copy({}, "copy.after_range_commit:2")).status, kKilled);
  EXPECT_EQ(Rows(), kAllRowsOnce);
  Exits(0);
  EXPECT_EQ(Rows(), "300|300");
}

TEST_P(JobRetries, OutliveACommitWithNoAnswerWhereverItComes) {
  if (!is_mysql() && TargetKind::FromEnvironment().is_greenplum()) GTEST_SKIP();
  Proxy proxy(is_mysql() ? mysql().port() : SharedPostgres().port());
  Target("CREATE TABLE t (id INT, v INT); CREATE TABLE ends (n INT)");
  // One worker and one piece give six commits: the start, the job's first statements, the plan, the rows, the table's
  // end and the job's.
  Job("workers: 1, retries: 2, retry_wait: 10ms, before: SELECT 1, after: INSERT INTO ends VALUES (1), defaults: "
      "{after: INSERT INTO ends VALUES (10)}",
      "", proxy.Through(TargetUrl()));
  Exits(0);
  for (unsigned passed = 0; passed < 6; ++passed) {
    Target("DELETE FROM t; DELETE FROM ends");
    proxy.LoseAnswerTo("COMMIT", Proxy::Fault::kCut, "", passed);
    Exits(0);
    ASSERT_TRUE(proxy.HasLostAnswer());
    EXPECT_EQ(Rows(), kAllRowsOnce) << passed;
    EXPECT_EQ(Target("SELECT sum(n) FROM ends"), "11") << passed;
  }
}

TEST_P(JobRetries, SkipWhatAFailedRunCompleted) {
  Target("CREATE TABLE t (id INT, v INT)");
  Job("before: DELETE FROM t, tables: [t, later]");
  Exits(1);
  Source("CREATE TABLE later (n INT)");
  EXPECT_TRUE(Has(Exits(0), "done_earlier"));
  EXPECT_EQ(Rows(), kAllRowsOnce);
  Source("DELETE FROM t WHERE id > 1");
  Exits(0);
  EXPECT_EQ(Rows(), "1|1");
}

TEST_P(JobRetries, CarryOnOnlyWhereTheSameRowsAreMeant) {
  Target("CREATE TABLE t (id INT, v INT)");
  const auto kill = [this](const std::string& settings) {
    Job("workers: 1, defaults: {batch_rows: 100, " + settings + "}");
    ASSERT_EQ(RunCommand(Copy({}, "copy.after_range_commit:1")).status, kKilled);
  };
  kill("before: DELETE FROM @table WHERE id > 0");
  Source("UPDATE t SET v = 2");
  Exits(0);
  EXPECT_EQ(Rows(), "300|600");

  kill("before: TRUNCATE TABLE t");
  Source("UPDATE t SET v = 1");
  Exits(0);
  EXPECT_EQ(Rows(), "300|300");

  kill("where: NOW() > 0");
  EXPECT_TRUE(Has(Exits(1), "by the clock"));
  Exits(0, {"--restart"});
}

TEST_P(JobRetries, DoNotOverlapAndEndOnASignal) {
  Job("tables: {t: {query: 'SELECT id, v FROM t WHERE SLEEP(${pause}) = 0', mode: truncate}}");
  Exits(0, {"--set", "pause=0"});
  Process slow(Copy({"--set", "pause=100"}));
  ASSERT_TRUE(Eventually([&] {
    return Source(
               "SELECT count(*) FROM information_schema.PROCESSLIST WHERE STATE = 'User sleep' AND DB = DATABASE()") ==
           "1";
  }));
  EXPECT_TRUE(Has(Exits(1, {"--set", "pause=0"}), "another run of the job job is under way"));
  slow.Signal(SIGTERM);
  EXPECT_EQ(slow.Wait(), 1);
  EXPECT_EQ(Target("SELECT count(*) FROM " + Own("copy_runs") + " WHERE status = 'stopped'"), "2")
      << ReadFile(files() / "log");
  EXPECT_EQ(Rows(), kAllRowsOnce);
}

}  // namespace
}  // namespace binlogsync::test
