// Failovers that the pipeline follows.

#include <sstream>

#include "tests/failover/pair.h"

namespace binlogsync::test {
namespace {

// Transfers of a Bank, on whichever server is the primary.
class Takeover : public Pair {
 protected:
  void OpenBank() {
    const Bank bank(*first, "shop", 1, 512);
    WriteTo(*first);
    pipeline->Start();
    pipeline->Wait();
    ASSERT_EQ(CountCopies(), 3);
    auditor.emplace(BooksAgreeIn(postgres, target, "shop"));
  }

  void WriteTo(const MySqlServer& primary) {
    tellers.clear();
    for (const unsigned seed : {1, 2}) {
      tellers.push_back(Repeat([this, &primary, random = std::mt19937(seed + transfers)]() mutable {
        mysql::Connection session(primary.root());
        const unsigned account = random() % 200 * 2;
        std::istringstream script("USE shop;BEGIN;" + Bank::Transfer(account, account, 1) + "COMMIT");
        for (std::string statement; std::getline(script, statement, ';');) session.Query(statement);
        ++transfers;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }));
    }
    AwaitTransfers();
  }

  void AwaitTransfers() {
    const unsigned goal = transfers + NumberFromEnvironment("BINLOGSYNC_TRANSFERS", 20);
    ASSERT_TRUE(Eventually([&] { return transfers >= goal; }));
  }

  static void PrepareXa(MySqlServer& server) {
    server.Run("XA START 'x';" + Bank::Transfer(1, 3, 1000) + "XA END 'x'; XA PREPARE 'x'", "shop");
  }

  void Finish(const MySqlServer& primary) {
    AwaitTransfers();
    tellers.clear();
    pipeline->Wait();
    ExpectEqualTo(primary);
    EXPECT_EQ(CountCopies(), 3) << pipeline->Log();
  }

  std::atomic<unsigned> transfers = 0;
  std::vector<std::jthread> tellers;
  std::optional<Auditor> auditor;
};
INSTANTIATE_FOR_BOTH_KINDS(Takeover);

TEST_P(Takeover, FromAListPastAFormerPrimaryThatStaysUpAndBackAfterACrash) {
  UseUrl(ListOf({FreePort(), first->port(), address->port()}));
  address->Redirect(second->port());
  OpenBank();
  const std::string findings = pipeline->Run({"check"}).output;
  EXPECT_HAS(findings, "could not take over");
  EXPECT_HAS(findings, std::to_string(address->port()) + " answers");

  PrepareXa(*first);
  tellers.clear();
  AwaitLevel(*second, *first);
  Promote(*second);
  WriteTo(*second);
  second->Run("XA COMMIT 'x'");
  pipeline->Wait();
  EXPECT_EQ(Target("SELECT balance FROM shop.savings WHERE id = 3"), "1000") << pipeline->Log();
  const Outcome verdict = pipeline->Run({"verify"});
  EXPECT_EQ(verdict.status, 0) << verdict.output;

  // The miner must not get ahead of the replica, or the crash could lose what it has read.
  Replicate(*first, *second);
  AwaitTransfers();
  address->Stall();
  AwaitLevel(*first, *second);
  second->Kill();
  MoveAddressTo(*second);
  Promote(*first);
  WriteTo(*first);
  Finish(*first);
  EXPECT_TRUE(Eventually(
      [&] {
        return pipeline->Run({"status", "--json"}).output.find(R"("healthy":true,"lag_ms":0,)") != std::string::npos;
      },
      std::chrono::seconds(60)))
      << pipeline->Run({"status", "--json"}).output;
  second->Start();
}

TEST_P(Takeover, BehindOneAddressWithARewindToBeforeItAndAPreparedXa) {
  OpenBank();
  PrepareXa(*first);
  AwaitTransfers();
  pipeline->Wait();
  pipeline->Kill(Daemon::kLoader);
  AwaitTransfers();
  address->Stall();
  AwaitLevel(*second, *first);
  Promote(*second);
  WriteTo(*second);
  first->Run("XA ROLLBACK 'x'");
  MoveAddressTo(*second);
  second->Run("XA COMMIT 'x'; CREATE DATABASE other");
  ASSERT_TRUE(Eventually([&] { return pipeline->Run({"inspect"}).output.find(",1000]") != std::string::npos; }))
      << pipeline->Log();

  pipeline->Kill(Daemon::kMiner);
  WipeStaging();
  pipeline->Start();
  Finish(*second);
  EXPECT_HAS(pipeline->Log(), "stage the binlog again");
}

// `big` is stuck in the last range of its first copy, with the other ranges done, and `small` streams.
class CopyUnderWay : public Pair {
 protected:
  void Prepare() {
    std::string script =
        "CREATE TABLE small (id INT PRIMARY KEY); CREATE TABLE loose (v INT); INSERT INTO loose VALUES (1), (1);"
        "CREATE TABLE big (id INT PRIMARY KEY, v INT); INSERT INTO big VALUES (0, 0);";
    for (int count = 1; count < kRows; count *= 2) {
      script += "INSERT INTO big SELECT id + " + std::to_string(count) + ", id FROM big;";
    }
    first->Run(script + "ANALYZE LOCAL TABLE big", "shop");
    AwaitLevel(*second, *first);
    settings.source = {"include: [small]"};
    pipeline->Configure(settings);
    pipeline->CatchUp();
    settings.source.clear();
    pipeline->Configure(settings);
    ASSERT_EQ(pipeline->Run({"snapshot", "--ddl-only"}).status, 0);
    gate = postgres.Connect(target);
    gate->Execute(
        "CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END'; SELECT pg_advisory_lock(1);"
        "CREATE TRIGGER gate BEFORE INSERT ON shop.big FOR EACH ROW WHEN (NEW.id >= " +
        std::to_string(kRows / 2) + ") EXECUTE FUNCTION gate()");
  }

