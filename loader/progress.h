#pragma once

#include <atomic>
#include <cstdint>

namespace binlogsync::loader {

// Of the table copies. Other threads may read it.
struct CopyProgress {
  std::atomic<std::uint64_t> rows_copied = 0;    // By this process.
  std::atomic<std::uint64_t> rows_expected = 0;  // What `rows_copied` will come to, by the source's statistics.
  std::atomic<std::uint64_t> tables_left = 0;
};

}  // namespace binlogsync::loader
