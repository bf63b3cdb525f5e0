#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <set>

#include "common/monitor/tracker.h"
#include "common/service/notify.h"
#include "tests/observe/tools.h"

namespace binlogsync::test {
namespace {

using namespace std::chrono_literals;

class LagClockTest : public testing::Test {
 protected:
  static Position At(std::uint64_t offset) { return {"bin.000001", offset}; }
  // The source's clock is decades off.
  static std::chrono::seconds SourceTime(int second) { return 900'000'000s + std::chrono::seconds(second); }
  static monitor::Clock::time_point Time(int second) {
    return monitor::Clock::time_point(std::chrono::seconds(second));
  }

  void Sight(int second, std::uint64_t end) { clock.Sight(At(end), Time(second), SourceTime(second)); }
  [[nodiscard]] std::int64_t LagAt(int second) const { return clock.Lag(Time(second)).value_or(-1s) / 1s; }

  monitor::LagClock clock{Time(0)};
};

TEST_F(LagClockTest, IsUnknownAtFirstAndThenGrows) {
  EXPECT_EQ(LagAt(1), -1);
  EXPECT_EQ(LagAt(30), 30);
}

TEST_F(LagClockTest, IsZeroOnlyWhileSightingsCome) {
  clock.Hold(SourceTime(-5000));
  Sight(100, 7);
  clock.Reach(At(7));
  EXPECT_EQ(LagAt(101), 0);
  EXPECT_EQ(LagAt(160), 60);
}

TEST_F(LagClockTest, AnOldBacklogShowsAtOnce) {
  Sight(0, 900);
  clock.Reach(At(7));
  clock.Hold(SourceTime(-3600));
  EXPECT_EQ(LagAt(1), 3601);
}

TEST_F(LagClockTest, TakesUpWhereTheLastProcessWas) {
  clock.Inherit(At(7), Time(-600));
  EXPECT_EQ(LagAt(0), 600);
  Sight(0, 900);
  clock.Hold(SourceTime(-20));
  EXPECT_EQ(LagAt(0), 20);
}

TEST_F(LagClockTest, FalseTimestampsStayWithinWhatWasSeen) {
  Sight(10, 7);
  clock.Reach(At(7));
  Sight(11, 8);
  clock.Hold(SourceTime(-99999));
  EXPECT_EQ(LagAt(50), 40);
  clock.Hold(SourceTime(99999));
  EXPECT_EQ(LagAt(50), 39);
}

TEST_F(LagClockTest, ARestoredTargetIsBehindAgain) {
  Sight(10, 900);
  clock.Reach(At(900));
  Sight(11, 900);
  clock.Reach(At(7));
  clock.Hold(SourceTime(-1000));
  EXPECT_EQ(LagAt(11), 1011);
}

TEST_F(LagClockTest, FollowsALongBacklog) {
  for (int second = 0; second < 10000; ++second) Sight(second, second);
  clock.Reach(At(4000));
  clock.Hold(SourceTime(4001));
  EXPECT_EQ(LagAt(10000), 5999);
}

TEST(LagOfAStage, CountsWhatIsStoredWhileAnErrorStands) {
  const auto at = [](std::uint64_t offset) { return Position{.file = "bin.000001", .offset = offset}; };
  const vitals::WorkLoop loop(vitals::Stage::kLoader);
  monitor::Tracker& tracker = monitor::Tracker::Of(vitals::Stage::kLoader);
  tracker.Reached(at(100));
  tracker.Sight({.end = at(100), .age_ms = 601'000});
  tracker.Assess();
  vitals::Failed(Error(ErrorCode::kTargetRefused, "no grant"));
  tracker.Sight({.end = at(200), .age_ms = 600'000});
  tracker.Sight({.end = at(200)});
  EXPECT_GE(tracker.Assess().lag_ms, 600'000);
  tracker.Reached(at(200));
  tracker.Sight({.end = at(300)});
  EXPECT_LT(tracker.Assess().lag_ms.value_or(INT64_MAX), 300'000);
  vitals::Working();
}

TEST(Diagnosis, TellsIdleFromStuck) {
  const std::vector<std::pair<monitor::Symptoms, std::string>> cases{
      {{}, "starting"},
      {{.has_position = true, .since_progress = 1h}, "idle"},
      {{.has_position = true, .has_backlog = true, .since_progress = 5s, .stalled = 5s}, "working"},
      {{.has_position = true, .has_backlog = true, .stalled = 2min},
       "stuck (it has a backlog, and has not moved for 2 min)"},
      {{.vitals = {.silence = 90s}}, "stuck (its work loop has hung for 90 s)"},
      {{.vitals = {.silence = 90s, .waiting_for = "the target"}}, "stuck (it has waited 90 s for the target)"},
      {{.vitals = {.mode = vitals::Mode::kPaused}, .has_backlog = true}, "paused (staging is full)"},
      {{.vitals = {.error = Error(ErrorCode::kTargetUnavailable, "")}}, "retrying"},
      {{.vitals = {.error = Error(ErrorCode::kBinlogPurged, "")}}, "stopped"},
  };
  for (const auto& [symptoms, summary] : cases) {
    monitor::StageReport report;
    Diagnose(symptoms, report);
    EXPECT_EQ(Summary(report), summary);
  }
}

// Stands in for systemd, with a watchdog of 200 ms.
class Notifications : public testing::Test {
 protected:
  Notifications() {
    sockaddr_un address{AF_UNIX};
    (files_ / "notify").native().copy(address.sun_path, sizeof address.sun_path - 1);
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    const timeval patience{30, 0};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setenv("NOTIFY_SOCKET", address.sun_path, 1);
    setenv("WATCHDOG_USEC", "200000", 1);
  }

  ~Notifications() override {
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
    close(socket_);
  }

  [[nodiscard]] std::string Next() const {
    std::string message(4096, '\0');
    const ssize_t size = recv(socket_, message.data(), message.size(), 0);
    if (size < 0) throw std::runtime_error("no notification came");
    return message.substr(0, size);
  }

  // Returns how often the watchdog was fed before it.
  int AwaitStatus(const std::string& part) const {  // NOLINT(modernize-use-nodiscard)
    int feeds = 0;
    for (std::string message; (message = Next()).find(part) == std::string::npos;)
      feeds += message == "WATCHDOG=1" ? 1 : 0;
    return feeds;
  }

  // Each round of the notifier feeds the watchdog or not, and then sends a changed status.
  int FeedsUntilARoundHasPassed() {
    const std::string mark = "mark " + std::to_string(++marks_);
    SetServiceStatus(vitals::Stage::kMiner, mark);
    return AwaitStatus(mark);
  }

  ScratchDirectory files_;
  int socket_ = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  int marks_ = 0;
};

TEST_F(Notifications, TheWatchdogIsFedWhileWaitingAndNotWhileHung) {
  const vitals::WorkLoop loop(vitals::Stage::kMiner);
  const ServiceNotifier notifier;
  EXPECT_EQ(Next(), "READY=1\nSTATUS=starting");
  const auto feeds_after_a_while = [this] {
    std::this_thread::sleep_for(150ms);
    FeedsUntilARoundHasPassed();
    return FeedsUntilARoundHasPassed();
  };
  {
    const vitals::Waiting waiting("the target");
    EXPECT_GT(feeds_after_a_while(), 0);
  }
  EXPECT_EQ(feeds_after_a_while(), 0);

  vitals::Failed(Error(ErrorCode::kTargetRefused, "a\nMAINPID=1", "b"));
  EXPECT_EQ(Next(), "STATUS=miner: [target_refused] a MAINPID=1. Next step: b");
}

TEST_F(Notifications, DaemonsAreReadyAndFedWithNoServerAtAll) {
  const std::string nowhere = (files_ / "none").native();
  Pipeline pipeline({.source_url = "mysql://cdc@localhost/shop?socket=" + nowhere,
                     .target_url = "postgresql:///dw?host=" + nowhere,
                     .staging_url = "postgresql:///dw?host=" + nowhere,
                     .top_level = {"metrics: {miner: off, loader: off}"}});
  for (const auto& [daemon, status] : {std::pair(Daemon::kMiner, "miner: [staging_unavailable]"),
                                       std::pair(Daemon::kLoader, "loader: [target_unavailable]")}) {
    pipeline.Start(daemon);
    AwaitStatus("READY=1");
    AwaitStatus(status);
    AwaitStatus("WATCHDOG=1");
    const std::jthread listener([this] { AwaitStatus("STOPPING=1"); });
    pipeline.Stop();
  }
  EXPECT_EQ(pipeline.Log().find("serving"), std::string::npos);
}

std::set<std::string> Distinct(const std::vector<std::string>& names) { return {names.begin(), names.end()}; }

TEST(Manual, TheRunbookHasEachAlertAndErrorCode) {
  const std::string runbook = ProjectFile("docs/runbook.md");
  const std::set<std::string> alerts = Distinct(Matches(ProjectFile("config/prometheus-rules.yml"), R"(alert: \K\w+)"));
  EXPECT_EQ(Distinct(Matches(runbook, R"(^\| `\KBinlogsync\w+)")), alerts);
  EXPECT_EQ(Distinct(Matches(ProjectFile("tests/observe/rules_test.yml"), R"(alertname: \K\w+)")), alerts);
  std::set<std::string> codes;
  for (int code = 0; ToString(static_cast<ErrorCode>(code)) != "unknown"; ++code) {
    codes.emplace(ToString(static_cast<ErrorCode>(code)));
  }
  EXPECT_EQ(Distinct(Matches(runbook, R"(^\| `\K[a-z_]+(?=` \|))")), codes);
}

TEST(Manual, ListsEachMetricAndTheRulesUseNoOther) {
  const std::string sources = OutputOf(
      {.words = {"sh", "-c",
                 "cd \"$0\" && grep -rh 'constexpr.* Metric k\\|::Metric k' cli common loader miner snapshot target",
                 SOURCE_DIRECTORY}});
  const std::set<std::string> defined = Distinct(Matches(sources, R"(binlogsync_\w+)"));
  EXPECT_EQ(Distinct(Matches(ProjectFile("docs/monitoring.md"), R"(^\| `\Kbinlogsync_\w+)")), defined);
  for (const std::string& used : Matches(ProjectFile("config/prometheus-rules.yml"), R"(binlogsync_\w+)")) {
    EXPECT_TRUE(defined.contains(used)) << used;
  }
}

TEST(AlertRules, FireWhenTheyShould) {
  SKIP_WITHOUT("promtool");
  const Outcome outcome =
      RunCommand({.words = {"promtool", "test", "rules", SOURCE_DIRECTORY "/tests/observe/rules_test.yml"}});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

}  // namespace
}  // namespace binlogsync::test
