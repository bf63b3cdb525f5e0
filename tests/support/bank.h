#pragma once

#include <atomic>
#include <functional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "common/mysql/connection.h"
#include "tests/support/pipeline.h"
#include "tests/support/servers.h"

// A workload in which a loss, a double or a torn transaction shows, for any kind of target. Each transfer moves money
// from `checking` to `savings` and adds a row to `ledger`, which has no key, so the three sums agree at every commit.
namespace binlogsync::test {

// A number from the environment, such as BINLOGSYNC_SEED.
unsigned NumberFromEnvironment(const char* name, unsigned otherwise);

// Calls `step` over and over on a thread of its own. An outage, that is a transient Error, is waited out; any other
// exception fails the test.
std::jthread Repeat(std::function<void()> step);

// What a Bank needs of its source: a log of queries, and binlog files that rotate often. The server survives a kill.
Options BankOptions();

// Gives 1 if the sums agree, in standard SQL. `prefix` leads each table's name: "bank.", or nothing.
std::string BooksAgreeSql(const std::string& prefix);

class Bank {
 public:
  // Creates the database and its tables. `accounts` is a power of two, from 512.
  Bank(MySqlServer& source, std::string database, unsigned seed, unsigned accounts = 1U << 15);

  // Starts and ends overlapping transfers, some of which roll back. They touch only accounts with an even number.
  void Open();
  void Close() { tellers_.clear(); }

  // The statements of a transfer, for a transaction of the caller's. `between` comes when it is half done.
  static std::string Transfer(unsigned payer, unsigned payee, int amount, const std::string& between = "");

  // Returns once this many more transfers have committed.
  void AwaitTransfers(unsigned count) const;

  // A statement with which `cdc` has read rows of the three tables since ForgetReads. Empty if there is none.
  [[nodiscard]] std::string FindRead() const;
  void ForgetReads();

 private:
  void Serve(mysql::Connection& session, std::mt19937& random);

  MySqlServer& source_;
  std::string database_;
  unsigned accounts_;
  std::mt19937 random_;
  std::size_t forgotten_bytes_ = 0;
  std::atomic<unsigned> transfers_ = 0;
  std::vector<std::jthread> tellers_;
};

// Reads the target all the while, and fails the test if the books ever disagree or were never read.
class Auditor {
 public:
  // `books_agree` is called from another thread. After it has thrown a transient Error, it is called again.
  explicit Auditor(std::function<bool()> books_agree);
  Auditor(const Auditor&) = delete;
  Auditor& operator=(const Auditor&) = delete;
  ~Auditor();

 private:
  std::atomic<unsigned> reads_ = 0;
  std::atomic<unsigned> torn_reads_ = 0;
  std::jthread reader_;
};

// An Auditor's argument for PostgreSQL and Greenplum.
std::function<bool()> BooksAgreeIn(const TargetServer& target, const std::string& database, const std::string& schema);

// Kills a daemon and starts it again, or now and then one of `servers`, at random moments.
void KillAtRandom(Pipeline& pipeline, unsigned kills, std::mt19937& random, const std::vector<Server*>& servers = {});

struct CrashTest {
  MySqlServer& source;                      // With BankOptions.
  std::string database;                     // Is created there.
  PipelineSettings settings;                // From that database to the target.
  std::function<bool()> books_agree;        // For an Auditor. Empty for a target without transactions.
  std::function<std::string()> difference;  // Between source and target; empty if they are equal.
  std::vector<Server*> servers;             // Those that are killed too.
};

// Kills at random under transfers, first during the copy. Fails the test unless the target ends equal, no reader saw
// part of a transaction, and no table was copied again. BINLOGSYNC_SEED and BINLOGSYNC_KILLS give other and longer
// runs.
void RunCrashTest(const CrashTest& test);

}  // namespace binlogsync::test
