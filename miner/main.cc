#include "common/program/program.h"
#include "common/program/staging_server.h"
#include "common/service/notify.h"
#include "miner/miner.h"
#include "miner/miner_monitor.h"

int main(int argc, char** argv) {
  using namespace binlogsync;  // NOLINT(google-build-using-namespace)
  const auto mine = [](const Config& config, const std::stop_token& stop) {
    const ServiceNotifier notifier;
    const StagingServer staging(config);
    const MinerMonitor monitor(config, staging.connection());
    RunMiner(config, staging.connection(), Persistence::kDaemon, stop);
    return kExitDone;
  };
  return RunDaemon({"binlog_miner", "Reads the source's binlog into staging", {}, mine}, argc, argv);
}
