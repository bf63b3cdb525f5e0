#pragma once

#include "common/config/config.h"
#include "common/model/layout.h"
#include "common/monitor/findings.h"
#include "target/inspector.h"

// Preflight checks of the selected tables and of their place in the target. They write nothing.
namespace binlogsync::loader {

// Reads no row. Returns how the tables would be in the target, bar those with a problem.
std::vector<Layout> CheckTables(mysql::Connection& source, const Config& given, monitor::Findings& findings);

// Looks for tables of the user's that are in the way.
void CheckConflicts(TargetInspector& target, const Config& config, const std::vector<Layout>& layouts,
                    monitor::Findings& findings);

}  // namespace binlogsync::loader
