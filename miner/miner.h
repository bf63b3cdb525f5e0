#pragma once

#include <stop_token>
#include <string>

#include "common/config/config.h"
#include "common/service/retry.h"

namespace binlogsync {

// Stages the source's binlog until a stop, from which it returns within milliseconds. Follows the loader's rewinds, and
// waits as a standby while another miner has the pipeline. Throws as KeepTrying does.
void RunMiner(const Config& config, const std::string& staging_connection, Persistence persistence,
              const std::stop_token& stop);

}  // namespace binlogsync
