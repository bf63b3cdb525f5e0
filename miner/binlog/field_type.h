#pragma once

#include <cstdint>

namespace binlogsync::binlog {

// The servers' numbers for how a value is stored.
enum class FieldType : std::uint8_t {
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kOldTimestamp = 7,
  kLongLong = 8,
  kMedium = 9,
  kDate = 10,
  kOldTime = 11,
  kOldDateTime = 12,
  kYear = 13,
  kNewDate = 14,
  kVarchar = 15,
  kBit = 16,
  kTimestamp = 17,
  kDateTime = 18,
  kTime = 19,
  kTypedArray = 20,  // The hidden column of a multi-valued index.
  kCompressedBlob = 140,
  kCompressedVarchar = 141,
  kVector = 242,
  kJson = 245,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kBlob = 252,
  kOldVarString = 253,
  kString = 254,
  kGeometry = 255,
};

}  // namespace binlogsync::binlog
