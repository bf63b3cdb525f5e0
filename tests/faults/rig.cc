#include "tests/faults/rig.h"

#include <fmt/core.h>

#include "common/postgres/installation.h"
#include "tests/support/oracle.h"

namespace binlogsync::test {
namespace {

constexpr unsigned kDocuments = 10;
// Beyond the window of staging's compression, so that equal documents take their full size.
constexpr std::size_t kDocumentBytes = 70'000;
constexpr std::size_t kLogBytesShown = 6000;

// In the long form, enough for several key ranges.
unsigned ArchiveRows() { return Rounds() > 1 ? 65536 : 4096; }

}  // namespace

unsigned Rounds() { return NumberFromEnvironment("BINLOGSYNC_ROUNDS", 1); }

Flavour ChosenFlavour() {
  const char* name = std::getenv("BINLOGSYNC_SOURCE");
  if (name == nullptr) return Flavour::kMariaDb;
  for (const Flavour flavour : kFlavours) {
    if (ToString(flavour) == name) return flavour;
  }
  throw std::runtime_error("BINLOGSYNC_SOURCE names no known server");
}

// A killed process loses nothing that it has written, so neither need wait for the disk.
PostgresServer& StagingPostgres() {
  static PostgresServer server({"fsync=off"});
  return server;
}

PostgresServer& TargetPostgres() {
  static PostgresServer server({"fsync=off"});
  return server;
}

void DropDatabase(const PostgresServer& server, const std::string& database) {
  server.Connect("postgres", "postgres").Execute(fmt::format("DROP DATABASE {} WITH (FORCE)", database));
}

std::string RunPostgresProgram(std::string_view name, std::vector<std::string> arguments, std::string_view input) {
  arguments.insert(arguments.begin(), postgres::FindServerPrograms().value() / name);
  return OutputOf({.words = arguments}, input);
}

Rig::Rig(Flavour flavour)
    : source(SharedMySql(flavour, BankOptions())),
      settings{.source_url = source_link.Through(source.Url(database)),
               .target_url = target_link.Through(TargetPostgres().Url(target)),
               .staging_url = staging_link.Through(StagingPostgres().Url(staging)),
               .target = {"batch_size: 256KB"},
               .staging = {"max_size: 8MB"},
               .top_level = {"metrics: {miner: 'off', loader: 'off'}", "timeouts: {silence: 1s, takeover: 1s}"}} {
  std::string script =
      "CREATE TABLE marks (step INT); INSERT INTO marks VALUES (0); CREATE TABLE notes (v INT);"
      "CREATE TABLE documents (id INT PRIMARY KEY, body MEDIUMTEXT);"
      "CREATE TABLE archive (id INT PRIMARY KEY, v INT); INSERT INTO archive VALUES (0, 0);";
  for (unsigned count = 1; count < ArchiveRows(); count *= 2) {
    script += fmt::format("INSERT INTO archive SELECT id + {}, 0 FROM archive;", count);
  }
  Source(script +
         fmt::format("ANALYZE TABLE archive; INSERT INTO documents SELECT id, '' FROM archive WHERE id < {};",
                     kDocuments) +
         LargeTransfer());
}

Rig::~Rig() {
  auditor_.reset();
  for (const Daemon daemon : kDaemons) {
    if (!pipeline.HasEnded(daemon)) pipeline.Kill(daemon);
  }
  if (HasFailure()) TargetPostgres().Restart();  // The test may have left it down.
  // Its row locks would outlast the test.
  if (Source("XA RECOVER").find(database) != std::string::npos) Source(fmt::format("XA ROLLBACK '{}'", database));
  DropDatabase(StagingPostgres(), staging);
  DropDatabase(TargetPostgres(), target);
}

void Rig::Begin() {
  pipeline.Configure(settings);
  pipeline.Start();
  AwaitTarget();
  bank.ForgetReads();
  auditor_.emplace(BooksAgreeIn(TargetPostgres(), target, database));
  PrepareXa();
  StartLoad();
}

void Rig::StartLoad() {
  bank.Open();
  clerk_ = Repeat([this, own = std::mt19937(random())]() mutable {
    mysql::Connection session(source.root());
    for (int write = 0; write < 3; ++write) {
      session.Query(fmt::format("UPDATE {}.archive SET v = v + 1 WHERE id = {}", database, own() % ArchiveRows()));
      session.Query(fmt::format("INSERT INTO {}.notes (v) VALUES ({})", database, own() % 10));
      std::this_thread::sleep_for(std::chrono::milliseconds(15));
    }
  });
}

// It stays clear of `savings`, whose ALTER it would hold up, and so moves its money within `checking`.
void Rig::PrepareXa() {
  Source(fmt::format(
      "XA START '{0}'; UPDATE checking SET balance = balance - 5 WHERE id = 1; INSERT INTO ledger VALUES (1, 0);"
      "UPDATE checking SET balance = balance + 5 WHERE id = 3; XA END '{0}'; XA PREPARE '{0}'",
      database));
}

// Larger than a segment and than a batch.
std::string Rig::LargeTransfer() {
  std::string body(kDocumentBytes, ' ');
  for (char& letter : body) letter = static_cast<char>('a' + random() % 26);
  return "BEGIN;" + Bank::Transfer(5, 7, 100, fmt::format("UPDATE documents SET body = '{}';", body)) + "COMMIT";
}

void Rig::Do(Activity activity) {
  switch (activity) {
    case Activity::kCopy:
      return Await("a resync", [this] { return pipeline.Run({"resync", "archive", "notes"}).status == 0; });
    case Activity::kSchemaChange:
      has_added_column_ = !has_added_column_;
      Source(has_added_column_ ? "ALTER TABLE savings ADD bonus INT NOT NULL DEFAULT 7"
                               : "ALTER TABLE savings DROP bonus");
      return;
    case Activity::kLargeTransaction: Source(LargeTransfer()); return;
    case Activity::kXa:
      // The session that prepared it may not have ended yet.
      Await("an XA commit", [this] {
        try {
          mysql::Connection(source.root()).Query(fmt::format("XA COMMIT '{}'", database));
          return true;
        } catch (const mysql::ServerError&) {
          return false;
        }
      });
      return PrepareXa();
  }
}

void Rig::DoAll() {
  for (const Activity activity : kActivities) Do(activity);
}

void Rig::AwaitTarget(const std::function<bool()>& gives_up) {
  Source(fmt::format("UPDATE marks SET step = {}", ++steps_));
  const std::string has_all = fmt::format(
      "SELECT FROM {}.marks, binlogsync.checkpoint WHERE step = {} AND position('\"stale_tables\":0' IN body) > 0"
      " AND NOT EXISTS (SELECT FROM binlogsync.target_records WHERE kind = 'resync')",
      database, steps_);
  std::optional<postgres::Connection> reader;
  Await("the target to catch up", [&] {
    try {
      if (!reader) reader = TargetPostgres().Connect(target);
      return gives_up() || reader->Run(has_all).rows() > 0;
    } catch (const Error&) {
      reader.reset();
      return gives_up();
    }
  });
}

void Rig::RequireSound() {
  bank.AwaitTransfers(3);
  AwaitTarget();
  bank.Close();
  clerk_ = {};
  AwaitTarget();
  const std::string read = bank.FindRead();
  const std::string fault =
      read.empty() ? Difference(source, database, TargetPostgres(), target) : "a needless copy: " + read;
  const std::string log = pipeline.Log();
  if (!fault.empty())
    throw std::runtime_error(fmt::format("seed {}: {}\n{}", seed, fault, log.substr(forgotten_log_bytes_)));
  forgotten_log_bytes_ = log.size();
  bank.ForgetReads();
  StartLoad();
}

void Rig::Await(std::string_view what, const std::function<bool()>& condition) {
  if (Eventually(condition, std::chrono::seconds(NumberFromEnvironment("BINLOGSYNC_PATIENCE", 120)))) return;
  const std::string log = pipeline.Log();
  throw std::runtime_error(fmt::format("seed {}: waited in vain for {}\n{}", seed, what,
                                       log.substr(log.size() - std::min(log.size(), kLogBytesShown))));
}

void Rig::AwaitLog(const std::string& text) {
  Await(text, [&] { return pipeline.Log().find(text, forgotten_log_bytes_) != std::string::npos; });
}

std::string Rig::Staging(const std::string& sql) {
  std::string value;
  Await(sql, [&] {
    try {
      const postgres::Result result = StagingPostgres().Connect(staging).Execute(sql);
      if (result.rows() > 0) value = result.Text(0, 0);
      return true;
    } catch (const Error& error) {
      if (!IsTransient(error.code())) throw;
      return false;
    }
  });
  return value;
}

void Rig::SleepUpTo(unsigned milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(random() % milliseconds));
}

}  // namespace binlogsync::test
