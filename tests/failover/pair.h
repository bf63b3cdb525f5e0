#pragma once

#include <gtest/gtest.h>

#include <atomic>

#include "tests/support/bank.h"
#include "tests/support/oracle.h"
#include "tests/support/proxy.h"

namespace binlogsync::test {

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

// Replication as an operator's tools drive it.
void Replicate(MySqlServer& replica, const MySqlServer& primary);
void StopReplication(MySqlServer& replica);
void AwaitLevel(const MySqlServer& replica, const MySqlServer& primary);
// Has it apply what it has received, and take writes.
void Promote(MySqlServer& replica);
void ResetBinlog(MySqlServer& server);
void PurgeAllButTheLastFile(MySqlServer& server);

// A primary `first` and its read-only replica `second`, each with an empty database `shop`, and a pipeline that has
// not run yet. It reaches them behind `address`, which leads to `first`.
class Pair : public testing::TestWithParam<Flavour> {
 protected:
  void SetUp() override;

  // A source URL that lists these ports.
  static std::string ListOf(const std::vector<std::uint16_t>& ports);
  void UseUrl(const std::string& url);

  // The address moves, and its connections break.
  void MoveAddressTo(const MySqlServer& server);
  void WipeStaging() { postgres.Run("DROP SCHEMA binlogsync CASCADE", staging); }

  std::string Target(const std::string& script) { return postgres.Run(script, target); }
  void AwaitTarget(const std::string& query, const std::string& answer);
  void ExpectEqualTo(const MySqlServer& server);

  // Until `status` shows the pipeline stopped with this text. Returns all that it prints.
  std::string AwaitRefusal(const std::string& text);
  // Runs the command that a refusal names.
  void RunNextStep(const std::string& refusal);

  // How many copies the daemons have begun.
  [[nodiscard]] int CountCopies() const;

  MySqlServer* first = nullptr;
  MySqlServer* second = nullptr;
  PostgresServer& postgres = SharedPostgres();
  std::string target;
  std::string staging;
  std::optional<Proxy> address;
  PipelineSettings settings;
  std::optional<Pipeline> pipeline;
};

#define INSTANTIATE_FOR_BOTH_KINDS(Suite)                                                      \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::Values(Flavour::kMySql84, Flavour::kMariaDb), \
                           [](const auto& each) { return TestName(each.param); })

}  // namespace binlogsync::test
