#pragma once

#include <cstdint>

#include "common/mysql/connection.h"
#include "common/staging/writer.h"
#include "miner/binlog/position_tracker.h"

namespace binlogsync {

// Makes sure that the source has the history up to `staged` and all that follows it. Throws kSourceUnsuitable and
// kBinlogPurged.
void RequireResumable(mysql::Connection& source, const Position& staged);

// Has the source, whose binlog ends at `end`, send what follows the checkpoint. A `server_id` of zero picks one.
binlog::DumpPlan StartDump(mysql::Connection& source, const staging::Checkpoint& checkpoint, const Position& end,
                           std::uint32_t server_id);

}  // namespace binlogsync
