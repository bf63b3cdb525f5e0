#pragma once

#include <string>
#include <vector>

#include "tests/pipeline/fixture.h"

namespace binlogsync::test {

// What a Perl-style pattern matches, line by line.
std::vector<std::string> Matches(const std::string& text, const std::string& pattern);

// A file of the source tree.
std::string ProjectFile(const std::string& path);

// The body, then a line with the status code.
std::string Curl(std::vector<std::string> words);

// What jq's filter gives, as raw text with no final line break.
std::string Jq(const std::string& json, const std::string& filter);

// A pipeline whose daemons listen on free ports.
class Observed : public PipelineFixture {
 protected:
  explicit Observed(Flavour flavour = Flavour::kMariaDb, const Options& options = QueryLogOptions());

  // "127.0.0.1:port" of the stage's latest process. Waits for the first.
  std::string Address(const std::string& stage);
  std::string Get(const std::string& stage, const std::string& path) { return Curl({Address(stage) + path}); }

  // The first series whose line starts like the pattern, after "binlogsync_". NaN if there is none.
  double Metric(const std::string& series, const std::string& stage = "loader");
  double Lag() { return Metric("replication_lag_seconds"); }

  // Until jq's filter gives `expected` for `status --json`. Returns the command's exit code then.
  int AwaitStatus(const std::string& filter, const std::string& expected);
};

#define ASSERT_SOON(condition) \
  ASSERT_TRUE(Eventually([&] { return condition; }, std::chrono::seconds(60))) << pipeline.Log()

#define SKIP_WITHOUT(program) \
  if (!FindProgram(program)) GTEST_SKIP() << (program) << " is not installed"

}  // namespace binlogsync::test
