#pragma once

#include <gtest/gtest.h>

#include "tests/support/bank.h"
#include "tests/support/proxy.h"

// BINLOGSYNC_SEED gives other runs, BINLOGSYNC_ROUNDS longer ones, and BINLOGSYNC_SOURCE a source other than MariaDB.
namespace binlogsync::test {

unsigned Rounds();
Flavour ChosenFlavour();

// Tests may kill them, and start them again.
PostgresServer& StagingPostgres();
PostgresServer& TargetPostgres();

// Ends its sessions too.
void DropDatabase(const PostgresServer& server, const std::string& database);

// The output of one of PostgreSQL's programs.
std::string RunPostgresProgram(std::string_view name, std::vector<std::string> arguments, std::string_view input = "");

// What a fault may come in the middle of.
enum class Activity { kCopy, kSchemaChange, kLargeTransaction, kXa };

inline constexpr std::array kActivities{Activity::kCopy, Activity::kSchemaChange, Activity::kLargeTransaction,
                                        Activity::kXa};

// A pipeline under load, with a proxy on each link and a reader who checks the books. One XA transfer is always
// prepared. Two further tables, one with a key and one without, are written to and are the only ones to be copied
// again.
class Rig : public testing::Test {
 protected:
  explicit Rig(Flavour flavour = ChosenFlavour());
  ~Rig() override;

  // Starts the daemons on `settings`, and returns when all tables stream.
  void Begin();

  // Does it in the source, and does not wait for the pipeline.
  void Do(Activity activity);
  void DoAll();

  // Returns when the target has all that was done so far, or `gives_up` is true.
  void AwaitTarget(const std::function<bool()>& gives_up = [] { return false; });

  // Holds the load back for a moment. Throws unless the target then equals the source, with no needless copy.
  void RequireSound();

  // Throws, with the daemons' log, unless the condition comes true.
  void Await(std::string_view what, const std::function<bool()>& condition);
  // Until the daemons have logged `text` since the last RequireSound.
  void AwaitLog(const std::string& text);

  std::string Source(std::string_view script) { return source.Run(script, database); }
  // The first value. Tried again if it meets a deadlock or an outage.
  std::string Staging(const std::string& sql);
  void SleepUpTo(unsigned milliseconds);

  const unsigned seed = NumberFromEnvironment("BINLOGSYNC_SEED", 1);
  std::mt19937 random{seed};
  MySqlServer& source;
  const std::string database = source.CreateDatabase();
  const std::string staging = StagingPostgres().CreateDatabase();
  const std::string target = TargetPostgres().CreateDatabase();
  Proxy source_link{source.port()};
  Proxy staging_link{StagingPostgres().port()};
  Proxy target_link{TargetPostgres().port()};
  Bank bank{source, database, seed, 1024};
  PipelineSettings settings;
  Pipeline pipeline{settings};

 private:
  void StartLoad();
  void PrepareXa();
  std::string LargeTransfer();

  unsigned steps_ = 0;
  bool has_added_column_ = false;
  std::size_t forgotten_log_bytes_ = 0;
  std::jthread clerk_;
  std::optional<Auditor> auditor_;
};

}  // namespace binlogsync::test
