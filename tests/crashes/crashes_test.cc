// Kills the daemons, the source, staging and the target at random under bank transfers.

#include <gtest/gtest.h>

#include "tests/support/bank.h"
#include "tests/support/oracle.h"
#include "tests/support/targets.h"

namespace binlogsync::test {
namespace {

class Crashes : public testing::TestWithParam<std::pair<Flavour, TargetKind>> {};

TEST_P(Crashes, LoseNothingDoubleNothingAndTearNothing) {
  const Flavour flavour = GetParam().first;
  const TargetKind& kind = GetParam().second;
  SKIP_UNLESS_INSTALLED(flavour);
  SKIP_UNLESS_AVAILABLE(kind);
  MySqlServer source(flavour, BankOptions());
  std::vector<Server*> victims{&source};
  // Greenplum is not the tests' to kill. It goes with a private staging.
  std::optional<PostgresServer> own_target;
  std::optional<PostgresServer> staging;
  if (!kind.is_greenplum()) victims.insert(victims.end(), {&own_target.emplace(), &staging.emplace()});
  TargetServer& postgres = own_target ? *own_target : kind.server();
  const std::string target = postgres.CreateDatabase();
  const std::string staging_url = staging ? staging->Url(staging->CreateDatabase()) : "";
  RunCrashTest({.source = source,
                .database = "bank",
                .settings = {source.Url("bank"), postgres.Url(target), staging_url, {}, kind.Settings()},
                .books_agree = BooksAgreeIn(postgres, target, "bank"),
                .difference = [&] { return Difference(source, "bank", postgres, target); },
                .servers = victims});
}

INSTANTIATE_TEST_SUITE_P(On, Crashes,
                         testing::Values(std::pair(Flavour::kMySql84, TargetKind()),
                                         std::pair(Flavour::kMariaDb, TargetKind()),
                                         std::pair(Flavour::kMySql84, TargetKind{"heap"}),
                                         std::pair(Flavour::kMariaDb, TargetKind{"column"})),
                         [](const auto& each) { return TestName(each.param.first) + "_" + each.param.second.Name(); });

}  // namespace
}  // namespace binlogsync::test
