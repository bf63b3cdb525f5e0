#pragma once

#include <cstdint>

#include "common/mysql/connection.h"
#include "common/staging/writer.h"
#include "miner/binlog/position_tracker.h"

namespace binlogsync {

// The files that the source has, oldest first, each at its end.
std::vector<Position> ListBinlogFiles(mysql::Connection& source);

// Makes sure that the source, whose binlog ends at `end`, has the history up to the checkpoint and all that follows it,
// then has it send that. Throws kSourceUnsuitable and kBinlogPurged. A `server_id` of zero picks one.
binlog::DumpPlan StartDump(mysql::Connection& source, const staging::Checkpoint& checkpoint, const Position& end,
                           std::uint32_t server_id);

}  // namespace binlogsync
