// Kills the daemons at random under overlapping bank transfers, first during the copy. Each transfer moves money
// between two tables and adds a row to a table with no key, so a loss, a double or a torn transaction shows in the
// sums. BINLOGSYNC_SEED and BINLOGSYNC_KILLS give other and longer runs.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "common/mysql/connection.h"
#include "tests/support/oracle.h"
#include "tests/support/pipeline.h"
#include "tests/support/targets.h"

namespace binlogsync::test {
namespace {

constexpr unsigned kAccounts = 1U << 15;
constexpr unsigned kBusyAccounts = 256;
constexpr int kTellers = 4;
constexpr unsigned kKillsDuringCopy = 6;

unsigned FromEnvironment(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoul(text);
}

void OpenAccounts(MySqlServer& source) {
  std::string script =
      "CREATE DATABASE bank; USE bank; CREATE TABLE ledger (account INT, amount INT);"
      "CREATE TABLE checking (id INT PRIMARY KEY, balance BIGINT NOT NULL); CREATE TABLE savings LIKE checking;"
      "INSERT INTO checking VALUES (0, 0);";
  for (unsigned count = 1; count < kAccounts; count *= 2) {
    script += fmt::format("INSERT INTO checking SELECT id + {}, 0 FROM checking;", count);
  }
  source.Run(script + "INSERT INTO savings SELECT * FROM checking; INSERT INTO ledger SELECT id % 10, 0 FROM checking");
}

// Every teller locks the tables in one order, so none deadlocks.
void Transfer(mysql::Connection& source, std::mt19937& random) {
  const unsigned payer = random() % kBusyAccounts * (kAccounts / kBusyAccounts);
  const unsigned payee = random() % kBusyAccounts * (kAccounts / kBusyAccounts);
  const int amount = static_cast<int>(random() % 7) - 3;
  source.Query("BEGIN");
  source.Query(fmt::format("UPDATE bank.checking SET balance = balance - {} WHERE id = {}", amount, payer));
  source.Query(fmt::format("UPDATE bank.savings SET balance = balance + {} WHERE id = {}", amount, payee));
  source.Query(fmt::format("INSERT INTO bank.ledger VALUES ({}, {})", payer % 10, amount));
  std::this_thread::sleep_for(std::chrono::milliseconds(random() % 20));
  source.Query(random() % 10 == 0 ? "ROLLBACK" : "COMMIT");
}

bool BooksAgree(postgres::Connection& target) {
  return target
             .Run(
                 "SELECT saved = moved AND saved = -spent FROM (SELECT sum(balance) FROM bank.savings) s (saved), "
                 "(SELECT sum(amount) FROM bank.ledger) l (moved), (SELECT sum(balance) FROM bank.checking) c (spent)")
             .Integer(0, 0) == 1;
}

// Calls `step` over and over on a thread of its own.
std::jthread Repeat(std::function<void()> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    try {
      do {
        step();
      } while (!stop.stop_requested());
    } catch (const Error& error) {
      ADD_FAILURE() << error.Describe();
    }
  });
}

void KillAtRandom(Pipeline& pipeline, unsigned kills, std::mt19937& random) {
  for (; kills > 0; --kills) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20 + random() % 300));
    const Daemon victim = kDaemons.at(random() % kDaemons.size());
    pipeline.Kill(victim);
    pipeline.Start(victim);
  }
}

class Crashes : public testing::TestWithParam<std::pair<Flavour, TargetKind>> {};

TEST_P(Crashes, LoseNothingDoubleNothingAndTearNothing) {
  const auto& [flavour, kind] = GetParam();
  SKIP_UNLESS_INSTALLED(flavour);
  SKIP_UNLESS_AVAILABLE(kind);
  const unsigned seed = FromEnvironment("BINLOGSYNC_SEED", 1);
  SCOPED_TRACE(fmt::format("seed {}", seed));
  std::mt19937 random(seed);

  Options options = QueryLogOptions();
  options.emplace_back("--max-binlog-size=256K");
  MySqlServer source(flavour, options);
  TargetServer& postgres = kind.server();
  const std::string target = postgres.CreateDatabase();
  OpenAccounts(source);
  Pipeline pipeline({source.Url("bank"), postgres.Url(target), "", {}, kind.Settings()});

  std::vector<std::jthread> clients;
  clients.reserve(kTellers + 1);
  for (int teller = 0; teller < kTellers; ++teller) {
    clients.push_back(Repeat([connection = std::make_shared<mysql::Connection>(source.root()),
                              own = std::mt19937(random())]() mutable { Transfer(*connection, own); }));
  }
  pipeline.Start();
  KillAtRandom(pipeline, kKillsDuringCopy, random);
  pipeline.Wait();

  ForgetQueries(source);
  clients.push_back(Repeat([reader = std::make_shared<postgres::Connection>(postgres.Connect(target))] {
    EXPECT_TRUE(BooksAgree(*reader)) << "a reader saw part of a transaction";
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }));
  KillAtRandom(pipeline, FromEnvironment("BINLOGSYNC_KILLS", 20), random);
  clients.clear();

  pipeline.Wait();
  EXPECT_EQ(Difference(source, "bank", postgres, target), "") << pipeline.Log();
  EXPECT_EQ(FindTableRead(source, "bank"), "") << "the stream should have resumed\n" << pipeline.Log();
  EXPECT_GT(std::stoul(source.Run("SELECT count(*) FROM bank.ledger")), kAccounts);
}

INSTANTIATE_TEST_SUITE_P(On, Crashes,
                         testing::Values(std::pair(Flavour::kMySql84, TargetKind()),
                                         std::pair(Flavour::kMariaDb, TargetKind()),
                                         std::pair(Flavour::kMySql84, TargetKind{"heap"}),
                                         std::pair(Flavour::kMariaDb, TargetKind{"column"})),
                         [](const auto& each) { return TestName(each.param.first) + "_" + each.param.second.Name(); });

}  // namespace
}  // namespace binlogsync::test