  // By then the ranges of the lower half are done or about to be, and those of the upper half are held up or waiting.
  void AwaitGate() {
    AwaitTarget("SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted", "t");
    AwaitTarget("SELECT count(*) FROM shop.big WHERE id = 1", "1");
    AwaitTarget("SELECT count(*) > 0 FROM shop.loose", "t");
  }

  void FailOver() {
    Promote(*second);
    MoveAddressTo(*second);
    for (int id = 10; id < 15; ++id) second->Run("INSERT INTO small VALUES (" + std::to_string(id) + ")", "shop");
    second->Run("UPDATE big SET v = -2 WHERE id % 1000 = 0; INSERT INTO loose VALUES (3)", "shop");
  }

  static constexpr int kRows = 1 << 17;
  std::optional<postgres::Connection> gate;
};
INSTANTIATE_FOR_BOTH_KINDS(CopyUnderWay);

TEST_P(CopyUnderWay, GoesOnByRange) {
  Prepare();
  pipeline->Start();
  AwaitGate();
  const std::string written_by = Target("SELECT xmin FROM shop.big WHERE id = 1");
  FailOver();
  gate.reset();
  pipeline->Wait();
  ExpectEqualTo(*second);
  EXPECT_EQ(Target("SELECT xmin FROM shop.big WHERE id = 1"), written_by);
  EXPECT_EQ(CountCopies(), 2) << pipeline->Log();
}

TEST_P(CopyUnderWay, StartsAgainIfItHoldsWhatTheFailoverHasLost) {
  Prepare();
  StopReplication(*second);
  first->Run("UPDATE big SET v = -1 WHERE id = 1; INSERT INTO loose VALUES (2)", "shop");
  pipeline->Start(Daemon::kLoader);
  AwaitGate();
  FailOver();
  pipeline->Start(Daemon::kMiner);
  gate.reset();
  pipeline->Wait();
  ExpectEqualTo(*second);
}

TEST_P(CopyUnderWay, HidesNoLostTransactionBehindARewindToItsStart) {
  Prepare();
  pipeline->Start();
  AwaitGate();
  StopReplication(*second);
  first->Run("INSERT INTO small VALUES (1)", "shop");
  AwaitTarget("TABLE shop.small", "1");
  pipeline->Stop();
  WipeStaging();
  FailOver();
  pipeline->Start();
  gate.reset();
  const std::string refusal = AwaitRefusal("lacks transactions");
  EXPECT_EQ(Target("TABLE shop.small"), "1");
  RunNextStep(refusal);
  pipeline->Wait();
  ExpectEqualTo(*second);
}

using TwoHosts = Pair;
INSTANTIATE_FOR_BOTH_KINDS(TwoHosts);

TEST_P(TwoHosts, CopiesFromOneWaitForAMinerOnAnotherThatIsBehind) {
  first->Run("CREATE TABLE keyed (id INT PRIMARY KEY); CREATE TABLE loose (v INT); CREATE TABLE kept (v INT)", "shop");
  pipeline->CatchUp();
  AwaitLevel(*second, *first);
  StopReplication(*second);
  UseUrl(ListOf({second->port()}));
  pipeline->Start(Daemon::kMiner);
  ASSERT_TRUE(Eventually([&] { return pipeline->Log().find("reading the binlog") != std::string::npos; }));
  UseUrl(ListOf({second->port(), first->port()}));
  first->Run("INSERT INTO keyed VALUES (1); INSERT INTO loose VALUES (1); INSERT INTO kept VALUES (1)", "shop");
  ASSERT_EQ(pipeline->Run({"resync", "keyed", "loose"}).status, 0);
  pipeline->Start(Daemon::kLoader);
  ASSERT_TRUE(Eventually([&] { return CountCopies() == 2; }));
  EXPECT_EQ(pipeline->Run({"wait", "--timeout", "0.5"}).status, 1);
  EXPECT_EQ(Target("TABLE shop.loose"), "");
  Replicate(*second, *first);
  first->Run("INSERT INTO keyed VALUES (2); INSERT INTO loose VALUES (1)", "shop");
  pipeline->Wait();
  ExpectEqualTo(*first);
  EXPECT_EQ(CountCopies(), 2) << pipeline->Log();
}

}  // namespace
}  // namespace binlogsync::test
