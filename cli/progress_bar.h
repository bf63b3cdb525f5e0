#pragma once

#include <cstdint>
#include <string>
#include <thread>

#include "loader/progress.h"

namespace binlogsync::cli {

// "[#####---------------]  25%  500k rows  950k rows/s  2 s left  3 tables". `expected` is an estimate.
std::string ProgressLine(std::uint64_t copied, std::uint64_t expected, double rows_per_second,
                         std::uint64_t tables_left);

// Keeps that line below the log while tables are copied, if standard error is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(const loader::CopyProgress& progress);

 private:
  std::jthread thread_;
};

}  // namespace binlogsync::cli
