#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "tests/support/oracle.h"
#include "tests/support/pipeline.h"

namespace binlogsync::test {

// A new source database and target, and a pipeline between them that has not run yet.
class PipelineFixture : public testing::Test {
 protected:
  explicit PipelineFixture(Flavour flavour = Flavour::kMariaDb, const Options& options = QueryLogOptions())
      : source(SharedMySql(flavour, options)),
        database(source.CreateDatabase()),
        target(postgres.CreateDatabase()),
        settings{source.Url(database), postgres.Url(target), postgres.Url(target)},
        pipeline(settings) {}

  std::string Source(std::string_view script) { return source.Run(script, database); }

  // Unqualified names are in the schema that the tables go to.
  std::string Target(const std::string& script) {
    return postgres.Run("CREATE SCHEMA IF NOT EXISTS " + database + "; SET search_path = " + database + "; " + script,
                        target);
  }

  void Reconfigure() { pipeline.Configure(settings); }

  [[nodiscard]] std::string Differs() const { return Difference(source, database, postgres, target); }

  // The output of a `run --until-caught-up` that has to fail.
  std::string Failure() {
    const Outcome outcome = pipeline.Run({"run", "--until-caught-up"});
    EXPECT_EQ(outcome.status, 1) << outcome.output;
    return outcome.output;
  }

  // Until a query in the target gives this answer.
  void Await(const std::string& query, const std::string& answer) {
    for (int tries = 0; postgres.Run(query, target) != answer; ++tries) {
      ASSERT_LT(tries, 3000) << query << "\n" << pipeline.Log();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  // A table `name` (id, v) with the ids 0 to 2^bits - 1.
  void MakeNumbers(const std::string& name, int bits) {
    std::string script =
        "CREATE TABLE " + name + " (id INT PRIMARY KEY, v INT); INSERT INTO " + name + " VALUES (0, 0);";
    for (int bit = 0; bit < bits; ++bit) {
      script += "INSERT INTO " + name + " SELECT id + " + std::to_string(1 << bit) + ", id FROM " + name + ";";
    }
    Source(script + "ANALYZE TABLE " + name);
  }

  MySqlServer& source;
  PostgresServer& postgres = SharedPostgres();
  std::string database;
  std::string target;
  PipelineSettings settings;
  Pipeline pipeline;
};

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

}  // namespace binlogsync::test
