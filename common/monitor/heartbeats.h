#pragma once

#include "common/monitor/report.h"
#include "common/postgres/connection.h"
#include "common/service/vitals.h"

// The daemons' heartbeats, which staging keeps and ages by its own clock.
namespace binlogsync::monitor {

// Needed once for each connection that writes them. The lock that it takes shows readers that the writer lives.
void PrepareHeartbeats(postgres::Connection& staging, const std::string& pipeline);

void WriteHeartbeat(postgres::Connection& staging, const std::string& pipeline, vitals::Stage stage,
                    const Heartbeat& heartbeat);

struct StagingView {
  Heartbeat miner{{.detail = "no daemon has run it; runs that end by themselves do not show here"}};
  Heartbeat loader = miner;
  std::int64_t bytes = 0;
  std::int64_t epoch = 0;
  std::int64_t complete_through = 0;
};

// The heartbeats come aged. Creates nothing.
StagingView ViewStaging(postgres::Connection& staging, const std::string& pipeline);

// Brings a heartbeat up to the present. A writer that is gone is dead, and one that is there and silent is stuck.
void Age(Heartbeat& heartbeat, std::int64_t age_ms, bool is_connected);

}  // namespace binlogsync::monitor
