#include "tests/observe/tools.h"

#include <cmath>

namespace binlogsync::test {

// By grep, since <regex> takes longer to compile than all of these tests.
std::vector<std::string> Matches(const std::string& text, const std::string& pattern) {
  std::istringstream lines(RunCommand({.words = {"grep", "-aoP", "-e", pattern}}, text).output);
  std::vector<std::string> matches;
  for (std::string line; std::getline(lines, line);) matches.push_back(line);
  return matches;
}

std::string ProjectFile(const std::string& path) { return ReadFile(SOURCE_DIRECTORY "/" + path); }

std::string Curl(std::vector<std::string> words) {
  words.insert(words.begin(),
               {"curl", "--silent", "--noproxy", "*", "--max-time", "30", "--write-out", "\n%{http_code}"});
  return RunCommand({.words = words}).output;
}

std::string Jq(const std::string& json, const std::string& filter) {
  return RunCommand({.words = {"jq", "--join-output", "--null-input", "input | " + filter}}, json).output;
}

Observed::Observed(Flavour flavour, const Options& options) : PipelineFixture(flavour, options) {
  settings.top_level = {"metrics: {miner: '127.0.0.1:0', loader: '127.0.0.1:0'}"};
  Reconfigure();
}

std::string Observed::Address(const std::string& stage) {
  std::vector<std::string> addresses;
  const auto is_serving = [&] {
    addresses = Matches(pipeline.Log(), stage + R"(: serving http://\K127\.0\.0\.1:\d+)");
    return !addresses.empty();
  };
  if (!Eventually(is_serving)) throw std::runtime_error(pipeline.Log());
  return addresses.back();
}

double Observed::Metric(const std::string& series, const std::string& stage) {
  const std::vector<std::string> values = Matches(Get(stage, "/metrics"), "^binlogsync_" + series + R"(.*\} \K\S+$)");
  return values.empty() ? std::nan("") : std::stod(values.front());
}

int Observed::AwaitStatus(const std::string& filter, const std::string& expected) {
  Outcome outcome;
  const auto is_so = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    outcome = pipeline.Run({"status", "--json"});
    return Jq(outcome.output, filter) == expected;
  };
  if (Eventually(is_so, std::chrono::seconds(60))) return outcome.status;
  throw std::runtime_error(filter + " is not " + expected + " in " + outcome.output + pipeline.Log());
}

}  // namespace binlogsync::test
