#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "common/service/process.h"

// Files, commands and waiting, for tests. Failures throw, which fails the test.
namespace binlogsync::test {

// A new folder that every user may enter. It is removed on destruction, and soon after a crash.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// Empty if there is no such file.
std::string ReadFile(const std::filesystem::path& path);
void WriteFile(const std::filesystem::path& path, std::string_view contents);

struct Outcome {
  int status = 0;
  std::string output;  // Standard output and error.
};

// Runs the command to its end with `input` as its standard input. At the timeout it is killed.
Outcome RunCommand(Command command, std::string_view input = "",
                   std::chrono::seconds timeout = std::chrono::minutes(5));

// The same, but returns the output and throws unless the status is zero.
std::string OutputOf(const Command& command, std::string_view input = "");

// Polls `condition`. Returns false if it did not come true in time.
bool Eventually(const std::function<bool()>& condition, std::chrono::seconds timeout = std::chrono::minutes(2));

}  // namespace binlogsync::test
