#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>

#include "tests/support/servers.h"

namespace binlogsync::test {

inline bool Mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

// A new source database, and `binlogsync serve` for it on a free port of loopback, with a config that has no target.
class Serving : public testing::Test {
 protected:
  // `yaml` follows the source's URL.
  void Serve(const std::string& yaml = "", std::vector<std::string> flags = {}) {
    server_.reset();
    WriteFile(files_ / "serve.yaml", fmt::format("source:\n  url: {}\n{}", source().Url(database_), yaml));
    WriteFile(files_ / "log", "");
    flags.insert(flags.begin(), {BINLOGSYNC, "serve", "-c", files_ / "serve.yaml", "-p", "0"});
    server_.emplace(Command{.words = flags, .output = files_ / "log", .signal_when_orphaned = SIGKILL});
    constexpr std::string_view kBeforePort = " on 127.0.0.1:";
    Eventually([&] { return Mentions(Log(), kBeforePort) || !server_->Running(); });
    if (!server_->Running()) throw std::runtime_error(Log());
    port_ = std::stoi(Log().substr(Log().find(kBeforePort) + kBeforePort.size()));
  }

  std::string Ddl() {
    return OutputOf(
        {.words = {BINLOGSYNC, "serve", "-c", files_ / "serve.yaml", "--ddl", "-p", std::to_string(port_)}});
  }

  // Larger than all the buffers on its way.
  void CreateBigTable() { Source("CREATE TABLE big AS SELECT seq AS id, REPEAT('x', 500) AS pad FROM seq_1_to_60000"); }

  static MySqlServer& source() { return SharedMySql(Flavour::kMariaDb); }
  std::string Source(const std::string& script) { return source().Run(script, database_); }
  [[nodiscard]] const std::string& database() const { return database_; }
  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] std::string Log() const { return ReadFile(files_ / "log"); }
  Process& server() { return *server_; }

 private:
  std::string database_ = source().CreateDatabase();
  ScratchDirectory files_;
  std::optional<Process> server_;
  std::uint16_t port_ = 0;
};

}  // namespace binlogsync::test
