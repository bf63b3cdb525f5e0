// Servers whose binlog does not continue what was read.

#include <fmt/core.h>

#include "tests/failover/pair.h"

namespace binlogsync::test {
namespace {

class Refusal : public Pair {
 protected:
  void Begin() {
    first->Run("CREATE TABLE t (v INT); INSERT INTO t VALUES (1)", "shop");
    pipeline->Start();
    pipeline->Wait();
  }

  // The commands that say "done" must not take such a server's position for reached.
  void ExpectNoSuccess(const std::string& cause) {
    const Outcome waited = pipeline->Run({"wait", "--timeout", "0"});
    EXPECT_EQ(waited.status, 1);
    EXPECT_HAS(waited.output, cause);
  }

  void Recover(const std::string& refusal, MySqlServer& server) {
    RunNextStep(refusal);
    pipeline->Wait();
    server.Run("INSERT INTO t VALUES (9)", "shop");
    pipeline->Wait();
    ExpectEqualTo(server);
  }

  // The old file and offset, and any old GTIDs, all exist again afterwards.
  void ResetAndWriteMore() {
    StopReplication(*second);
    first->Run("DO SLEEP(1)");  // A file's time has whole seconds.
    if (GetParam() == Flavour::kMariaDb) first->Run("KILL USER cdc");
    ResetBinlog(*first);
    first->Run("INSERT INTO t VALUES (2)" + Times(",(2)", 500) + ";FLUSH LOCAL BINARY LOGS;" +
                   Times("INSERT INTO t VALUES (3); FLUSH LOCAL BINARY LOGS;", 5),
               "shop");
  }

