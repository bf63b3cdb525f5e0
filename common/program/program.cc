#include "common/program/program.h"

#include <malloc.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <csignal>
#include <cstring>
#include <iostream>
#include <span>
#include <thread>

#include "common/config/load.h"
#include "common/config/odbc_string.h"
#include "common/config/urls.h"
#include "common/model/error.h"
#include "common/program/manual.h"
#include "common/program/service_account.h"
#include "common/service/deadlines.h"

namespace binlogsync {
namespace {

constexpr std::time_t kSecondsToStop = 4;
constexpr std::array kDefaultConfigFiles{"binlogsync.yaml", "my.cfg", "/etc/binlogsync/binlogsync.yaml"};

// By default glibc keeps a heap for each thread and raises its mmap threshold to the largest block ever freed, so the
// resident size would creep up to the sum of all past peaks.
void KeepMemoryFlat() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);  // Above a batch, whose pages would otherwise be faulted in again each time.
#endif
}

// Threads inherit the blocked signals, so only the thread started here ever sees them.
std::stop_token StopOnSignals(int exit_code_when_stuck) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // If the caller ignores it, the exit status of children is lost.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const std::stop_source source;
  std::thread([signals, source, exit_code_when_stuck] {
    int number = 0;
    sigwait(&signals, &number);
    // On a thread of its own, since stop callbacks run in it and may block.
    std::thread([source] {
      log::Info("stopping");
      source.request_stop();
    }).detach();
    std::this_thread::sleep_for(std::chrono::seconds(kSecondsToStop));
    std::_Exit(exit_code_when_stuck);
  }).detach();
  return source.get_token();
}

// Overwrites in place, since the process list shows the memory of argv.
void WipePasswords(char* word) {
  const std::string_view text = word;
  const auto wipe = [&](std::string_view part) {
    if (!part.empty()) std::fill_n(word + (part.data() - text.data()), part.size(), '*');
  };
  constexpr std::string_view kParameter = "password=";
  const std::string_view in_login = FindPassword(text);
  if (const std::size_t start = text.find(kParameter); start != std::string_view::npos) {
    wipe(text.substr(start + kParameter.size()));
  }
  wipe(FindOdbcPassword(text));
  wipe(in_login);
  // A job may use any of its parameters as a password.
  const std::size_t equals = text.find('=', text.starts_with("--set=") ? std::strlen("--set=") : 0);
  const bool is_parameter = text.starts_with("--set=") || (!text.starts_with("--") && text.find(':') > equals);
  if (equals != std::string_view::npos && is_parameter) wipe(text.substr(equals + 1));
}

// A thread that was left to finish connecting would crash in the libraries that exit handlers tear down.
[[noreturn]] void EndProcess(int exit_code) {
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(exit_code);
}

class CommandLine {
 public:
  // A `program` with no work of its own needs verbs.
  explicit CommandLine(Verb program) : program_(std::move(program)), app_(program_.help, program_.name) {
    if (program_.action || program_.file_action) chosen_ = &program_;
    AddFlags(app_, program_);
    app_.add_flag_callback("--man", [this] { PrintManPage(); })->group("");  // For the installation.
    app_.footer(fmt::format("Exit codes: 0 done, 1 failed, 2 wrong usage or config. More: man {}", program_.name));
  }

  void AddVerb(const Verb& verb) {
    CLI::App& command = *app_.add_subcommand(verb.name, verb.help)->group("Commands");
    command.callback([this, &verb] { chosen_ = &verb; });
    AddFlags(command, verb);
    verbs_.push_back(&verb);
    app_.require_subcommand(0, 1);
  }

  int Run(std::span<char*> words, int exit_code_when_stuck) {
    try {
      if (!Parse(words)) return kExitDone;
      if (chosen_->file_action) return chosen_->file_action(file_);
      KeepMemoryFlat();
      if (chosen_->plain_action) return chosen_->plain_action(StopOnSignals(exit_code_when_stuck));
      const Config config = Load();
      log::SetLevel(config.log_level);
      deadlines::Set(config.timeouts.silence, config.timeouts.takeover);
      return chosen_->action(config, StopOnSignals(exit_code_when_stuck));
    } catch (const Error& error) {
      log::Failure("[{}] {}", ToString(error.code()), error.Describe());
      return error.code() == ErrorCode::kConfig ? kExitUsage : kExitFailed;
    } catch (const std::exception& error) {
      log::Failure("{}", error.what());
      return kExitFailed;
    }
  }

 private:
  std::vector<Flag> ConfigFlags(const Verb& verb) {
    if (verb.plain_action) return {};
    std::vector<Flag> flags{{"-c,--config",
                             fmt::format("The config file (default: ./{}, then ./{}, then {})", kDefaultConfigFiles[0],
                                         kDefaultConfigFiles[1], kDefaultConfigFiles[2]),
                             &file_, "FILE"}};
    if (verb.file_action) return flags;
    flags.push_back({"--source", "In place of a file: mysql://user:password@host/database", &source_, "URL"});
    flags.push_back({"--target", "With --source: postgresql://user:password@host/database", &target_, "URL"});
    return flags;
  }

  void AddFlags(CLI::App& command, const Verb& verb) {
    command.set_version_flag("--version", app_.get_name() + " " BINLOGSYNC_VERSION);
    AddFlags(command, ConfigFlags(verb));
    AddFlags(command, verb.flags);
  }

