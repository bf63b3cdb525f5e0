#pragma once

#include <gtest/gtest.h>

#include "tests/support/odbc_target.h"
#include "tests/support/oracle.h"
#include "tests/support/pipeline.h"

namespace binlogsync::test {

#define INSTANTIATE_FOR_LINKS(Suite, ...) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(__VA_ARGS__), [](const auto& each) { return each.param.name; })

// A new source database and target behind the link under test, and a pipeline between them that has not run yet.
class LinkFixture : public testing::TestWithParam<Link> {
 protected:
  static MySqlServer& source() { return SharedMySql(Flavour::kMariaDb, QueryLogOptions()); }

  void Source(const std::string& script) {
    source().Run("SET sql_mode = '', time_zone = '+00:00'; " + script, database);
  }

  std::string Differs() {
    pipeline.CatchUp();
    return target.DifferenceFrom(source(), database);
  }

  // For a script whose effects must arrive by the binlog alone.
  std::string DiffersAfter(const std::string& script) {
    ForgetQueries(source());
    Source(script);
    const std::string difference = Differs();
    return difference + FindTableRead(source(), database);
  }

  // What the pipeline says as it stops.
  std::string Stop() {
    const Outcome outcome = pipeline.Run({"run", "--until-caught-up"});
    EXPECT_NE(outcome.status, 0) << outcome.output;
    return outcome.output;
  }

  void ExpectSuccessOf(const std::vector<std::string>& words) {
    const Outcome outcome = pipeline.Run(words);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
  }

  void AddSetting(const std::string& line) {
    settings.target.push_back(line);
    pipeline.Configure(settings);
  }

  std::string database = source().CreateDatabase();
  OdbcDatabase target{GetParam(), OdbcDatabase::SharedServer(GetParam())};
  PipelineSettings settings{source().Url(database),
                            target.Url(),
                            SharedPostgres().Url(SharedPostgres().CreateDatabase()),
                            {},
                            target.Settings()};
  Pipeline pipeline{settings};
};

#define EXPECT_HOLDS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

}  // namespace binlogsync::test
