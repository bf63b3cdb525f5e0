#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "common/config/load.h"

// What every program's main does: the command line, the config, signals, the log level and the exit code.
namespace binlogsync {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

// A program's work; returns its exit code. What it throws is logged, and gives kExitUsage for kConfig and kExitFailed
// otherwise. SIGTERM and SIGINT request the stop; if the work has not returned a few seconds later, the process ends
// anyway, which is safe because all stored state survives a crash.
using Action = std::function<int(const Config& config, const std::stop_token& stop)>;

struct Flag {
  std::string name;  // "--timeout". A name with no dashes takes the words after the verb, and needs at least one.
  std::string help;
  // Left as it is unless the flag is given. A bool takes no value; numbers are never negative.
  std::variant<bool*, double*, std::uint64_t*, std::string*, std::vector<std::string>*> value;
  std::string value_name;    // For --help: "SECONDS".
  bool is_optional = false;  // For a name with no dashes: it needs no word.
};

// `action` should own what the flags point to:
//
//   const auto timeout = std::make_shared<double>(0);
//   return Verb{"wait", "Waits for the target", {{"--timeout", "When to give up", timeout.get(), "SECONDS"}},
//               [timeout](const Config& config, const std::stop_token& stop) { return Wait(config, *timeout, stop); }};
struct Verb {
  std::string name;
  std::string help;
  std::vector<Flag> flags;
  Action action;
  ConfigUse use = ConfigUse::kReplicate;
  // In place of `action`, for a verb that reads the config file by itself. The path is empty if there is no -c.
  std::function<int(const std::filesystem::path& file)> file_action;
  // In place of `action`, for a verb whose flags say all, so that it has no -c.
  std::function<int(const std::stop_token& stop)> plain_action;
};

// The config file for when there is no -c. Throws kConfig if there is none.
std::filesystem::path FindConfigFile();

// Call these from main before any thread is started. They overwrite the passwords in `argv`, and end the process.

// For a program with one job.
int RunDaemon(const Verb& daemon, int argc, char** argv);

// The same for a job that has an end, so that stopping before it is a failure.
int RunTool(const Verb& tool, int argc, char** argv);

// For a program whose first word chooses the job.
int RunVerbs(const std::string& name, const std::string& help, const std::vector<Verb>& verbs, int argc, char** argv);

}  // namespace binlogsync