  [[noreturn]] void PrintManPage() {
    Verb described = program_;
    std::ranges::copy(ConfigFlags(program_), std::back_inserter(described.flags));
    described.flags.push_back({"-h,--help", "Print a summary of the flags"});
    described.flags.push_back({"--version", "Print the version"});
    throw CLI::CallForVersion(ManPage(described, verbs_, BINLOGSYNC_VERSION), kExitDone);
  }

  static void AddFlags(CLI::App& command, const std::vector<Flag>& flags) {
    for (const Flag& flag : flags) {
      const auto add = [&]<class Value>(Value* value) {
        if constexpr (std::is_same_v<Value, bool>) {
          command.add_flag(flag.name, *value, flag.help);
        } else {
          CLI::Option* option = command.add_option(flag.name, *value, flag.help);
          option->type_name(flag.value_name)->required(!flag.name.starts_with('-') && !flag.is_optional);
          // A list grows by one word each time its flag is given, so that the next word may be the verb's own.
          if (flag.name.starts_with('-')) option->allow_extra_args(false);
          if (std::is_arithmetic_v<Value>) option->check(CLI::Validator(RefuseNegative, ""));
        }
      };
      std::visit(add, flag.value);
    }
  }

  static std::string RefuseNegative(const std::string& text) {
    return text.find_first_of("0123456789.") == 0 ? "" : "expected a number that is not negative";
  }

  // Returns false if it was asked only for help or the version.
  bool Parse(std::span<char*> words) {
    words = words.subspan(std::min<std::size_t>(words.size(), 1));
    const std::vector<std::string> typed(words.begin(), words.end());
    std::ranges::for_each(words, WipePasswords);
    try {
      app_.parse(std::vector(typed.rbegin(), typed.rend()));
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return false;
    } catch (const CLI::ParseError& error) {
      // The library's message quotes the words that it could not place.
      const bool has_password = !std::ranges::equal(typed, words);
      RefuseUsage(has_password ? WithoutPasswords(error.what(), typed, words) : error.what());
    }
    if (chosen_ == nullptr) RefuseUsage("no command is given");
    return true;
  }

  static std::string WithoutPasswords(std::string message, const std::vector<std::string>& typed,
                                      std::span<char*> wiped) {
    for (std::size_t place = 0; place < typed.size(); ++place) {
      const std::string_view word = typed[place];
      // From the first hidden character on, since the library may have cut "--flag=" off the word.
      const std::string_view secret(std::ranges::mismatch(word, std::string_view(wiped[place])).in1, word.end());
      if (secret.empty()) continue;
      for (std::size_t at = 0; (at = message.find(secret, at)) != std::string::npos; at += secret.size()) {
        message.replace(at, secret.size(), wiped[place] + word.size() - secret.size());
      }
    }
    return message;
  }

  [[noreturn]] void RefuseUsage(const std::string& cause) const {
    throw Error(ErrorCode::kConfig, cause, fmt::format("see {} --help", app_.get_name()));
  }

  [[nodiscard]] Config Load() const {
    const bool needs_target = chosen_->use != ConfigUse::kReadSource;
    if (source_.empty() ? !target_.empty() : target_.empty() && needs_target)
      RefuseUsage("--source and --target go together");
    if (!source_.empty() && !file_.empty()) RefuseUsage("--source and --target cannot be combined with a config file");
    if (!source_.empty()) return ConfigFromUrls(source_, target_);
    if (file_.find("://") != std::string::npos) RefuseUsage("-c takes a file; a URL goes after --source or --target");
    const std::filesystem::path file = file_.empty() ? FindConfigFile() : std::filesystem::path(file_);
    ShareServiceCredentials(file);
    Config config = LoadConfig(file, chosen_->use);
    if (chosen_->use == ConfigUse::kReplicate) ActAsService(file, config);
    return config;
  }

  Verb program_;
  std::vector<const Verb*> verbs_;
  CLI::App app_;
  const Verb* chosen_ = nullptr;
  std::string file_;
  std::string source_;
  std::string target_;
};

}  // namespace

std::filesystem::path FindConfigFile() {
  std::error_code failure;
  for (const char* file : kDefaultConfigFiles) {
    if (std::filesystem::exists(file, failure)) return file;
  }
  if (failure) return kDefaultConfigFiles.back();  // Reading it says what stands in the way.
  throw Error(ErrorCode::kConfig,
              fmt::format("there is no ./{}, ./{} or {}", kDefaultConfigFiles[0], kDefaultConfigFiles[1],
                          kDefaultConfigFiles[2]),
              "pass -c FILE, or --source URL --target URL");
}

int RunDaemon(const Verb& daemon, int argc, char** argv) {
  EndProcess(CommandLine(daemon).Run({argv, argv + argc}, kExitDone));
}

int RunTool(const Verb& tool, int argc, char** argv) {
  EndProcess(CommandLine(tool).Run({argv, argv + argc}, kExitFailed));
}

int RunVerbs(const std::string& name, const std::string& help, const std::vector<Verb>& verbs, int argc, char** argv) {
  CommandLine command_line(Verb{name, help});
  for (const Verb& verb : verbs) command_line.AddVerb(verb);
  EndProcess(command_line.Run({argv, argv + argc}, kExitFailed));
}

}  // namespace binlogsync
