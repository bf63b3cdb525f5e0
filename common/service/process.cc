#include "common/service/process.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <sstream>
#include <system_error>
#include <thread>

namespace binlogsync {
namespace {

constexpr int kCannotStart = 127;
constexpr int kEndedBySignal = 128;

bool Redirect(int descriptor, const char* path, int flags) {
  const int opened = open(path, flags, S_IRUSR | S_IWUSR);
  return opened >= 0 && dup2(opened, descriptor) >= 0;
}

bool Become(const Account& account) {
  // The account may have no access to the current directory.
  return chdir("/") == 0 && setgroups(0, nullptr) == 0 && setgid(account.group) == 0 && setuid(account.user) == 0;
}

// Runs between fork and exec, where a program with threads must not allocate. Returns only on failure.
void ExecuteInChild(const Command& command, char* const* words, pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  setsid();
  const bool has_input = command.input_descriptor >= 0 ? dup2(command.input_descriptor, STDIN_FILENO) >= 0
                                                       : Redirect(STDIN_FILENO, command.input.c_str(), O_RDONLY);
  if (!has_input || !Redirect(STDOUT_FILENO, command.output.c_str(), O_WRONLY | O_CREAT | O_APPEND) ||
      dup2(STDOUT_FILENO, STDERR_FILENO) < 0) {
    return;
  }
  closefrom(STDERR_FILENO + 1);
  if (command.account && !Become(*command.account)) return;
  // After the change of account, which clears it.
  if (command.signal_when_orphaned != 0 &&
      (prctl(PR_SET_PDEATHSIG, command.signal_when_orphaned) != 0 || getppid() != parent)) {
    return;
  }
  execvp(words[0], words);
}

}  // namespace

std::optional<Account> FindAccount(const char* name) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> texts{};
  getpwnam_r(name, &entry, texts.data(), texts.size(), &found);
  if (found == nullptr) return std::nullopt;
  return Account{entry.pw_uid, entry.pw_gid};
}

std::vector<std::filesystem::path> SearchPath() {
  const char* path = std::getenv("PATH");
  std::istringstream list(path == nullptr ? "/usr/bin:/bin" : path);
  std::vector<std::filesystem::path> folders;
  for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
  return folders;
}

std::optional<std::filesystem::path> FindProgram(std::string_view name,
                                                 const std::vector<std::filesystem::path>& folders) {
  for (const std::filesystem::path& folder : folders) {
    if (access((folder / name).c_str(), X_OK) == 0) return folder / name;
  }
  return std::nullopt;
}

Process::Process(const Command& command) {
  std::vector<std::string> texts = command.words;
  std::vector<char*> words;
  words.reserve(texts.size() + 1);
  for (std::string& text : texts) words.push_back(text.data());
  words.push_back(nullptr);

  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start " + texts.front());
  if (id_ == 0) {
    ExecuteInChild(command, words.data(), parent);
    _exit(kCannotStart);
  }
}

Process::~Process() {
  if (status_) return;
  kill(-id_, SIGKILL);  // Its own children too.
  Signal(SIGKILL);
  Wait();
}

void Process::Signal(int number) const {
  if (!status_) kill(id_, number);
}

void Process::Reap(int options) {
  if (status_) return;
  int status = 0;
  const pid_t ended = waitpid(id_, &status, options);
  if (ended == id_) status_ = WIFEXITED(status) ? WEXITSTATUS(status) : kEndedBySignal + WTERMSIG(status);
  if (ended < 0 && errno != EINTR) status_ = kCannotStart;
}

int Process::Wait() {
  while (!status_) Reap(0);
  return *status_;
}

std::optional<int> Process::WaitFor(std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (Reap(WNOHANG); !status_ && std::chrono::steady_clock::now() < deadline; Reap(WNOHANG)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status_;
}

}  // namespace binlogsync
