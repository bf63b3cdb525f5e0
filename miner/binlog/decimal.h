#pragma once

#include <array>
#include <string_view>

#include "common/model/bytes.h"

namespace binlogsync::binlog {

// A column has at most 65 digits, a computed value inside JSON 81.
inline constexpr unsigned kMostDecimalDigits = 81;

using DecimalBuffer = std::array<char, kMostDecimalDigits + 3>;

// Reads a packed DECIMAL as the source prints it. The text lies in `buffer`. Throws kCorruptData.
std::string_view ReadDecimal(Cursor& in, unsigned precision, unsigned scale, DecimalBuffer& buffer);

}  // namespace binlogsync::binlog
