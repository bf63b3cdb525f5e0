#include "miner/binlog/decimal.h"

#include <algorithm>

#include "miner/binlog/event.h"

namespace binlogsync::binlog {

// Digits are packed in big-endian groups of nine, with a shorter group at each far end. The first bit is set for a
// number that is not negative; a negative one has all its bits inverted.
std::string_view ReadDecimal(Cursor& in, unsigned precision, unsigned scale, DecimalBuffer& buffer) {
  constexpr unsigned kGroupDigits = 9;
  static constexpr std::array<std::uint8_t, kGroupDigits + 1> kGroupBytes{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
  if (precision == 0 || precision > kMostDecimalDigits || scale > precision)
    ThrowCorrupt("a DECIMAL has an impossible size");

  const bool negative = (Cursor(in).Byte() & 0x80) == 0;
  char* const first = buffer.data() + 1;  // After room for the sign.
  char* end = first;
  *end++ = '0';
  bool holds_sign = true;
  const auto read_group = [&](unsigned digits) {
    if (digits == 0) return;
    const unsigned bits = 8 * kGroupBytes[digits];
    std::uint64_t group = in.BigEndian(bits / 8);
    if (holds_sign) group ^= std::uint64_t{1} << (bits - 1);
    if (negative) group ^= (std::uint64_t{1} << bits) - 1;
    holds_sign = false;
    for (unsigned place = digits; place > 0; --place, group /= 10) end[place - 1] = static_cast<char>('0' + group % 10);
    if (group != 0) ThrowCorrupt("a DECIMAL has impossible digits");
    end += digits;
  };

  const unsigned whole = precision - scale;
  read_group(whole % kGroupDigits);
  for (unsigned left = whole / kGroupDigits; left > 0; --left) read_group(kGroupDigits);
  char* begin = std::find_if(first, end - 1, [](char digit) { return digit != '0'; });
  if (scale > 0) *end++ = '.';
  for (unsigned left = scale / kGroupDigits; left > 0; --left) read_group(kGroupDigits);
  read_group(scale % kGroupDigits);
  if (negative) *--begin = '-';
  return {begin, end};
}

}  // namespace binlogsync::binlog
