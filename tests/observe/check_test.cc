#include <fmt/core.h>

#include "tests/observe/tools.h"

namespace binlogsync::test {
namespace {

// The statements that a check's output gives as fixes.
std::string Statements(const std::string& output, const std::string& pattern) {
  std::string script;
  for (const std::string& fix : Matches(output, R"(fix: +\K)" + pattern)) script += fix + "\n";
  return script;
}

class CheckOfSource : public Observed, public testing::WithParamInterface<Flavour> {
 protected:
  CheckOfSource() = default;
};

INSTANTIATE_FOR_EACH_FLAVOUR(CheckOfSource);

TEST_P(CheckOfSource, ItsFixesCureWhatItFinds) {
  SKIP_UNLESS_INSTALLED(GetParam());
  MySqlServer own(GetParam());
  own.Run(fmt::format(
      "CREATE DATABASE my_shop; CREATE TABLE my_shop.log (id INT) ENGINE = MyISAM; CREATE USER bare@'127.0.0.1';"
      "GRANT INSERT ON my_shop.* TO bare@'127.0.0.1';"
      "SET GLOBAL sync_binlog = 0, GLOBAL binlog_row_image = MINIMAL, GLOBAL binlog_format = MIXED {}",
      GetParam() == Flavour::kMySql57 ? "" : ", GLOBAL binlog_expire_logs_seconds = 600"));
  settings.source_url = fmt::format("mysql://bare@127.0.0.1:{}/my_shop", own.port());
  Reconfigure();

  std::string all;
  Outcome outcome = pipeline.Run({"check"});
  EXPECT_EQ(outcome.status, 1);
  for (int round = 0; round < 2; ++round) {
    all += outcome.output;
    own.Run(Statements(outcome.output, "(GRANT|SET|ALTER) [^;]*;") + "SET GLOBAL binlog_format = 'ROW'");
    outcome = pipeline.Run({"check"});
  }
  for (const char* finding : {"lacks REPLICATION SLAVE, REPLICATION CLIENT", "may not read all of my_shop", "not ROW",
                              "sync_binlog is 0", "binlog_row_image is MINIMAL", "log has no key", "engine myisam"}) {
    EXPECT_CONTAINS(all, finding);
  }
  if (GetParam() != Flavour::kMySql57) {
    EXPECT_CONTAINS(all, "kept for 10 min");
  }
  EXPECT_CONTAINS(outcome.output, "Ready. Problems: 0, warnings: 0.");
  EXPECT_EQ(outcome.status, 0);

  pipeline.Start();
  EXPECT_EQ(AwaitStatus(".healthy, .lag_ms, .tables[0].state", "true0streaming"), 0);
  if (GetParam() != Flavour::kMySql57) AwaitStatus(".seconds_until_purge", "604800");
}

using Check = Observed;

TEST_F(Check, FindsWhatIsInTheWayInTheTarget) {
  Source(
      "CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE v (id INT PRIMARY KEY); CREATE TABLE V (id INT PRIMARY KEY)");
  Target("CREATE TABLE t AS SELECT 1 AS id; CREATE VIEW v AS SELECT 1");
  settings.target = {"lowercase: true"};
  settings.source = {"server_id: " + Source("SELECT @@server_id")};
  Reconfigure();
  const Outcome outcome = pipeline.Run({"check"});
  EXPECT_EQ(outcome.status, 1);
  for (const char* finding :
       {".t has rows", "is not a table", "would both be", "is also that of the source", "Problems: 4"}) {
    EXPECT_CONTAINS(outcome.output, finding);
  }
}

TEST_F(Check, GivesTheTargetsGrants) {
  Source("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
  postgres::Connection admin = postgres.Connect(target, "postgres");
  admin.Execute(fmt::format("ALTER DATABASE {} OWNER TO postgres; CREATE SCHEMA {}", target, database));
  const Outcome outcome = pipeline.Run({"check"});
  EXPECT_CONTAINS(outcome.output, "Problems: 3");
  admin.Execute(Statements(outcome.output, "GRANT .*"));
  pipeline.CatchUp();
  EXPECT_CONTAINS(pipeline.Run({"check"}).output, "Problems: 0");

  Target("REVOKE INSERT, TRUNCATE ON t FROM CURRENT_USER");
  const std::string revoked = pipeline.Run({"check"}).output;
  EXPECT_CONTAINS(revoked, "lacks INSERT, TRUNCATE on");
  admin.Execute(Statements(revoked, "GRANT .*"));
  EXPECT_CONTAINS(pipeline.Run({"check"}).output, "Problems: 0");
}

TEST_F(Check, FindsDatabasesThatDoNotExist) {
  settings.source_url = source.Url("absent");
  settings.target_url = postgres.Url("absent");
  Reconfigure();
  const std::string output = pipeline.Run({"check"}).output;
  EXPECT_EQ(Matches(output, R"(^PROBLEM +\K\w+)"), (std::vector<std::string>{"source", "target"})) << output;
  EXPECT_CONTAINS(output, "CREATE DATABASE \"absent\" OWNER");
}

TEST_F(Check, ReportsEachServerThatIsAwayAndNoPassword) {
  const ScratchDirectory empty;
  settings.source_url = "mysql://cdc:hunter2@localhost/shop?socket=" + (empty / "none").native();
  settings.staging_url = settings.target_url = "postgresql://cdc:hunter2@/dw?host=" + empty.path().native();
  Reconfigure();
  const Outcome check = pipeline.Run({"check"});
  EXPECT_EQ(Matches(check.output, R"(^PROBLEM +\K\w+)"), (std::vector<std::string>{"source", "staging", "target"}));
  EXPECT_EQ(AwaitStatus(".state, .unreachable[].code", "unknownstaging_unavailabletarget_unavailable"), 1);
  EXPECT_EQ((check.output + pipeline.Run({"status"}).output).find("hunter2"), std::string::npos);
}

TEST_F(Check, TheDaemonsLogEachWarningOnceAndReadNoRows) {
  Source("CREATE TABLE t (mood ENUM('?', 'b')); INSERT INTO t VALUES ('b')");
  pipeline.CatchUp();
  ForgetQueries(source);
  pipeline.Start();
  const auto warnings = [this] { return Matches(pipeline.Log(), "check: (sync_binlog is 0|.*has no key)").size(); };
  ASSERT_SOON(warnings() >= 2);
  EXPECT_EQ(AwaitStatus(".state", "idle"), 0);
  EXPECT_EQ(warnings(), 2U);
  EXPECT_EQ(FindTableRead(source, database), "");
}

}  // namespace
}  // namespace binlogsync::test
