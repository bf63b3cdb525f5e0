#include <fmt/core.h>

#include "common/service/failpoint.h"
#include "tests/faults/rig.h"

namespace binlogsync::test {
namespace {

class Kills : public Rig {
 protected:
  // Has the daemon die at the failpoint's `pass`th pass, and leaves it dead.
  void KillAt(std::string_view name, unsigned pass) {
    const Daemon daemon = name.starts_with("miner.") ? Daemon::kMiner : Daemon::kLoader;
    // Parts are cut when a miner finds those of one that died.
    const bool needs_parts = name == "miner.after_parts_cut";
    needs_parts ? KillAt("miner.after_part", 1) : pipeline.Kill(daemon);
    if (name.starts_with("rewind.")) Staging("DELETE FROM binlogsync.staging_pipelines");
    const bool passes_once = needs_parts || name.starts_with("rewind.");
    pipeline.Start(daemon, fmt::format("BINLOGSYNC_FAILPOINT={}:{}", name, passes_once ? 1 : pass));
    const auto has_ended = [&] { return pipeline.HasEnded(daemon); };
    Await(fmt::format("failpoint {} to be reached", name), [&] {
      if (!passes_once) Provoke(name);
      AwaitTarget(has_ended);
      return has_ended();
    });
    AwaitLog(fmt::format("killed at failpoint {}\n", name));
  }

 private:
  void Provoke(std::string_view name) {
    if (Rounds() > 1) Do(kActivities.at(random() % kActivities.size()));
    if (name.starts_with("copy.")) return Do(Activity::kCopy);
    if (name.ends_with("statement")) return Do(Activity::kSchemaChange);
    Do(name.ends_with("xa_hold") ? Activity::kXa : Activity::kLargeTransaction);
  }
};

TEST_F(Kills, AtEachFailpoint) {
  Begin();
  for (unsigned round = 0; round < Rounds(); ++round) {
    for (const std::string_view name : failpoint::kNames) {
      SCOPED_TRACE(name);
      // Commits and segments come all the time, so a later one is more likely to be of the activity.
      const bool is_common =
          name.ends_with("_segment") || name == "loader.before_commit" || name == "loader.after_commit";
      KillAt(name, 1 + random() % (is_common ? 12 : std::min(round + 1, 4U)));
      pipeline.Start();
      Do(Activity::kXa);
      RequireSound();
    }
  }
}

TEST_F(Kills, OfEachPartDuringEachActivity) {
  Begin();
  const auto restart = [this](Daemon daemon) {
    pipeline.Kill(daemon);
    pipeline.Start(daemon);
  };
  const std::array<std::function<void()>, 5> kills{[&] { restart(Daemon::kMiner); }, [&] { restart(Daemon::kLoader); },
                                                   [&] { source.Restart(); }, [] { StagingPostgres().Restart(); },
                                                   [] { TargetPostgres().Restart(); }};
  // Four rounds pair each with each.
  for (std::size_t turn = seed; turn < seed + Rounds() * kills.size(); ++turn) {
    SCOPED_TRACE(turn);
    Do(kActivities.at(turn % kActivities.size()));
    SleepUpTo(300);
    kills.at(turn % kills.size())();
    RequireSound();
  }
  Do(Activity::kXa);
  RequireSound();
}

}  // namespace
}  // namespace binlogsync::test
