#include "common/program/program.h"
#include "common/program/staging_server.h"
#include "common/service/notify.h"
#include "loader/loader.h"
#include "loader/loader_monitor.h"

int main(int argc, char** argv) {
  using namespace binlogsync;  // NOLINT(google-build-using-namespace)
  const auto load = [](const Config& config, const std::stop_token& stop) {
    const ServiceNotifier notifier;
    const StagingServer staging(config);
    const loader::LoaderMonitor monitor(config, staging.connection());
    loader::CopyProgress progress;
    loader::RunLoader(config, {.staging = [&] { return staging.connection(); }}, progress, stop);
    return kExitDone;
  };
  return RunDaemon(
      {"binlog_loader", "Creates and copies tables, and applies the staged changes to the target", {}, load}, argc,
      argv);
}
