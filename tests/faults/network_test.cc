#include "tests/faults/rig.h"

namespace binlogsync::test {
namespace {

using Fault = Proxy::Fault;

class Network : public Rig {
 protected:
  void BreakInEachWay(Proxy& link, const std::string& complaint) {
    Begin();
    for (unsigned round = 0; round < Rounds(); ++round) {
      for (const Fault fault : {Fault::kCut, Fault::kCutClient, Fault::kSilence}) {
        SCOPED_TRACE(static_cast<int>(fault));
        Do(kActivities.at(random() % kActivities.size()));
        SleepUpTo(300);
        link.Break(fault);
        RequireSound();
      }
      Do(kActivities.at(random() % kActivities.size()));
      link.Stall();
      AwaitLog(complaint);
      link.Resume();
      RequireSound();
    }
  }

  void LoseAnswer(Proxy& link, const std::string& request, Activity activity, const std::string& after = "") {
    SCOPED_TRACE(request);
    // With an odd number of calls in a round, the next round has the other.
    link.LoseAnswerTo(request, ++answers_lost_ % 2 == 0 ? Fault::kSilence : Fault::kCutClient, after);
    Do(activity);
    Await("the answer to be lost", [&] { return link.HasLostAnswer(); });
    RequireSound();
  }

 private:
  unsigned answers_lost_ = 0;
};

TEST_F(Network, ToTheSource) { BreakInEachWay(source_link, "[source_unavailable]"); }

TEST_F(Network, ToStaging) { BreakInEachWay(staging_link, "[staging_unavailable]"); }

TEST_F(Network, ToTheTarget) { BreakInEachWay(target_link, "[target_unavailable]"); }

TEST_F(Network, LosesTheAnswerToACommit) {
  settings.source_url += "?ssl-mode=disabled";
  Begin();
  const std::string copy_worker = "SET synchronous_commit = off";
  for (unsigned round = 0; round < Rounds(); ++round) {
    LoseAnswer(target_link, "COMMIT", Activity::kLargeTransaction);
    LoseAnswer(target_link, "COMMIT", Activity::kCopy, copy_worker);
    // The lost session keeps the lock on its range's receipt.
    LoseAnswer(target_link, "COPY ", Activity::kCopy, copy_worker);
    // A segment commits by the statement that names the channel.
    LoseAnswer(staging_link, "binlogsync_staged_", Activity::kXa);
    // Nothing commits in the source, but this opens a copy's read view.
    LoseAnswer(source_link, "WITH CONSISTENT SNAPSHOT", Activity::kCopy);
  }
  // A read view that was left behind would hold this up for ever.
  Source("SET lock_wait_timeout = 100; ALTER TABLE notes ADD remark INT");
  RequireSound();
}

// The daemon that was creating the tables is gone, and its session still holds their lock.
TEST_F(Network, FallsSilentAtTheFirstStart) {
  pipeline.Configure(settings);
  for (const Daemon daemon : kDaemons) {
    Proxy& link = daemon == Daemon::kMiner ? staging_link : target_link;
    link.LoseAnswerTo("CREATE SCHEMA", Fault::kSilence);
    pipeline.Start(daemon);
    Await("the answer to be lost", [&] { return link.HasLostAnswer(); });
    pipeline.Kill(daemon);
  }
  Begin();
  RequireSound();
}

// With no load, only the miner's wait for a rewind is left to notice.
TEST_F(Network, FallsSilentWhileAllIsIdle) {
  pipeline.Configure(settings);
  pipeline.Start();
  AwaitTarget();
  staging_link.Break(Fault::kSilence);
  AwaitLog("miner: [staging_unavailable] staging: no answer");
  source_link.Break(Fault::kSilence);
  AwaitTarget();
}

}  // namespace
}  // namespace binlogsync::test
