#pragma once

#include "target/inspector.h"

namespace binlogsync::postgres {

std::unique_ptr<TargetInspector> OpenPostgresInspector(const Config& config);

void CheckPostgresTarget(const Config& config, const std::vector<Layout>& layouts, monitor::Findings& findings,
                         const std::stop_token& stop);

}  // namespace binlogsync::postgres
