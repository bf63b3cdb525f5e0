#pragma once

#include <gtest/gtest.h>

#include <thread>

#include "tests/support/pipeline.h"
#include "tests/support/targets.h"

namespace binlogsync::test {

struct Servers {
  Flavour flavour = Flavour::kMariaDb;
  TargetKind kind;
  bool has_gtids = false;

  [[nodiscard]] std::string Name() const { return TestName(flavour) + (has_gtids ? "_gtids_" : "_") + kind.Name(); }
};

inline void PrintTo(const Servers& servers, std::ostream* out) { *out << servers.Name(); }

#define INSTANTIATE_ON(Suite, ...)                                                          \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(std::vector<Servers>{__VA_ARGS__}), \
                           testing::PrintToStringParamName())

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

// A new source database and target, and a pipeline between them that has not run yet.
class VerifyFixture : public testing::TestWithParam<Servers> {
 protected:
  void SetUp() override {
    const Servers& servers = GetParam();
    SKIP_UNLESS_INSTALLED(servers.flavour);
    SKIP_UNLESS_AVAILABLE(servers.kind);
    source = &SharedMySql(servers.flavour, servers.has_gtids ? GtidOptions(servers.flavour) : Options());
    database = source->CreateDatabase();
    target = servers.kind.server().CreateDatabase();
    const std::string staging = servers.kind.is_greenplum() ? SharedPostgres().CreateDatabase() : target;
    settings = {source->Url(database), servers.kind.server().Url(target), SharedPostgres().Url(staging)};
    Configure({});
  }

  void Configure(std::vector<std::string> target_lines, std::vector<std::string> top_level = {}) {
    settings.target = GetParam().kind.Settings();
    settings.target.insert(settings.target.end(), target_lines.begin(), target_lines.end());
    settings.top_level = std::move(top_level);
    pipeline ? pipeline->Configure(settings) : static_cast<void>(pipeline.emplace(settings));
  }

  std::string Source(std::string_view script) { return source->Run(script, database); }

  // Unqualified names are in the schema that the tables go to.
  std::string Target(const std::string& script) {
    return GetParam().kind.server().Run("SET client_min_messages = error; CREATE SCHEMA IF NOT EXISTS " + database +
                                            "; SET search_path = " + database + "; " + script,
                                        target);
  }

  // The output of a verb that has to end with this status, with no database in the tables' names.
  std::string Command(std::vector<std::string> words, int status) {
    const Outcome outcome = pipeline->Run(std::move(words));
    EXPECT_EQ(outcome.status, status) << outcome.output << pipeline->Log();
    const std::string prefix = database + ".";
    std::string output;
    std::size_t from = 0;
    for (std::size_t at = 0; (at = outcome.output.find(prefix, from)) != std::string::npos; from = at + prefix.size()) {
      output.append(outcome.output, from, at - from);
    }
    return output.append(outcome.output, from);
  }

  void AwaitLog(const std::string& part) {
    for (int tries = 0; pipeline->Log().find(part) == std::string::npos; ++tries) {
      ASSERT_LT(tries, 6000) << part << "\n" << pipeline->Log();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  // A table (id, v) with the ids 0 to 2^bits - 1, and v = 0.
  void MakeNumbers(const std::string& name, int bits) {
    std::string script =
        "CREATE TABLE " + name + " (id INT PRIMARY KEY, v INT); INSERT INTO " + name + " VALUES (0, 0);";
    for (int bit = 0; bit < bits; ++bit) {
      script += "INSERT INTO " + name + " SELECT id + " + std::to_string(1 << bit) + ", 0 FROM " + name + ";";
    }
    Source(script);
  }

  MySqlServer* source = nullptr;
  std::string database;
  std::string target;
  PipelineSettings settings;
  std::optional<Pipeline> pipeline;
};

}  // namespace binlogsync::test
