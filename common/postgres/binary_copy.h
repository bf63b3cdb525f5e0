#pragma once

#include <string_view>

// What the rows of a COPY in binary format stand between.
namespace binlogsync::postgres {

inline constexpr std::string_view kCopyHeader{"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0", 19};
inline constexpr std::string_view kCopyTrailer = "\xFF\xFF";

}  // namespace binlogsync::postgres
