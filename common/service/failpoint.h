#pragma once

#include <array>
#include <string_view>

// Places at which tests have the process killed. BINLOGSYNC_FAILPOINT=NAME:N sends it SIGKILL at the Nth pass.
namespace binlogsync::failpoint {

// Each is just before or after a write that must survive a crash, or must not happen twice.
inline constexpr auto kNames = std::to_array<std::string_view>({
    "miner.before_segment",    "miner.after_segment",        "miner.after_part",           "miner.before_chunk",
    "miner.after_chunk",       "miner.after_parts_cut",      "miner.after_xa_hold",        "loader.after_round",
    "loader.after_statement",  "loader.before_commit",       "loader.after_commit",        "loader.after_reclaim",
    "loader.after_chunk_drop", "copy.before_prepare_commit", "copy.before_range_commit",   "copy.after_range_commit",
    "copy.after_indexes",      "copy.after_catch_up_batch",  "copy.before_publish_commit", "rewind.before_epoch",
    "rewind.after_epoch",      "rewind.before_commit",
});

// One of kNames; any other does not compile.
struct Name {
  consteval Name(const char* name) {  // NOLINT(google-explicit-constructor)
    while (kNames.at(place) != name) ++place;
  }

  std::size_t place = 0;
};

// Costs a comparison unless it is the chosen one.
void Pass(Name name);

}  // namespace binlogsync::failpoint
