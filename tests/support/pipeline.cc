#include "tests/support/pipeline.h"

#include <fmt/core.h>

#include <csignal>

namespace binlogsync::test {
namespace {

constexpr std::chrono::seconds kPatience{120};

std::string DaemonName(Daemon daemon) { return daemon == Daemon::kMiner ? "binlog_miner" : "binlog_loader"; }

std::string YamlSection(std::string_view name, const std::string& url, const std::vector<std::string>& lines) {
  std::string yaml = fmt::format("{}:\n", name);
  if (!url.empty()) yaml += fmt::format("  url: '{}'\n", url);
  for (const std::string& line : lines) yaml += fmt::format("  {}\n", line);
  return yaml;
}

}  // namespace

Pipeline::~Pipeline() {
  for (auto& [daemon, process] : daemons_) process.Signal(SIGTERM);
  // Gives a private staging the time to stop before its files go.
  for (auto& [daemon, process] : daemons_) process.WaitFor(std::chrono::seconds(10));
}

void Pipeline::Configure(const PipelineSettings& settings) {
  std::string yaml = "state_directory: state\n" + YamlSection("source", settings.source_url, settings.source) +
                     YamlSection("staging", settings.staging_url, settings.staging) +
                     YamlSection("target", settings.target_url, settings.target);
  for (const std::string& line : settings.top_level) yaml += line + "\n";
  WriteFile(files_ / "binlogsync.yaml", yaml);
}

Outcome Pipeline::Run(std::vector<std::string> words) {
  words.insert(words.begin(), PROGRAM_DIRECTORY "/binlogsync");
  words.insert(words.end(), {"-c", files_ / "binlogsync.yaml"});
  return RunCommand({.words = words}, "", kPatience);
}

void Pipeline::Require(const std::vector<std::string>& words) {
  const Outcome outcome = Run(words);
  if (outcome.status == 0) return;
  throw std::runtime_error(
      fmt::format("binlogsync {} ended with {}:\n{}{}", words.front(), outcome.status, outcome.output, Log()));
}

void Pipeline::CatchUp() { Require({"run", "--until-caught-up"}); }

void Pipeline::Wait() { Require({"wait", "--timeout", std::to_string(kPatience.count() / 2)}); }

void Pipeline::Start() {
  for (const Daemon daemon : kDaemons) Start(daemon);
}

void Pipeline::Start(Daemon daemon, const std::string& variable) {
  std::vector<std::string> words{PROGRAM_DIRECTORY "/" + DaemonName(daemon), "-c", files_ / "binlogsync.yaml"};
  if (!variable.empty()) words.insert(words.begin(), {"env", variable});
  daemons_.try_emplace(daemon,
                       Command{.words = words, .output = files_ / "daemons.log", .signal_when_orphaned = SIGKILL});
}

bool Pipeline::HasEnded(Daemon daemon) {
  if (daemons_.contains(daemon) && !daemons_.at(daemon).Running()) daemons_.erase(daemon);
  return !daemons_.contains(daemon);
}

void Pipeline::End(Daemon daemon, int signal, int expected_status) {
  Process& process = daemons_.at(daemon);
  const bool was_running = process.Running();
  process.Signal(signal);
  const std::optional<int> status = process.WaitFor(kPatience);
  daemons_.erase(daemon);
  if (was_running && status == expected_status) return;
  throw std::runtime_error(fmt::format("{} ended {} with {}:\n{}", DaemonName(daemon),
                                       was_running ? "on the signal" : "by itself", status.value_or(-1), Log()));
}

void Pipeline::Kill(Daemon daemon) { End(daemon, SIGKILL, 128 + SIGKILL); }

void Pipeline::Stop() {
  while (!daemons_.empty()) End(daemons_.begin()->first, SIGTERM, 0);
}

}  // namespace binlogsync::test
