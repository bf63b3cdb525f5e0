#include <fmt/core.h>
#include <xxhash.h>

#include <sstream>

#include "common/model/bytes.h"
#include "tests/faults/rig.h"
#include "tests/support/oracle.h"

namespace binlogsync::test {
namespace {

class Formats : public Rig {
 protected:
  // Leaves staged segments that are not applied, and no daemon running.
  void StageWithoutApplying() {
    pipeline.Configure(settings);
    pipeline.CatchUp();
    const std::string applied = Staging("SELECT complete_through FROM binlogsync.staging_pipelines");
    Do(Activity::kLargeTransaction);
    pipeline.Start(Daemon::kMiner);
    Await("a segment", [&] {
      return Staging("SELECT complete_through >= 2 + " + applied + " FROM binlogsync.staging_pipelines") == "t";
    });
    pipeline.Stop();
  }

  // Without the lines that newer releases of pg_dump make up each time.
  static std::string Dump(const PostgresServer& server, const std::string& name) {
    std::istringstream lines(RunPostgresProgram("pg_dump", {server.Url(name)}));
    std::string dump;
    for (std::string line; std::getline(lines, line);)
      dump += line.find("restrict ") == std::string::npos ? line + "\n" : "";
    return dump;
  }

  void ExpectRefused(const std::vector<std::string>& command) {
    const Outcome outcome = pipeline.Run(command);
    EXPECT_EQ(outcome.status, 1) << command.front();
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "[newer_format]", outcome.output) << command.front();
  }
};

TEST_F(Formats, ANewerStagingIsRefusedUntouched) {
  StageWithoutApplying();
  Staging("UPDATE binlogsync.staging_format SET version = 2");
  const std::string before = Dump(StagingPostgres(), staging);
  ExpectRefused({"run", "--until-caught-up"});
  ExpectRefused({"inspect"});
  pipeline.Start();
  AwaitLog("miner: [newer_format]");
  AwaitLog("loader: [newer_format]");
  pipeline.Stop();
  EXPECT_TRUE(Dump(StagingPostgres(), staging) == before);
}

TEST_F(Formats, ANewerTargetIsRefusedUntouched) {
  StageWithoutApplying();
  TargetPostgres().Run("UPDATE binlogsync.target_format SET version = 2", target);
  const std::string before = Dump(TargetPostgres(), target);
  ExpectRefused({"run", "--until-caught-up"});
  ExpectRefused({"resync", "notes"});
  ExpectRefused({"verify", "--repair"});
  pipeline.Start();
  AwaitLog("loader: [newer_format]");
  pipeline.Stop();
  EXPECT_TRUE(Dump(TargetPostgres(), target) == before);
}

TEST_F(Formats, ANewerSegmentIsRefusedUntouched) {
  StageWithoutApplying();
  const std::string number = Staging("SELECT complete_through FROM binlogsync.staging_pipelines");
  const std::string chunk = Staging(
      "SELECT 'binlogsync.staging_segments_' || max(id) FROM binlogsync.staging_chunks WHERE first_segment <= " +
      number);
  std::string payload = "\2 and whatever a later release puts here";
  AppendBigEndian(payload, XXH3_64bits_withSeed(payload.data(), payload.size(), std::stoull(number)), 8);
  postgres::Connection connection = StagingPostgres().Connect(staging);
  connection.Run(fmt::format("UPDATE {} SET payload = $1 WHERE number = $2", chunk),
                 {postgres::Param::Binary(payload), number});
  const std::string rows = TargetPostgres().Run(fmt::format("SELECT sum(amount) FROM {}.ledger", database), target);

  ExpectRefused({"run", "--until-caught-up"});
  EXPECT_EQ(connection.Run(fmt::format("SELECT payload FROM {} WHERE number = $1", chunk), {number}).Bytes(0, 0),
            payload);
  EXPECT_EQ(TargetPostgres().Run(fmt::format("SELECT sum(amount) FROM {}.ledger", database), target), rows);
}

// format1/ has what release 0.1.0 stored. The source is made anew, with the same GTIDs.
TEST(ReleasedState, OpensWhole) {
  MySqlServer source(Flavour::kMariaDb, QueryLogOptions());
  const std::string staging = StagingPostgres().CreateDatabase();
  const std::string target = TargetPostgres().CreateDatabase();
  StagingPostgres().Run(ReadFile(RELEASE_DIRECTORY "/staging.sql"), staging);
  TargetPostgres().Run(ReadFile(RELEASE_DIRECTORY "/target.sql"), target);
  const std::string epoch_sql = "SELECT epoch FROM binlogsync.staging_pipelines";
  const std::string epoch = StagingPostgres().Run(epoch_sql, staging);
  source.Run("SET server_id = 1;" + ReadFile(RELEASE_DIRECTORY "/copied.sql") +
             ReadFile(RELEASE_DIRECTORY "/staged.sql"));
  ASSERT_TRUE(Eventually(
      [&] { return source.Run("SELECT count(*) FROM information_schema.processlist WHERE user = 'root'") == "1"; }));
  source.Run(
      "SET server_id = 1; XA COMMIT 'open'; DELETE FROM customers WHERE name = 'Ann'; UPDATE visits SET page = 'c' "
      "LIMIT 1",
      "shop");

  Pipeline pipeline({source.Url("shop"), TargetPostgres().Url(target), StagingPostgres().Url(staging)});
  pipeline.CatchUp();
  EXPECT_EQ(FindTableRead(source, "shop"), "");
  EXPECT_EQ(Difference(source, "shop", TargetPostgres(), target), "");
  EXPECT_EQ(StagingPostgres().Run(epoch_sql, staging), epoch) << "the staged segments were not used";
}

}  // namespace
}  // namespace binlogsync::test
