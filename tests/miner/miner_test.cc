#include "miner/miner.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <sstream>

#include "cli/inspect.h"
#include "common/mysql/source.h"
#include "tests/miner/mining.h"

namespace binlogsync::test {
namespace {

testing::AssertionResult Mentions(const std::string& text, std::string_view part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

std::string ResetBinlog(Flavour flavour) {
  return flavour == Flavour::kMySql84 || flavour == Flavour::kMySql9 ? "RESET BINARY LOGS AND GTIDS" : "RESET MASTER";
}

class MinerOn : public testing::TestWithParam<Flavour> {
 protected:
  void SetUp() override { SKIP_UNLESS_INSTALLED(GetParam()); }
};
INSTANTIATE_FOR_EACH_FLAVOUR(MinerOn);

// Each MySQL has GTIDs here if it has none in the other tests, and the other way round.
TEST_P(MinerOn, FollowsRotationsAndRestartsAndRefusesALostHistory) {
  MySqlServer source(GetParam(),
                     GetParam() < Flavour::kMySql84 ? GtidOptions(GetParam()) : Options{"--loose-gtid-mode=OFF"});
  Mining mining(source);
  const ResumePoint start = *mining.transcript.end;
  EXPECT_EQ(mining.StageRows("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); FLUSH BINARY LOGS"),
            Lines{"insert t 1"});
  EXPECT_EQ(mining.StageRows("SET GLOBAL binlog_checksum = NONE; INSERT INTO t VALUES (2)"), Lines{"insert t 2"});
  mining.Start();
  EXPECT_EQ(mining.Stage("CREATE DATABASE other").size(), 2);
  source.Restart();
  EXPECT_EQ(mining.Drain(), Lines{});
  mining.Stop();
  mining.Run("INSERT INTO t VALUES (3)");
  mining.Start();
  EXPECT_EQ(mining.StageRows(""), Lines{"insert t 3"});
  mining.Rewind(start);
  EXPECT_EQ(mining.StageRows(""), (Lines{"insert t 1", "insert t 2", "insert t 3"}));

  const ResumePoint latest = *mining.transcript.end;
  Await([&] {
    source.Run(fmt::format("PURGE BINARY LOGS TO '{}'", latest.position.file));
    return source.Run("SHOW BINARY LOGS").starts_with(latest.position.file);
  });
  mining.Rewind(start);
  EXPECT_TRUE(Mentions(mining.AwaitError(), "has purged its binlog after " + start.position.file));
  mining.Rewind(latest);
  EXPECT_EQ(mining.StageRows("INSERT INTO t VALUES (4)"), Lines{"insert t 4"});

  mining.Stop();
  source.Run(ResetBinlog(GetParam()));
  mining.Start();
  EXPECT_TRUE(Mentions(mining.AwaitError(), "was reset"));
  mining.Rewind({mining.SourcePosition()});
  EXPECT_EQ(mining.StageRows("INSERT INTO t VALUES (5)"), Lines{"insert t 5"});
}

TEST_P(MinerOn, RefusesAnotherServerUnlessItHasTheSameGtids) {
  Mining mining(UsualSource(GetParam()));
  mining.Stage("CREATE TABLE t (n INT)");
  Position elsewhere = mining.SourcePosition();
  elsewhere = {"other.000900", 5000, elsewhere.gtids, "77"};
  mining.Rewind({elsewhere});
  if (!elsewhere.gtids) {
    EXPECT_TRUE(Mentions(mining.AwaitError(), "is another server"));
    return;
  }
  EXPECT_EQ(mining.StageRows("INSERT INTO t VALUES (1)"), Lines{"insert t 1"});
  EXPECT_EQ(mining.transcript.end->position.server, mining.SourcePosition().server);
  elsewhere.gtids->Add(Gtid{GetParam() == Flavour::kMariaDb ? "9-77" : "3e11fa47-71ca-11e1-9e33-c80aa9429562", 1});
  mining.Rewind({elsewhere});
  EXPECT_TRUE(Mentions(mining.AwaitError(), "lacks transactions"));
}

TEST(MinerOnMySql, FollowsGtidsBeingTurnedOnAndOff) {
  SKIP_UNLESS_INSTALLED(Flavour::kMySql84);
  MySqlServer source(Flavour::kMySql84, {"--enforce-gtid-consistency=ON"});
  Mining mining(source);
  mining.Stage("CREATE TABLE t (n INT)");
  const auto pass_through = [&](std::initializer_list<const char*> modes) {
    for (const char* mode : modes) {
      EXPECT_EQ(mining.StageRows(fmt::format("SET GLOBAL gtid_mode = {}; INSERT INTO t VALUES (1)", mode)),
                Lines{"insert t 1"});
    }
  };
  pass_through({"OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"});
  mining.Start();
  mining.Stage("FLUSH BINARY LOGS; INSERT INTO t VALUES (2)");
  EXPECT_EQ(mining.transcript.end->position.gtids, mining.SourcePosition().gtids);
  mining.Stop();
  source.Run("SET GLOBAL gtid_mode = ON_PERMISSIVE");
  mining.Start();
  pass_through({"OFF_PERMISSIVE", "OFF"});
  EXPECT_FALSE(mining.transcript.end->position.gtids);
}

class Miner : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS_INSTALLED(Flavour::kMariaDb); }
  static MySqlServer& source() { return UsualSource(Flavour::kMariaDb); }
};

TEST_F(Miner, StartsByItselfAndFoldsNames) {
  MySqlServer folding(Flavour::kMariaDb, {"--lower-case-table-names=1"});
  Mining mining(folding);
  mining.config.name = "unasked";
  mining.config.source.selection = {.databases = {mining.database}, .include = {"ÉTÉ"}};
  mining.Start();
  staging::Reader reader(mining.staging_url, "unasked");
  Await([&] { return reader.Describe().epoch != 0; });
  EXPECT_TRUE(reader.Describe().filter.selection.ignore_case);
  mining.Run(
      "CREATE TABLE Été (n INT, b BLOB, t TIME); INSERT INTO Été VALUES (1, x'FF', '-1:00:00'); UPDATE Été SET b = "
      "'é\"'");
  Await([&, goal = mining.SourcePosition()] { return reader.Describe().end.position.Includes(goal); });

  std::stringstream printed;
  Inspect(mining.config, mining.staging_url, printed);
  std::vector<boost::json::value> lines;
  for (std::string line; std::getline(printed, line);) lines.push_back(boost::json::parse(line));
  ASSERT_EQ(lines.size(), 3);
  EXPECT_EQ(lines[0].at("type"), "statement");
  EXPECT_EQ(lines[1].at("table"), "été");
  EXPECT_EQ(serialize(lines[2].at("before")), R"([1,{"hex":"ff"},"-01:00:00.000000"])");
  EXPECT_EQ(serialize(lines[2].at("after")), R"([1,"é\"","-01:00:00.000000"])");
  EXPECT_EQ(std::string(lines[2].at("gtid").as_string()), mining.SourcePosition().gtids->ToString());
}

