// Kills and broken links under bank transfers.

#include "tests/odbc/fixture.h"
#include "tests/support/bank.h"
#include "tests/support/proxy.h"

namespace binlogsync::test {
namespace {

std::function<bool()> BooksAgreeBehind(OdbcDatabase& target, const Link& link) {
  if (!link.is_mariadb) return BooksAgreeIn(target.postgres(), target.database(), target.schema());
  return [address = target.mariadb().root(), query = BooksAgreeSql(target.schema() + ".")] {
    return mysql::Connection(address).Query(query).at(0).at(0) == "1";
  };
}

class Kills : public testing::TestWithParam<Link> {};

TEST_P(Kills, LoseNothingDoubleNothingAndTearNothing) {
  MySqlServer source(Flavour::kMariaDb, BankOptions());
  std::unique_ptr<Server> server;
  if (GetParam().is_mariadb) {
    server = std::make_unique<MySqlServer>(Flavour::kMariaDb, Options{"--skip-log-bin"});
  } else {
    server = std::make_unique<PostgresServer>();
  }
  OdbcDatabase target(GetParam(), *server);
  RunCrashTest({.source = source,
                .database = "bank",
                .settings = {source.Url("bank"),
                             target.Url(),
                             SharedPostgres().Url(SharedPostgres().CreateDatabase()),
                             {},
                             target.Settings()},
                .books_agree = BooksAgreeBehind(target, GetParam()),
                .difference = [&] { return target.DifferenceFrom(source, "bank"); },
                .servers = {server.get()}});
}

INSTANTIATE_FOR_LINKS(Kills, kPostgresLink, kMariaDbLink);

using BrokenLinks = LinkFixture;

// The server keeps the old session and its locks, and neither driver has a deadline of its own.
TEST_P(BrokenLinks, AreGivenUpAndALostCommitIsNotRepeated) {
  Proxy proxy(OdbcDatabase::SharedServer(GetParam()).port());
  settings.target_url = target.UrlAt(proxy.port());
  settings.top_level = {"timeouts: {silence: 2s}"};
  pipeline.Configure(settings);
  Source("CREATE TABLE bag (n INT); INSERT INTO bag VALUES (0)");
  pipeline.CatchUp();
  pipeline.Start();
  for (const Proxy::Fault fault : {Proxy::Fault::kSilence, Proxy::Fault::kCutClient}) {
    pipeline.Wait();
    proxy.LoseAnswerTo("COMMIT", fault);
    Source("INSERT INTO bag SELECT n + 1 FROM bag");
    ASSERT_TRUE(Eventually([&] { return proxy.HasLostAnswer(); }));
    Source("INSERT INTO bag VALUES (-1)");
  }
  pipeline.Wait();
  proxy.Stall();
  Source("DELETE FROM bag LIMIT 1");
  pipeline.Stop();
  proxy.Resume();
  EXPECT_HOLDS(pipeline.Log(), "no answer for 2 s");
  EXPECT_EQ(Differs(), "");
}

INSTANTIATE_FOR_LINKS(BrokenLinks, kPostgresLink, kMariaDbLink);

}  // namespace
}  // namespace binlogsync::test
