#include <gtest/gtest.h>

#include <csignal>
#include <list>

#include "common/config/load.h"
#include "common/postgres/connection.h"
#include "common/program/staging_server.h"
#include "common/service/retry.h"
#include "tests/support/sanitizers.h"
#include "tests/support/scratch.h"

namespace binlogsync {
namespace {

// No verb of the probe connects to these.
constexpr const char* kSource = "mysql://cdc:hunter2@127.0.0.1/shop";
constexpr const char* kTarget = "postgresql://etl@127.0.0.1/dw?password=hunter2";

bool Holds(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

class RunningProbe {
 public:
  explicit RunningProbe(const std::vector<std::string>& words)
      : process_({.words = words, .output = files_ / "log", .signal_when_orphaned = SIGKILL}) {}

  testing::AssertionResult BecomesReady() {
    test::Eventually([this] { return Holds(Log(), "ready") || !process_.Running(); });
    return testing::AssertionResult(process_.Running() && Holds(Log(), "ready")) << Log();
  }

  int EndBy(int signal) {
    process_.Signal(signal);
    return process_.Wait();
  }

  [[nodiscard]] std::string ShownInProcessList() const {
    return test::ReadFile(fmt::format("/proc/{}/cmdline", process_.id()));
  }

 private:
  [[nodiscard]] std::string Log() const { return test::ReadFile(files_ / "log"); }

  test::ScratchDirectory files_;
  Process process_;
};

TEST(Program, ReadsTheCommandLine) {
  struct Case {
    std::vector<std::string> words;
    int status;
    std::string output;
  };
  const std::vector<Case> cases{
      {{"--version"}, 0, "probe 0."},
      {{"--help"}, 0, "Logs its flags"},
      {{"echo", "--help"}, 0, "--seconds SECONDS"},
      {{"echo", "a", "b", "--source", kSource, "--target", kTarget}, 0, "127.0.0.1 false 1 b"},
      {{"--source", kSource, "--target", kTarget, "echo", "--loud", "--seconds", "0.5", "a"}, 0, "true 0.5 a"},
      {{}, 2, "no command"},
      {{"ecko"}, 2, "ecko"},
      {{"echo", "--source", kSource, "--target", kTarget}, 2, "words is required"},
      {{"echo", "a", "--seconds=-1"}, 2, "not negative"},
      {{"hang", "--source", kSource}, 2, "go together"},
      {{"hang", kSource, kTarget}, 2, "not expected"},
      {{"hang", std::string("--sorce=") + kSource}, 2, "not expected"},
      {{"hang", "--source", kTarget, "--target", kSource}, 2, "--source: the URL does not start with mysql://"},
      {{"hang", "-c", kSource}, 2, "-c takes a file"},
      {{"hang", "-c", "/nonexistent.yaml"}, 2, "No such file"},
  };
  for (Case each : cases) {
    each.words.insert(each.words.begin(), PROBE);
    const test::Outcome outcome = test::RunCommand({.words = each.words});
    EXPECT_EQ(outcome.status, each.status) << outcome.output;
    EXPECT_TRUE(Holds(outcome.output, each.output)) << outcome.output;
    EXPECT_FALSE(Holds(outcome.output, "hunter2")) << outcome.output;
  }
}

TEST(Program, HidesPasswordsAndEndsEvenWhenStuck) {
  RunningProbe probe({PROBE, "hang", "--source", kSource, std::string("--target=") + kTarget});
  ASSERT_TRUE(probe.BecomesReady());
  EXPECT_TRUE(Holds(probe.ShownInProcessList(), "@127.0.0.1/shop"));
  EXPECT_FALSE(Holds(probe.ShownInProcessList(), "hunter2"));
  EXPECT_EQ(probe.EndBy(SIGINT), 1);
}

TEST(Program, EndsWithItsOutputFlushedAndNoExitHandlerRun) {
  EXPECT_EQ(test::OutputOf({.words = {PROBE, "leave-handler", "--source", kSource, "--target", kTarget}}), "buffered");
}

TEST(Program, ReportsOfItsSanitizerReachTheTest) {
  if (!test::HasSanitizer()) GTEST_SKIP() << "built without a sanitizer";
  test::RunCommand({.words = {PROBE, "misbehave", "--source", kSource, "--target", kTarget}});
  EXPECT_TRUE(Holds(test::TakeSanitizerReports(), "probe/main.cc"));
}

class Staging : public testing::Test {
 protected:
  // Too long for a socket's path.
  const std::filesystem::path& state() const { return state_; }

  Config Configure(const std::string& rest = "") {
    test::WriteFile(files_ / "c.yaml", fmt::format("source:\n  url: {}\ntarget:\n  url: {}\nstate_directory: {}\n{}",
                                                   kSource, kTarget, state_.string(), rest));
    return LoadConfig(files_ / "c.yaml");
  }

  std::vector<std::string> HoldCommand() const { return {PROBE, "hold", "-c", files_ / "c.yaml"}; }

  // Zero if none runs.
  pid_t ServerProcess() const { return std::stoi("0" + test::ReadFile(state_ / "staging/server/data/postmaster.pid")); }

 private:
  test::ScratchDirectory files_;
  std::filesystem::path state_ = files_ / (std::string(100, 's') + " it's");
};

TEST_F(Staging, AConfiguredOneCreatesNothing) {
  EXPECT_EQ(StagingServer(Configure("staging: {url: 'postgresql:///s'}")).connection(), "dbname='s'");
  EXPECT_FALSE(std::filesystem::exists(state()));
}

TEST_F(Staging, APrivateOneIsSharedRestartedAndStopped) {
  const Config config = Configure();
  std::list<RunningProbe> users;
  for (int count = 0; count < 3; ++count) users.emplace_back(HoldCommand());
  for (RunningProbe& user : users) ASSERT_TRUE(user.BecomesReady());
  {
    const StagingServer staging(config);
    const auto run = [&](const std::string& sql) {
      return postgres::Connection(staging.connection(), postgres::Role::kStaging).Run(sql);
    };
    run("CREATE TABLE kept AS SELECT 7 AS n");
    EXPECT_EQ(run("SHOW listen_addresses").Text(0, 0), "");
    using std::filesystem::perms;
    EXPECT_EQ(std::filesystem::status(state() / "staging").permissions() & perms::others_all, perms::none);

    const pid_t first_server = ServerProcess();
    ASSERT_GT(first_server, 0);
    for (RunningProbe& user : users) user.EndBy(SIGKILL);
    EXPECT_EQ(run("SELECT n FROM kept").Integer(0, 0), 7);
    ASSERT_EQ(ServerProcess(), first_server);

    kill(first_server, SIGKILL);
    ASSERT_TRUE(test::Eventually([&] { return ServerProcess() != first_server; }));
    KeepTrying("test", Persistence::kOneShot, {}, [&] { EXPECT_EQ(run("SELECT n FROM kept").Integer(0, 0), 7); });
  }
  EXPECT_TRUE(test::Eventually([&] { return ServerProcess() == 0; }));

  for (const int signal : {SIGTERM, SIGKILL}) {
    RunningProbe last_user(HoldCommand());
    ASSERT_TRUE(last_user.BecomesReady());
    EXPECT_GT(ServerProcess(), 0);
    EXPECT_EQ(last_user.EndBy(signal) == 0, signal == SIGTERM);
    EXPECT_TRUE(test::Eventually([&] { return ServerProcess() == 0; }));
  }
}

TEST_F(Staging, APrivateOneIsMadeAnewWhenItIsRemoved) {
  const Config config = Configure();
  RunningProbe other_user(HoldCommand());
  ASSERT_TRUE(other_user.BecomesReady());
  const StagingServer staging(config);
  const auto succeeds = [](const auto& work) {
    try {
      work();
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  std::optional<postgres::Connection> session;
  const auto create_table = [&] {
    session.emplace(staging.connection(), postgres::Role::kStaging).Run("CREATE TABLE once ()");
  };
  constexpr std::chrono::seconds kPatience{50};  // PostgreSQL by itself would take up to a minute.
  ASSERT_TRUE(test::Eventually([&] { return succeeds(create_table); }, kPatience));
  for (const std::filesystem::path& folder : {state(), state() / "staging/server"}) {
    test::RunCommand({.words = {"rm", "-rf", folder}});
    EXPECT_TRUE(test::Eventually([&] { return !succeeds([&] { session->Run("SELECT 1"); }); }, kPatience));
    ASSERT_TRUE(test::Eventually([&] { return succeeds(create_table); }, kPatience)) << folder;
  }
}

TEST_F(Staging, APrivateOneThatIsFrozenHoldsNobodyUp) {
  const Config config = Configure();
  const StagingServer staging(config);
  ASSERT_TRUE(test::Eventually([&] { return ServerProcess() > 0; }));
  const pid_t server = ServerProcess();
  kill(server, SIGSTOP);
  RunningProbe user(HoldCommand());
  EXPECT_TRUE(user.BecomesReady());
  kill(server, SIGCONT);
}

TEST(KeepTrying, RetriesWhatItsPersistenceAllows) {
  const auto attempts_made = [](Persistence persistence, ErrorCode code) {
    int attempts = 0;
    try {
      KeepTrying("test", persistence, {}, [&] {
        if (++attempts < 3) throw Error(code, "made up");
      });
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), code);
    }
    return attempts;
  };
  EXPECT_EQ(attempts_made(Persistence::kDaemon, ErrorCode::kTargetRefused), 3);
  EXPECT_EQ(attempts_made(Persistence::kDaemon, ErrorCode::kConfig), 1);
  EXPECT_EQ(attempts_made(Persistence::kOneShot, ErrorCode::kTargetRefused), 1);
  EXPECT_EQ(attempts_made(Persistence::kOneShot, ErrorCode::kTargetUnavailable), 3);
  EXPECT_EQ(attempts_made(Persistence::kOneShot, ErrorCode::kSuperseded), 3);
}

}  // namespace
}  // namespace binlogsync
