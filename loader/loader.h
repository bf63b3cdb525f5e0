#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "common/config/config.h"
#include "loader/progress.h"

namespace binlogsync::loader {

enum class Goal {
  kNone,           // A daemon: it runs until it is stopped.
  kCaughtUp,       // The target holds all that the source had committed at the start.
  kTablesCopied,   // No table waits for a copy.
  kTablesCreated,  // Every table exists in the target. Staging is not used.
};

struct LoaderOptions {
  Goal goal = Goal::kNone;
  // Gives the connection to staging, and is called only once staging is needed.
  std::function<std::string()> staging;
  // Called when staging has nothing more. It throws if no more will come.
  std::function<void()> check_miner;
};

// Copies tables and applies staged changes. Returns whether the goal was reached; with a goal, throws what stops it.
bool RunLoader(const Config& config, const LoaderOptions& options, CopyProgress& progress, const std::stop_token& stop);

}  // namespace binlogsync::loader