TEST_F(Miner, PausesAtTheCapAndStillFollowsARewind) {
  Mining mining(source());
  mining.config.staging.max_bytes = 256 << 10;
  mining.Start();
  const ResumePoint start = *mining.transcript.end;
  mining.Run(R"(
    CREATE TABLE t (v CHAR(32)); CREATE TABLE ignored (n INT);
    INSERT INTO t SELECT MD5(seq) FROM seq_1_to_50000; INSERT INTO t SELECT MD5(seq) FROM seq_1_to_50000)");
  const Position end = mining.SourcePosition();
  Await([&] { return mining.reader.Describe().end.position.offset > start.position.offset + 1'000'000; });
  EXPECT_FALSE(mining.reader.Describe().end.position.Includes(end));

  mining.filter.also = {{mining.database, "ignored"}};
  mining.Rewind(start);
  mining.reclaims = true;
  const Lines rows = mining.StageRows("INSERT INTO ignored VALUES (1)");
  EXPECT_EQ(rows.size(), 100'001);
  EXPECT_EQ(rows.back(), "insert ignored 1");
}

TEST_F(Miner, AStandbyTakesOver) {
  Mining mining(source());
  mining.Stage("CREATE TABLE t (n INT)");
  const std::jthread standby(
      [&](const std::stop_token& stop) { RunMiner(mining.config, mining.staging_url, Persistence::kDaemon, stop); });
  EXPECT_EQ(mining.StageRows("INSERT INTO t VALUES (1)"), Lines{"insert t 1"});
  mining.Stop();
  EXPECT_EQ(mining.StageRows("INSERT INTO t VALUES (2)"), Lines{"insert t 2"});
}

TEST_F(Miner, OutlivesACrashAndTheLossOfStaging) {
  PostgresServer server;
  Mining mining(source(), server);
  mining.Stage("CREATE TABLE t (n INT)");
  const ResumePoint applied = *mining.transcript.end;
  server.Restart();
  mining.reader = staging::Reader(mining.staging_url, mining.config.name);
  mining.Rewind(applied);
  EXPECT_EQ(mining.StageRows("INSERT INTO t VALUES (1)"), Lines{"insert t 1"});
  postgres::Connection owner(mining.staging_url, postgres::Role::kStaging);
  Await([&] { return !ErrorOf([&] { owner.Execute("DROP SCHEMA binlogsync CASCADE"); }); });
  mining.Rewind(applied);
  EXPECT_EQ(mining.StageRows("INSERT INTO t VALUES (2)"), (Lines{"insert t 1", "insert t 2"}));
}

TEST_F(Miner, PublishesALastingErrorUntilItsCauseIsGone) {
  Mining mining(source());
  mining.Stage("CREATE TABLE t (n INT)");
  mining.Stop();
  source().Run("SET GLOBAL binlog_format = MIXED");
  EXPECT_EQ(CodeOf([&] { RunMiner(mining.config, mining.staging_url, Persistence::kOneShot, {}); }),
            ErrorCode::kSourceUnsuitable);
  mining.Start();
  EXPECT_TRUE(Mentions(mining.AwaitError(), "SET GLOBAL binlog_format = 'ROW'"));
  source().Run("SET GLOBAL binlog_format = ROW");
  Await([&] { return mining.reader.Describe().miner_error.empty(); });
}

}  // namespace
}  // namespace binlogsync::test
