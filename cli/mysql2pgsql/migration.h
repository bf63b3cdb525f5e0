#pragma once

#include <span>
#include <stop_token>

#include "cli/mysql2pgsql/tasks.h"

namespace binlogsync::migration {

// Runs the tasks, each in one source statement and one target transaction, with the original's progress lines on
// standard error. A failure leaves its table as it was, and the others go on. Returns whether all succeeded.
bool Migrate(const Config& config, std::span<const Task> tasks, std::uint64_t threads, const std::stop_token& stop);

}  // namespace binlogsync::migration
