#include "tests/support/scratch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace binlogsync::test {
namespace {

namespace fs = std::filesystem;

constexpr fs::perms kOpenToEnter = fs::perms::owner_all | fs::perms::group_exec | fs::perms::others_exec;

fs::path MakeTemporaryDirectory() {
  std::string name = fs::temp_directory_path() / "binlogsync-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  fs::permissions(name, kOpenToEnter);
  return name;
}

// Holds all scratch folders of this program. If the program crashes, a process that outlives it removes them.
struct ScratchRoot {
  ~ScratchRoot() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path = MakeTemporaryDirectory();
  Process sweeper{{.words = {"sh", "-c", R"(tail --pid="$1" -f /dev/null; sleep 2; rm -rf "$2")", "sweeper",
                             std::to_string(getpid()), path}}};
  std::atomic<unsigned> folders_made = 0;
};

}  // namespace

ScratchDirectory::ScratchDirectory() {
  static ScratchRoot root;
  path_ = root.path / std::to_string(++root.folders_made);
  fs::create_directory(path_);
  fs::permissions(path_, kOpenToEnter);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string ReadFile(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

void WriteFile(const fs::path& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << contents << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

Outcome RunCommand(Command command, std::string_view input, std::chrono::seconds timeout) {
  const ScratchDirectory files;
  command.input = files / "input";
  command.output = files / "output";
  command.signal_when_orphaned = SIGKILL;
  WriteFile(command.input, input);
  const std::optional<int> status = Process(command).WaitFor(timeout);
  const std::string output = ReadFile(command.output);
  if (status) return {*status, output};
  return {128 + SIGKILL, fmt::format("{}\nkilled after {} s", output, timeout.count())};
}

std::string OutputOf(const Command& command, std::string_view input) {
  Outcome outcome = RunCommand(command, input);
  if (outcome.status == 0) return std::move(outcome.output);
  throw std::runtime_error(fmt::format("{} ended with {}: {}", command.words.front(), outcome.status, outcome.output));
}

bool Eventually(const std::function<bool()>& condition, std::chrono::seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

}  // namespace binlogsync::test
