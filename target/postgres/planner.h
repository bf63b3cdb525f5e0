#pragma once

namespace binlogsync::postgres {

// A batch probes the key's index once for each of its rows, whatever the statistics say: they are often stale for a
// table that is filling fast, and a batch must never cost a scan. Plans are made anew, as a table may have grown.
inline constexpr const char* kPlanByProbing =
    "SELECT set_config('enable_seqscan', 'off', false), set_config('enable_hashjoin', 'off', false), "
    "set_config('enable_mergejoin', 'off', false), set_config('enable_bitmapscan', 'off', false)";

// For the statements that do have to read a whole table.
inline constexpr const char* kPlanFreely =
    "SELECT set_config('enable_seqscan', 'on', false), set_config('enable_hashjoin', 'on', false), "
    "set_config('enable_mergejoin', 'on', false), set_config('enable_bitmapscan', 'on', false)";

}  // namespace binlogsync::postgres
