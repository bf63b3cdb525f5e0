#pragma once

#include <string_view>

namespace binlogsync {

// The way out when the source no longer has the history that the pipeline has followed.
inline constexpr std::string_view kCopyAnew =
    "run `binlogsync resync '*'` to copy all tables again from the current position";

}  // namespace binlogsync
