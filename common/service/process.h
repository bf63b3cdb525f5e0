#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace binlogsync {

struct Account {
  uid_t user = 0;
  gid_t group = 0;
};

// Empty if the system has no such user.
std::optional<Account> FindAccount(const char* name);

// The folders of PATH, in order.
std::vector<std::filesystem::path> SearchPath();

// The first of `folders` that holds a program of that name, joined with the name.
std::optional<std::filesystem::path> FindProgram(std::string_view name,
                                                 const std::vector<std::filesystem::path>& folders = SearchPath());

struct Command {
  std::vector<std::string> words;              // The program, by path or by name on PATH, then its arguments.
  std::filesystem::path input = "/dev/null";   // Standard input.
  std::filesystem::path output = "/dev/null";  // Standard output and error are appended to it.
  std::optional<Account> account;              // Only root can set one.
  int signal_when_orphaned = 0;                // Sent when the thread that started the process ends; zero for none.
  int input_descriptor = -1;                   // An open file to have as standard input in place of `input`.
};

// A child process in a session of its own, so that a terminal's signals do not reach it. It inherits no other open
// file, and no shell sees its words. A program that cannot be started ends with status 127. Destruction kills what
// still runs.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const { return id_; }

  // Does nothing once the process has been seen to end.
  void Signal(int number) const;

  // The exit status, or 128 plus the signal that ended it.
  int Wait();

  // The same; empty if it still runs after `timeout`.
  std::optional<int> WaitFor(std::chrono::milliseconds timeout);

  [[nodiscard]] bool Running() { return !WaitFor({}); }

 private:
  void Reap(int options);

  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace binlogsync
