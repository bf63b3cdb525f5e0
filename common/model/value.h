#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/model/bytes.h"

namespace binlogsync {

// A calendar value as MySQL keeps it, so any part may be zero and the day may not exist.
struct DateTime {
  int year = 0;
  int month = 0;
  int day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int microsecond = 0;

  // The moment in UTC.
  static DateTime FromUnixMicroseconds(std::int64_t microseconds);

  bool operator==(const DateTime&) const = default;
};

// The numbers are stored in staging: never change one.
enum class ValueKind : std::uint8_t {
  kNotLogged = 0,  // The row image leaves the column out.
  kNull = 1,
  // Integers, sign-extended from the column's width whatever its signedness; BIT; YEAR as 0 or 1901 to 2155; the
  // index of an ENUM and the bits of a SET.
  kInteger = 2,
  kReal = 3,      // DOUBLE, and FLOAT widened exactly.
  kDateTime = 4,  // DATE, DATETIME, and TIMESTAMP in UTC.
  kTime = 5,      // Signed microseconds.
  kDecimal = 6,   // ASCII as the source prints it: "-12.50".
  // As the source stores it, bar compression: text in the column's character set, binary strings, geometry, vectors,
  // UUID and INET. The binlog cuts the trailing padding of fixed-size types.
  kBytes = 7,
  kText = 8,       // Already UTF-8, as the source prints it: JSON, labels, UUID and INET.
  kJsonPatch = 9,  // Edits to the column's previous document; see json_patch.h.
};

// One column of one row as the source had it. A Column gives it its meaning. `bytes` is borrowed.
struct Value {
  ValueKind kind = ValueKind::kNotLogged;
  std::int64_t number = 0;
  std::string_view bytes;

  static Value Null() { return {ValueKind::kNull}; }
  static Value Integer(std::int64_t integer) { return {ValueKind::kInteger, integer}; }
  static Value Real(double real) { return {ValueKind::kReal, std::bit_cast<std::int64_t>(real)}; }
  static Value Time(std::int64_t microseconds) { return {ValueKind::kTime, microseconds}; }
  static Value Decimal(std::string_view digits) { return {ValueKind::kDecimal, 0, digits}; }
  static Value Bytes(std::string_view stored) { return {ValueKind::kBytes, 0, stored}; }
  static Value Text(std::string_view utf8) { return {ValueKind::kText, 0, utf8}; }
  static Value Moment(const DateTime& at) {
    const std::int64_t date = (at.year << 9) | (at.month << 5) | at.day;
    const std::int64_t time = (at.hour << 12) | (at.minute << 6) | at.second;
    return {ValueKind::kDateTime, (date << 37) | (time << 20) | at.microsecond};
  }

  [[nodiscard]] double real() const { return std::bit_cast<double>(number); }
  [[nodiscard]] DateTime moment() const {
    const auto part = [this](int shift, int bits) { return static_cast<int>((number >> shift) & ((1 << bits) - 1)); };
    return {part(46, 14), part(42, 4), part(37, 5), part(32, 5), part(26, 6), part(20, 6), part(0, 20)};
  }

  bool operator==(const Value&) const = default;
};

// The stored form of a value: its kind in a byte, then eight bytes of number, or sized bytes, or nothing.
inline void AppendValue(std::string& out, const Value& value) {
  out.push_back(static_cast<char>(value.kind));
  if (value.kind >= ValueKind::kDecimal) {
    AppendSized(out, value.bytes);
  } else if (value.kind >= ValueKind::kInteger) {
    out.append(reinterpret_cast<const char*>(&value.number), sizeof value.number);
  }
}

// The value borrows from the cursor's bytes.
inline Value ReadValue(Cursor& in) {
  Value value{static_cast<ValueKind>(in.Byte())};
  if (value.kind >= ValueKind::kDecimal) {
    value.bytes = in.Sized();
  } else if (value.kind >= ValueKind::kInteger) {
    value.number = static_cast<std::int64_t>(in.LittleEndian(8));
  }
  return value;
}

}  // namespace binlogsync