  static std::string Times(const std::string& text, int count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
  }
};
INSTANTIATE_FOR_BOTH_KINDS(Refusal);

TEST_P(Refusal, OfAReplicaThatIsBehindLastsUntilItCatchesUp) {
  AwaitLevel(*second, *first);
  StopReplication(*second);
  Begin();
  MoveAddressTo(*second);
  EXPECT_HAS(AwaitRefusal("lacks transactions"), "let it catch up");
  ExpectNoSuccess("lacks transactions");
  Replicate(*second, *first);
  first->Run("INSERT INTO t VALUES (2)", "shop");
  AwaitLevel(*second, *first);
  pipeline->Wait();
  ExpectEqualTo(*first);
  EXPECT_EQ(CountCopies(), 1);
}

// On MariaDB its transactions have the numbers of the lost ones.
TEST_P(Refusal, OfAServerThatWentOnWithoutWhatWasReadAndPassingItOverInAList) {
  AwaitLevel(*second, *first);
  Promote(*second);
  second->Run("CREATE TABLE t (v INT);" + Times("INSERT INTO t VALUES (7);", 9), "shop");
  Begin();
  pipeline->Stop();
  UseUrl(ListOf({second->port(), address->port()}));
  first->Run("INSERT INTO t VALUES (2); CREATE TABLE u (v INT) AS SELECT 1 AS v", "shop");
  ASSERT_EQ(pipeline->Run({"resync", "t"}).status, 0);
  pipeline->Start();
  pipeline->Wait();
  ExpectEqualTo(*first);
  EXPECT_EQ(pipeline->Run({"verify"}).status, 0);

  address->Redirect(FreePort());
  address->Break(Proxy::Fault::kCut);
  const std::string refusal = AwaitRefusal(fmt::format("{}: the source lacks transactions", second->port()));
  ExpectNoSuccess("lacks transactions");
  Recover(refusal, *second);
}

TEST_P(Refusal, OfAPrimaryLetsNoFormerOneStandIn) {
  UseUrl(ListOf({first->port(), address->port()}));
  address->Redirect(second->port());
  first->Run("CREATE TABLE t (v INT)", "shop");
  AwaitLevel(*second, *first);
  StopReplication(*second);
  first->Run("INSERT INTO t VALUES (1)", "shop");
  pipeline->Start();
  pipeline->Wait();
  EXPECT_HAS(pipeline->Run({"check"}).output, "its replication does not run");
  EXPECT_TRUE(Eventually([&] {
    return pipeline->Run({"status"}).output.find(fmt::format("reads 127.0.0.1:{}", first->port())) != std::string::npos;
  }));

  // The miner's connection stays, so it must notice while it is idle.
  first->Run("SET GLOBAL read_only = ON");
  Promote(*second);
  second->Run("INSERT INTO t VALUES (7)", "shop");
  const std::string refusal = AwaitRefusal("cannot stand in");
  ExpectNoSuccess("lacks transactions");
  EXPECT_TRUE(Eventually([&] { return pipeline->Run({"check"}).output.find("it has stopped") != std::string::npos; }));
  Recover(refusal, *second);
}

TEST_P(Refusal, OfAResetPrimaryLetsNoReplicaStandIn) {
  UseUrl(ListOf({second->port(), address->port()}));
  Begin();
  AwaitLevel(*second, *first);
  pipeline->Kill(Daemon::kMiner);
  ResetAndWriteMore();
  pipeline->Start(Daemon::kMiner);
  const std::string refusal = AwaitRefusal("was reset");
  ExpectNoSuccess("was reset");
  Recover(refusal, *first);
}

TEST_P(Refusal, OfAResetServerThatHasSinceWrittenMore) {
  first->Run("CREATE TABLE t (v INT); INSERT INTO t VALUES (1)", "shop");
  ASSERT_EQ(pipeline->Run({"snapshot"}).status, 0);
  ResetAndWriteMore();
  const Outcome run = pipeline->Run({"run", "--until-caught-up"});
  EXPECT_EQ(run.status, 1);
  EXPECT_HAS(run.output, "was reset");
  pipeline->Start();
  const std::string refusal = AwaitRefusal("was reset");
  ExpectNoSuccess("was reset");
  EXPECT_EQ(Target("TABLE shop.t"), "1");
  Recover(refusal, *first);
}

TEST_P(Refusal, OfAPurgedBinlogNamesTheRangeAndTheCommand) {
  Begin();
  StopReplication(*second);
  pipeline->Kill(Daemon::kMiner);
  first->Run("INSERT INTO t VALUES (2); CREATE TABLE u (v INT); INSERT INTO u VALUES (1)", "shop");
  PurgeAllButTheLastFile(*first);
  pipeline->Start(Daemon::kMiner);
  const std::string refusal = AwaitRefusal("purged its binlog after bin.000001:");
  EXPECT_HAS(refusal, "its oldest file is bin.000002, which begins after GTIDs");
  Recover(refusal, *first);
}

TEST_P(Refusal, OfAReplicaThatDoesNotLogWhatItApplies) {
  Options options = GtidOptions(GetParam());
  options.insert(options.end(),
                 {"--log-slave-updates=OFF", "--performance-schema=OFF", "--innodb-flush-method=nosync"});
  MySqlServer silent(GetParam(), options);
  Replicate(silent, *first);
  Begin();
  ASSERT_TRUE(
      Eventually([&] { return silent.Run("SELECT 1 FROM information_schema.tables WHERE table_name = 't'") == "1"; }));
  pipeline->Kill(Daemon::kMiner);
  first->Run("INSERT INTO t VALUES (2)", "shop");
  ASSERT_TRUE(Eventually([&] { return silent.Run("SELECT count(*) FROM shop.t") == "2"; }));
  MoveAddressTo(silent);
  pipeline->Start(Daemon::kMiner);
  EXPECT_HAS(AwaitRefusal("does not log what it applies"), "_updates=ON");

  // Once it is promoted, only the hole in its binlog tells.
  Promote(silent);
  silent.Run(GetParam() == Flavour::kMariaDb ? "RESET SLAVE ALL" : "RESET REPLICA ALL");
  silent.Run("INSERT INTO t VALUES (3)", "shop");
  Recover(AwaitRefusal("resync '*'"), silent);
}

// A reset is looked for by opening a dump.
TEST_P(Refusal, LeavesNoDumpBehindOnAnIdleSource) {
  first->Run("CREATE TABLE t (v INT)", "shop");
  pipeline->CatchUp();
  const auto dumps = [&] {
    return std::stoi(first->Run("SELECT count(*) FROM information_schema.processlist WHERE command = 'Binlog Dump'"));
  };
  const int before = dumps();
  for (int call = 0; call < 5; ++call) pipeline->Wait();
  EXPECT_TRUE(Eventually([&] { return dumps() <= before; }, std::chrono::seconds(30)));
}

class RefusalOnMariadb : public Refusal {};
INSTANTIATE_TEST_SUITE_P(On, RefusalOnMariadb, testing::Values(Flavour::kMariaDb));

// As that of a replica made from a backup does. Only the dump finds it out.
TEST_P(RefusalOnMariadb, OfABinlogThatBeginsLaterAndPassingItOverInAList) {
  Begin();
  pipeline->Stop();
  first->Run("INSERT INTO t VALUES (2)", "shop");
  AwaitLevel(*second, *first);
  StopReplication(*second);
  ResetBinlog(*second);
  Replicate(*second, *first);
  first->Run("INSERT INTO t VALUES (3)", "shop");
  AwaitLevel(*second, *first);
  Promote(*second);
  first->Run("SET GLOBAL read_only = ON");
  MoveAddressTo(*second);
  pipeline->Start();
  AwaitRefusal("resync '*'");
  EXPECT_EQ(Target("TABLE shop.t"), "1");
  pipeline->Stop();
  UseUrl(ListOf({second->port(), first->port()}));
  pipeline->Start();
  pipeline->Wait();
  ExpectEqualTo(*first);
}

class WithoutGtids : public Refusal {
 protected:
  void SetUp() override {
    Refusal::SetUp();
    if (IsSkipped()) return;
    AwaitLevel(*second, *first);
    Promote(*second);
    second->Run("RESET REPLICA ALL");
    PassThrough({"ON_PERMISSIVE", "OFF_PERMISSIVE", "OFF"});
    for (MySqlServer* server : {first, second}) ResetBinlog(*server);
  }

  void TearDown() override {
    if (!IsSkipped()) PassThrough({"OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"});
  }

  void PassThrough(std::initializer_list<const char*> modes) {
    for (MySqlServer* server : {first, second}) {
      for (const char* mode : modes) server->Run(std::string("SET GLOBAL gtid_mode = ") + mode);
    }
  }
};
INSTANTIATE_TEST_SUITE_P(On, WithoutGtids, testing::Values(Flavour::kMySql84));

TEST_P(WithoutGtids, AnotherServerAndAResetOneAreRefused) {
  second->Run("CREATE TABLE t (v INT);" + Times("INSERT INTO t VALUES (7);", 9), "shop");
  Begin();
  MoveAddressTo(*second);
  EXPECT_HAS(AwaitRefusal("is another server"), "point source.url at the first server");
  ExpectNoSuccess("is another server");
  ResetAndWriteMore();
  MoveAddressTo(*first);
  const std::string refusal = AwaitRefusal("was reset");
  ExpectNoSuccess("was reset");
  Recover(refusal, *first);
}

}  // namespace
}  // namespace binlogsync::test
