#include <future>
#include <thread>

#include "cli/progress_bar.h"
#include "cli/verbs.h"
#include "common/model/error.h"
#include "common/model/plural.h"
#include "common/program/staging_server.h"
#include "common/service/log.h"
#include "common/service/notify.h"
#include "common/service/retry.h"
#include "loader/loader.h"
#include "loader/loader_monitor.h"
#include "miner/miner.h"
#include "miner/miner_monitor.h"

namespace binlogsync::cli {
namespace {

using namespace std::chrono_literals;

// Staging, and a miner on a thread of this process.
class OwnMiner {
 public:
  OwnMiner(const Config& config, loader::Goal goal) : staging_(config) {
    thread_ = std::jthread([this, &config, goal](const std::stop_token& stop) {
      try {
        RunMiner(config, staging(), goal == loader::Goal::kNone ? Persistence::kDaemon : Persistence::kOneShot, stop);
      } catch (...) {
        failure_.set_exception(std::current_exception());
      }
    });
  }

  [[nodiscard]] const std::string& staging() const { return staging_.connection(); }

  void RethrowFailure() const {
    if (outcome_.wait_for(0s) == std::future_status::ready) outcome_.get();
  }

 private:
  StagingServer staging_;
  std::promise<void> failure_;
  std::shared_future<void> outcome_ = failure_.get_future();
  std::jthread thread_;
};

// The loader applies what was staged before a failure of the miner ends the run.
int RunBoth(const Config& config, loader::Goal goal, const std::stop_token& stop) {
  const ServiceNotifier notifier;
  std::optional<OwnMiner> miner;
  const auto staging = [&] { return (miner ? *miner : miner.emplace(config, goal)).staging(); };
  std::optional<MinerMonitor> miner_monitor;
  std::optional<loader::LoaderMonitor> loader_monitor;
  if (goal == loader::Goal::kNone) {
    miner_monitor.emplace(config, staging());
    loader_monitor.emplace(config, staging());
  }
  loader::CopyProgress progress;
  const ProgressBar bar(progress);
  const bool reached = loader::RunLoader(config, {goal, staging, [&] { miner->RethrowFailure(); }}, progress, stop);
  if (goal == loader::Goal::kNone) return kExitDone;
  if (!reached) {
    log::Failure("stopped before the end; the same command carries on from here");
    return kExitFailed;
  }
  log::Info("{} ({} copied)", goal == loader::Goal::kCaughtUp ? "caught up" : "all tables are copied",
            Plural(progress.rows_copied.load(), "row"));
  return kExitDone;
}

}  // namespace

Verb RunVerb() {
  const auto until_caught_up = std::make_shared<bool>(false);
  return {"run",
          "Runs miner and loader in the foreground",
          {{"--until-caught-up", "End once the target holds all that the source had committed at the start",
            until_caught_up.get()}},
          [until_caught_up](const Config& config, const std::stop_token& stop) {
            return RunBoth(config, *until_caught_up ? loader::Goal::kCaughtUp : loader::Goal::kNone, stop);
          }};
}

Verb SnapshotVerb() {
  const auto ddl_only = std::make_shared<bool>(false);
  return {"snapshot",
          "Copies the tables once; the daemons later carry on from exactly there",
          {{"--ddl-only", "Only create the empty target tables", ddl_only.get()}},
          [ddl_only](const Config& config, const std::stop_token& stop) {
            if (!*ddl_only) return RunBoth(config, loader::Goal::kTablesCopied, stop);
            loader::CopyProgress progress;
            if (!loader::RunLoader(config, {loader::Goal::kTablesCreated}, progress, stop)) return kExitFailed;
            log::Info("all tables exist in the target");
            return kExitDone;
          }};
}

}  // namespace binlogsync::cli
