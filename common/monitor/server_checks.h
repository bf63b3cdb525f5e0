#pragma once

#include <set>

#include "common/config/config.h"
#include "common/monitor/findings.h"

// Preflight checks of servers as a whole. They write nothing and read no user's rows.
namespace binlogsync::monitor {

// Version, binlog settings and retention, durability, server ids and grants.
void CheckSource(mysql::Connection& source, const Config& config, Findings& findings);

// Version, and whether the user may create tables in each of the schemas. `topic` is "staging" or "target".
void CheckPostgres(postgres::Connection& server, const std::string& topic, const std::set<std::string>& schemas,
                   Findings& findings);

// Zero if binlogs do not expire.
std::int64_t RetentionSeconds(mysql::Connection& source);

// The connection's account as GRANT takes it.
std::string SourceAccount(mysql::Connection& source);

}  // namespace binlogsync::monitor
