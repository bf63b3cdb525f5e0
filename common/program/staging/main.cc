#include <systemd/sd-daemon.h>

#include <csignal>

#include "common/config/system_files.h"
#include "common/program/program.h"
#include "common/program/service_account.h"
#include "common/program/staging_server.h"

namespace binlogsync {
namespace {

// Unlike the other programs it sets no limit on the time to stop, as PostgreSQL has a checkpoint to write.
void KeepUntilSignalled(const Config& config) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const StagingServer staging(config);
  sd_notifyf(0, "READY=1\nSTATUS=in %s/staging", config.state_directory.c_str());
  int number = 0;
  sigwait(&signals, &number);
  sd_notify(0, "STOPPING=1\nSTATUS=");
}

int Keep(const std::filesystem::path& file, bool only_asks) {
  const std::optional<std::filesystem::path> directory = PrivateStagingOf(file);
  if (!directory) {
    log::Info("{} has a staging.url, so no private staging is needed", file.string());
    return only_asks ? kExitFailed : kExitUsage;
  }
  if (only_asks) return kExitDone;
  const Config config{.state_directory = *directory};
  ActAsService(file, config);
  KeepUntilSignalled(config);
  return kExitDone;
}

}  // namespace
}  // namespace binlogsync

int main(int argc, char** argv) {
  using namespace binlogsync;  // NOLINT(google-build-using-namespace)
  bool only_asks = false;
  return RunDaemon(
      {.name = "binlog_staging",
       .help = "Keeps the private staging PostgreSQL running for the systemd units of miner and loader",
       .flags = {{"--is-needed", "Only exit with 0 if the config has no staging.url, and with 1 if it has",
                  &only_asks}},
       .file_action =
           [&](const std::filesystem::path& file) { return Keep(file.empty() ? FindConfigFile() : file, only_asks); }},
      argc, argv);
}
