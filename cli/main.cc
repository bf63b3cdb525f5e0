#include <iostream>

#include "cli/inspect.h"
#include "cli/verbs.h"
#include "common/program/staging_server.h"

int main(int argc, char** argv) {
  using namespace binlogsync;  // NOLINT(google-build-using-namespace)
  const auto inspect = [](const Config& config, const std::stop_token&) {
    Inspect(config, StagingServer(config).connection(), std::cout);
    return kExitDone;
  };
  return RunVerbs("binlogsync", "Keeps PostgreSQL equal to a live MySQL or MariaDB",
                  {cli::RunVerb(),
                   cli::SnapshotVerb(),
                   cli::WaitVerb(),
                   cli::CheckVerb(),
                   cli::StatusVerb(),
                   cli::ResyncVerb(),
                   cli::VerifyVerb(),
                   cli::RejectedVerb(),
                   cli::CopyVerb(),
                   cli::ServeVerb(),
                   cli::ImportVerb(),
                   {"inspect", "Prints the staged changes as JSON lines", {}, inspect}},
                  argc, argv);
}
