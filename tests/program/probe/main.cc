// A program with the product's frame and trivial verbs, for tests that need a real process.

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "common/program/program.h"
#include "common/program/staging_server.h"
#include "common/service/retry.h"

namespace binlogsync {
namespace {

constexpr std::chrono::hours kLongTime{1};

int Hold(const Config& config, const std::stop_token& stop) {
  const StagingServer staging(config);
  log::Info("ready");
  SleepFor(kLongTime, stop);
  return kExitDone;
}

int Hang(const Config& /*config*/, const std::stop_token& /*stop*/) {
  log::Info("ready");
  std::this_thread::sleep_for(kLongTime);
  return kExitDone;
}

// The handler stands for a library's, which would pull its state from under a thread that is still connecting.
int LeaveHandler(const Config& /*config*/, const std::stop_token& /*stop*/) {
  std::atexit(std::abort);
  std::printf("buffered");
  return kExitDone;
}

// A data race and an overflow, so that each sanitizer has something to report.
int Misbehave(const Config& /*config*/, const std::stop_token& /*stop*/) {
  static int number = INT_MAX - 1;
  static std::atomic<bool> has_added = false;
  const std::jthread other([] {
    ++number;
    has_added.store(true, std::memory_order_relaxed);
  });
  while (!has_added.load(std::memory_order_relaxed)) std::this_thread::yield();
  log::Info("{}", ++number);
  return kExitDone;
}

Verb EchoVerb() {
  struct Flags {
    bool loud = false;
    double seconds = 1;
    std::vector<std::string> words;
  };
  const auto flags = std::make_shared<Flags>();
  return {"echo",
          "Logs its flags",
          {{"--loud", "A switch", &flags->loud},
           {"--seconds", "A number", &flags->seconds, "SECONDS"},
           {"words", "Some words", &flags->words}},
          [flags](const Config& config, const std::stop_token&) {
            log::Info("{} {} {} {}", config.source.address.host, flags->loud, flags->seconds, flags->words.back());
            return kExitDone;
          }};
}

}  // namespace
}  // namespace binlogsync

int main(int argc, char** argv) {
  return binlogsync::RunVerbs("probe", "For tests",
                              {{"hold", "Uses the staging until stopped", {}, binlogsync::Hold},
                               {"hang", "Ignores the stop", {}, binlogsync::Hang},
                               {"leave-handler", "Registers an exit handler that aborts", {}, binlogsync::LeaveHandler},
                               {"misbehave", "Has undefined behaviour", {}, binlogsync::Misbehave},
                               binlogsync::EchoVerb()},
                              argc, argv);
}
