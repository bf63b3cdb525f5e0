#include "tests/support/bank.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <sstream>

#include "common/mysql/connection.h"

namespace binlogsync::test {
namespace {

constexpr unsigned kBusyAccounts = 256;
constexpr int kTellers = 4;
constexpr unsigned kKillsDuringCopy = 6;
constexpr std::string_view kQueryLog = "queries.log";

}  // namespace

unsigned NumberFromEnvironment(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoul(text);
}

std::jthread Repeat(std::function<void()> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    do {
      try {
        step();
      } catch (const std::exception& failure) {
        const auto* error = dynamic_cast<const Error*>(&failure);
        ASSERT_TRUE(error != nullptr && IsTransient(error->code())) << failure.what();
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
      }
    } while (!stop.stop_requested());
  });
}

// The log goes to a file: MariaDB 10.11 can crash on a log table that a kill has left damaged. A killed process loses
// nothing that it has written, so there is no need to wait for the disk.
Options BankOptions() {
  return {"--general-log",
          fmt::format("--general-log-file={}", kQueryLog),
          "--max-binlog-size=256K",
          "--sync-binlog=0",
          "--innodb-flush-log-at-trx-commit=1",
          "--innodb-flush-method=nosync"};
}

std::string BooksAgreeSql(const std::string& prefix) {
  return fmt::format(
      "SELECT CASE WHEN saved = moved AND saved = -spent THEN 1 ELSE 0 END FROM"
      " (SELECT sum(balance) AS saved FROM {0}savings) s, (SELECT sum(amount) AS moved FROM {0}ledger) l,"
      " (SELECT sum(balance) AS spent FROM {0}checking) c",
      prefix);
}

Bank::Bank(MySqlServer& source, std::string database, unsigned seed, unsigned accounts)
    : source_(source), database_(std::move(database)), accounts_(accounts), random_(seed) {
  std::string script = fmt::format(
      "CREATE DATABASE IF NOT EXISTS {0}; USE {0}; CREATE TABLE ledger (account INT, amount INT);"
      "CREATE TABLE checking (id INT PRIMARY KEY, balance BIGINT NOT NULL); CREATE TABLE savings LIKE checking;"
      "INSERT INTO checking VALUES (0, 0);",
      database_);
  for (unsigned count = 1; count < accounts; count *= 2) {
    script += fmt::format("INSERT INTO checking SELECT id + {}, 0 FROM checking;", count);
  }
  source.Run(script + "INSERT INTO savings SELECT * FROM checking; INSERT INTO ledger SELECT id % 10, 0 FROM checking");
}

void Bank::Open() {
  while (tellers_.size() < kTellers) {
    tellers_.push_back(
        Repeat([this, kept = std::shared_ptr<mysql::Connection>(), own = std::mt19937(random_())]() mutable {
          std::shared_ptr<mysql::Connection> session = std::exchange(kept, nullptr);  // A failure drops it.
          if (!session) {
            session = std::make_shared<mysql::Connection>(source_.root());
            session->Query("USE " + database_);
          }
          Serve(*session, own);
          kept = session;
        }));
  }
}

// All lock the tables in one order, so none deadlocks.
std::string Bank::Transfer(unsigned payer, unsigned payee, int amount, const std::string& between) {
  return fmt::format(
      "UPDATE checking SET balance = balance - {2} WHERE id = {0};{3}"
      "UPDATE savings SET balance = balance + {2} WHERE id = {1};INSERT INTO ledger VALUES ({0} % 10, {2});",
      payer, payee, amount, between);
}

void Bank::Serve(mysql::Connection& session, std::mt19937& random) {
  const unsigned payer = random() % kBusyAccounts * (accounts_ / kBusyAccounts);
  const unsigned payee = random() % kBusyAccounts * (accounts_ / kBusyAccounts);
  std::istringstream script("BEGIN;" + Transfer(payer, payee, static_cast<int>(random() % 7) - 3));
  for (std::string statement; std::getline(script, statement, ';');) session.Query(statement);
  std::this_thread::sleep_for(std::chrono::milliseconds(random() % 40));
  const bool commits = random() % 10 != 0;
  session.Query(commits ? "COMMIT" : "ROLLBACK");
  if (commits) ++transfers_;
}

