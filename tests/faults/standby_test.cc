#include <fmt/core.h>

#include <csignal>
#include <iostream>

#include "tests/faults/rig.h"

namespace binlogsync::test {
namespace {

// Two of a daemon, on one config with the default timeouts.
class Standby : public Rig, public testing::WithParamInterface<Daemon> {
 protected:
  void SetUp() override {
    settings.top_level = {fmt::format("metrics: {{miner: '{}', loader: '{}'}}", IsMiner() ? address_ : "off",
                                      IsMiner() ? "off" : address_)};
    Begin();
    second_.Configure(settings);
    AwaitPort(*active);
    standby->Start(GetParam());
    AwaitStandingBy(0);
  }

  void TearDown() override {
    if (!second_.HasEnded(GetParam())) second_.Kill(GetParam());
  }

  static bool IsMiner() { return GetParam() == Daemon::kMiner; }

  void AwaitStandingBy(std::size_t log_bytes_before) {
    Await("a standby", [&] { return standby->Log().find("standing by", log_bytes_before) != std::string::npos; });
  }

  // Until the process has the metrics port.
  void AwaitPort(const Pipeline& owner) {
    Await("the port", [&] { return owner.Log().find("serving http://" + address_) != std::string::npos; });
  }

  // Returns once a change that is made after the signal has reached the target.
  void TakeOverAfter(int signal) {
    const auto began = std::chrono::steady_clock::now();
    signal == SIGKILL ? active->Kill(GetParam()) : void(kill(active->ProcessId(GetParam()), signal));
    const std::string step = std::to_string(random() % 1'000'000);
    Source("UPDATE documents SET body = '" + step + "' WHERE id = 0");
    postgres::Connection reader = TargetPostgres().Connect(target);
    Await("the standby to work", [&] {
      return reader.Run(fmt::format("SELECT FROM {}.documents WHERE body = $1", database), {step}).rows() > 0;
    });
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    std::cout << fmt::format("took over after signal {} in {:.1f} s\n", signal, took.count());
    // The quick form shares its machine with other tests.
    EXPECT_LT(took.count(), Rounds() > 1 ? 5 : 25);
    std::swap(active, standby);
  }

  Pipeline* active = &pipeline;
  Pipeline* standby = &second_;

 private:
  std::string address_ = fmt::format("127.0.0.1:{}", FreePort());
  Pipeline second_{settings};
};

TEST_P(Standby, TakesOverFromOneThatIsFrozenOrKilled) {
  for (unsigned round = 0; round < Rounds(); ++round) {
    Do(Activity::kCopy);
    Do(Activity::kLargeTransaction);
    SleepUpTo(200);
    TakeOverAfter(SIGSTOP);
    Do(Activity::kXa);
    const std::size_t log_bytes = standby->Log().size();
    kill(standby->ProcessId(GetParam()), SIGCONT);
    AwaitStandingBy(log_bytes);
    AwaitPort(*active);
    RequireSound();

    TakeOverAfter(SIGKILL);
    RequireSound();
    const std::size_t restarted_at = standby->Log().size();
    standby->Start(GetParam());
    if (round + 1 < Rounds()) AwaitStandingBy(restarted_at);
  }
}

INSTANTIATE_TEST_SUITE_P(Of, Standby, testing::ValuesIn(kDaemons),
                         [](const auto& each) { return each.param == Daemon::kMiner ? "miner" : "loader"; });

}  // namespace
}  // namespace binlogsync::test
