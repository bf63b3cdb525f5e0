#pragma once

#include <cstdint>

#include "common/model/value.h"
#include "miner/binlog/event.h"

// The stored forms of dates and times. `scale` is the column's digits after the point, 0 to 6.
namespace binlogsync::binlog {

// Bit fields: year * 13 + month, day, hour, minute, second. DATETIME columns and JSON share them.
inline DateTime UnpackDateTime(std::uint64_t packed, std::uint64_t microseconds) {
  const auto field = [packed](int shift, int bits) { return static_cast<int>((packed >> shift) & ((1U << bits) - 1)); };
  const int months = field(22, 17);
  return {
      months / 13, months % 13, field(17, 5), field(12, 5), field(6, 6), field(0, 6), static_cast<int>(microseconds)};
}

inline std::int64_t ClockMicroseconds(std::int64_t hours, std::int64_t minutes, std::int64_t seconds) {
  return ((hours * 60 + minutes) * 60 + seconds) * kMicrosecondsPerSecond;
}

// Each byte of a fraction holds two digits.
inline std::size_t FractionBytes(unsigned scale) { return (scale + 1) / 2; }

inline std::int64_t FractionMicroseconds(std::uint64_t fraction, unsigned scale) {
  return static_cast<std::int64_t>(fraction) * (scale <= 2 ? 10'000 : scale <= 4 ? 100 : 1);
}

inline std::int64_t ReadFraction(Cursor& in, unsigned scale) {
  return FractionMicroseconds(in.BigEndian(FractionBytes(scale)), scale);
}

inline Value ReadDate(Cursor& in) {
  const auto packed = static_cast<int>(in.LittleEndian(3));
  return Value::Moment({packed >> 9, (packed >> 5) & 15, packed & 31});
}

inline Value ReadDateTime(Cursor& in, unsigned scale) {
  const std::uint64_t packed = in.BigEndian(5);
  return Value::Moment(UnpackDateTime(packed, ReadFraction(in, scale)));
}

// The epoch itself stands for the zero date.
inline Value TimestampValue(std::uint64_t seconds, std::int64_t fraction) {
  const std::int64_t microseconds = static_cast<std::int64_t>(seconds) * kMicrosecondsPerSecond + fraction;
  return Value::Moment(microseconds == 0 ? DateTime{} : DateTime::FromUnixMicroseconds(microseconds));
}

inline Value ReadTimestamp(Cursor& in, unsigned scale) {
  const std::uint64_t seconds = in.BigEndian(4);
  return TimestampValue(seconds, ReadFraction(in, scale));
}

// Clock and fraction form one biased number, so a negative time has to be negated as a whole.
inline Value ReadTime(Cursor& in, unsigned scale) {
  const std::size_t fraction_bits = 8 * FractionBytes(scale);
  const std::int64_t number =
      static_cast<std::int64_t>(in.BigEndian(3 + FractionBytes(scale))) - (std::int64_t{0x800000} << fraction_bits);
  const std::int64_t size = number < 0 ? -number : number;
  const std::int64_t clock = size >> fraction_bits;
  const std::int64_t microseconds = ClockMicroseconds(clock >> 12, (clock >> 6) & 63, clock & 63) +
                                    FractionMicroseconds(size - (clock << fraction_bits), scale);
  return Value::Time(number < 0 ? -microseconds : microseconds);
}

// Before MySQL 5.6.4 and MariaDB 10.1: the decimal number YYYYMMDDhhmmss.
inline Value ReadOldDateTime(Cursor& in) {
  const std::uint64_t digits = in.LittleEndian(8);
  const auto date = static_cast<int>(digits / 1'000'000 % 100'000'000);
  const auto clock = static_cast<int>(digits % 1'000'000);
  const DateTime at{date / 10'000, date / 100 % 100, date % 100, clock / 10'000, clock / 100 % 100, clock % 100};
  if (digits > 9999'12'31'23'59'59 || at.month > 12 || at.day > 31 || at.hour > 23 || at.minute > 59 ||
      at.second > 59) {
    ThrowCorrupt("a DATETIME has impossible parts");
  }
  return Value::Moment(at);
}

// Likewise: the signed decimal number hhmmss.
inline Value ReadOldTime(Cursor& in) {
  const std::int64_t digits = static_cast<std::int64_t>(in.LittleEndian(3) << 40) >> 40;
  return Value::Time(ClockMicroseconds(digits / 10'000, digits / 100 % 100, digits % 100));
}

}  // namespace binlogsync::binlog