void Bank::AwaitTransfers(unsigned count) const {
  const unsigned goal = transfers_ + count;
  if (!Eventually([&] { return transfers_ >= goal; })) throw std::runtime_error("the tellers are stuck");
}

std::string Bank::FindRead() const {
  const std::string log = ReadFile(source_.data_directory() / kQueryLog).substr(forgotten_bytes_);
  for (const char* table : {"checking", "savings", "ledger"}) {
    const std::string from = "FROM " + mysql::QuoteName({database_, table});
    for (std::size_t at = 0; (at = log.find(from, at)) != std::string::npos; ++at) {
      const std::size_t start = log.rfind('\n', at) + 1;
      std::string line = log.substr(start, log.find('\n', at) - start);
      if (line.find("SELECT") != std::string::npos && !line.ends_with("LIMIT 0")) return line;
    }
  }
  return "";
}

void Bank::ForgetReads() { forgotten_bytes_ = std::filesystem::file_size(source_.data_directory() / kQueryLog); }

Auditor::Auditor(std::function<bool()> books_agree)
    : reader_(Repeat([this, agree = std::move(books_agree)] {
        if (!agree()) ++torn_reads_;
        ++reads_;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      })) {}

Auditor::~Auditor() {
  reader_ = {};
  EXPECT_GT(reads_, 0) << "the target was never read";
  EXPECT_EQ(torn_reads_, 0) << "of " << reads_ << " reads saw part of a transaction";
}

std::function<bool()> BooksAgreeIn(const TargetServer& target, const std::string& database, const std::string& schema) {
  return [&target, database, schema, kept = std::shared_ptr<postgres::Connection>()]() mutable {
    std::shared_ptr<postgres::Connection> reader = std::exchange(kept, nullptr);  // A failure drops it.
    if (!reader) reader = std::make_shared<postgres::Connection>(target.Connect(database));
    const bool agree = reader->Run(BooksAgreeSql(schema + ".")).Integer(0, 0) == 1;
    kept = reader;
    return agree;
  };
}

void KillAtRandom(Pipeline& pipeline, unsigned kills, std::mt19937& random, const std::vector<Server*>& servers) {
  constexpr std::size_t kDaemonShares = 8;
  for (; kills > 0; --kills) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20 + random() % 300));
    const std::size_t lot = random() % (kDaemonShares + servers.size());
    if (lot < servers.size()) {
      servers[lot]->Restart();
    } else {
      pipeline.Kill(kDaemons.at(lot % kDaemons.size()));
      pipeline.Start(kDaemons.at(lot % kDaemons.size()));
    }
  }
}

void RunCrashTest(const CrashTest& test) {
  const unsigned seed = NumberFromEnvironment("BINLOGSYNC_SEED", 1);
  SCOPED_TRACE(fmt::format("seed {}", seed));
  std::mt19937 random(seed);
  Bank bank(test.source, test.database, seed);
  Pipeline pipeline(test.settings);
  bank.Open();
  pipeline.Start();
  KillAtRandom(pipeline, kKillsDuringCopy, random);
  pipeline.Wait();
  EXPECT_NE(bank.FindRead(), "") << "the log of queries does not show the first copy";
  bank.ForgetReads();
  {
    std::optional<Auditor> auditor;
    if (test.books_agree) auditor.emplace(test.books_agree);
    KillAtRandom(pipeline, NumberFromEnvironment("BINLOGSYNC_KILLS", 20), random, test.servers);
    bank.AwaitTransfers(10);
    bank.Close();
    pipeline.Wait();
  }
  EXPECT_EQ(bank.FindRead(), "") << "the stream should have resumed\n" << pipeline.Log();
  EXPECT_EQ(test.difference(), "") << pipeline.Log();
}

}  // namespace binlogsync::test
