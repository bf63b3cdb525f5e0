#include "common/model/bytes.h"

#include <fmt/core.h>

#include <boost/algorithm/hex.hpp>

#include "common/model/error.h"

namespace binlogsync {

void Cursor::ThrowTruncated(std::size_t wanted) const {
  throw Error(ErrorCode::kCorruptData, fmt::format("{} bytes were expected where {} are left", wanted, rest_.size()));
}

std::string ToHex(std::string_view bytes) {
  std::string digits;
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), std::back_inserter(digits));
  return digits;
}

std::string FromHex(std::string_view digits) {
  try {
    std::string bytes;
    boost::algorithm::unhex(digits.begin(), digits.end(), std::back_inserter(bytes));
    return bytes;
  } catch (const boost::algorithm::hex_decode_error&) {
    throw Error(ErrorCode::kCorruptData, "pairs of hexadecimal digits were expected");
  }
}

}  // namespace binlogsync
