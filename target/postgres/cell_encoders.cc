#include "target/postgres/cell_encoders.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <limits>
#include <utility>

#include "common/model/cells.h"
#include "common/model/error.h"
#include "target/column_encoder.h"

namespace binlogsync::postgres {
namespace {

constexpr std::int64_t kMicrosecondsPerDay = 86'400'000'000;
constexpr std::size_t kMostJsonbBytes = (std::size_t{1} << 28) - 1;
// The server's parser recurses, and its default stack holds a few times as many levels.
constexpr std::size_t kDeepestJsonb = 5000;

// Header and number in one append, since the calls cost more than the bytes.
template <std::integral Number>
void AppendNumberCell(std::string& out, Number number) {
  std::array<char, kCellHeaderSize + 8> cell{0, 0, 0, sizeof number};
  const std::uint64_t swapped = __builtin_bswap64(static_cast<std::uint64_t>(number) << (64 - 8 * sizeof number));
  std::memcpy(&cell[kCellHeaderSize], &swapped, sizeof swapped);
  out.append(cell.data(), kCellHeaderSize + sizeof number);
}

template <class Number>
bool EncodeInteger(EncodedColumn& column, const Value& value, std::string& out) {
  std::int64_t number = column.source.Integer(value);
  bool fits = number >= 0 || !column.source.is_unsigned();
  if (value.kind == ValueKind::kDecimal) {
    const auto [end, error] = std::from_chars(value.bytes.begin(), value.bytes.end(), number);
    if (value.bytes.find_first_not_of(".0", end - value.bytes.begin()) != std::string_view::npos) {
      ThrowUnfit("has a fraction, and the target type is an integer");
    }
    fits = error == std::errc();
  }
  if (!fits || number != static_cast<Number>(number)) {
    ThrowUnfit(fmt::format("is out of range for a {}-byte integer", sizeof(Number)));
  }
  AppendNumberCell(out, static_cast<Number>(number));
  return false;
}

bool EncodeBoolean(EncodedColumn& column, const Value& value, std::string& out) {
  const std::int64_t number = column.source.Integer(value);
  AppendNumberCell(out, static_cast<std::int8_t>(number != 0));
  return number != 0 && number != 1;
}

// Four counts of 16 bits (digits, weight of the first, sign, scale), then digits in base 10000 with no zeros at an end.
void AppendNumericCell(std::string_view decimal, std::size_t least_scale, std::string& out) {
  const bool negative = decimal.starts_with('-');
  if (negative) decimal.remove_prefix(1);
  const std::size_t whole = std::min(decimal.find('.'), decimal.size());
  const std::size_t scale = whole == decimal.size() ? 0 : decimal.size() - whole - 1;
  constexpr std::size_t kFirstDigit = 6;
  std::array<std::uint16_t, 128> words;  // NOLINT(cppcoreguidelines-pro-type-member-init): written before it is read.
  if (decimal.size() > 4 * (words.size() - kFirstDigit - 2)) ThrowUnfit("has too many digits");
  std::size_t end = kFirstDigit;
  int weight = static_cast<int>((whole + 3) / 4) - 1;
  unsigned group = 0;
  std::size_t filled = (4 - whole % 4) % 4;
  const auto add = [&](unsigned digit) {
    group = group * 10 + digit;
    if (++filled < 4) return;
    if (group == 0 && end == kFirstDigit) {
      --weight;
    } else {
      words[end++] = __builtin_bswap16(group);
    }
    group = filled = 0;
  };
  for (const char digit : decimal) {
    if (digit != '.') add(digit - '0');
  }
  while (filled != 0) add(0);
  while (end > kFirstDigit && words[end - 1] == 0) --end;
  const bool zero = end == kFirstDigit;
  words[0] = 0;
  words[1] = __builtin_bswap16(2 * end - kCellHeaderSize);
  words[2] = __builtin_bswap16(end - kFirstDigit);
  words[3] = __builtin_bswap16(zero ? 0 : weight);
  words[4] = __builtin_bswap16(negative && !zero ? 0x4000 : 0);
  words[5] = __builtin_bswap16(std::max(scale, least_scale));
  out.append(reinterpret_cast<const char*>(words.data()), 2 * end);
}

bool EncodeNumeric(EncodedColumn& column, const Value& value, std::string& out) {
  if (value.kind == ValueKind::kDecimal) {
    AppendNumericCell(value.bytes, column.source.definition().scale, out);
    return false;
  }
  std::array<char, 400> digits;  // NOLINT(cppcoreguidelines-pro-type-member-init): written before it is read.
  const auto print = [&digits](auto... number) {
    return std::string_view(digits.begin(), std::to_chars(digits.begin(), digits.end(), number...).ptr);
  };
  if (value.kind == ValueKind::kInteger) {
    const std::int64_t number = column.source.Integer(value);
    AppendNumericCell(column.source.is_unsigned() ? print(static_cast<std::uint64_t>(number)) : print(number), 0, out);
  } else if (!std::isfinite(value.real())) {
    ThrowUnfit("is not a finite number");
  } else if (column.source.definition().type == ColumnType::kFloat) {
    AppendNumericCell(print(static_cast<float>(value.real()), std::chars_format::fixed), 0, out);
  } else {
    AppendNumericCell(print(value.real(), std::chars_format::fixed), 0, out);
  }
  return false;
}

// Rounding is what the user chose, except in a key, where it may merge rows.
template <class Real, class Bits>
bool EncodeReal(EncodedColumn& column, const Value& value, std::string& out) {
  long double exact = value.real();
  if (value.kind == ValueKind::kDecimal) {
    double parsed = 0;
    std::from_chars(value.bytes.begin(), value.bytes.end(), parsed);
    exact = parsed;
  } else if (value.kind == ValueKind::kInteger) {
    const std::int64_t number = column.source.Integer(value);
    exact = column.source.is_unsigned() ? static_cast<long double>(static_cast<std::uint64_t>(number)) : number;
  }
  const auto rounded = static_cast<Real>(exact);
  if (std::isinf(rounded) && !std::isinf(exact)) ThrowUnfit("is out of range for type real");
  AppendNumberCell(out, std::bit_cast<Bits>(rounded));
  return column.in_key && (rounded != exact || value.kind == ValueKind::kDecimal);
}

bool EncodeBits(EncodedColumn& column, const Value& value, std::string& out) {
  const std::uint32_t bits = column.source.definition().length;
  const std::uint32_t size = (bits + 7) / 8;
  AppendBigEndian(out, (std::uint64_t{4 + size} << 32) | bits, 8);
  AppendBigEndian(out, static_cast<std::uint64_t>(column.source.Integer(value)) << (8 * size - bits), size);
  return false;
}

// Days since 2000 for 32 bits, microseconds for 64. The least number is -infinity.
template <class Number>
bool EncodeMoment(EncodedColumn& column, const Value& value, std::string& out) {
  using namespace std::chrono;  // NOLINT(google-build-using-namespace)
  const DateTime at = value.moment();
  const year_month_day date{year(at.year), month(at.month), day(at.day)};
  if (at.year == 0 || !date.ok()) {
    if (column.zero_date_as_null) {
      out.append(kNullCell);
    } else {
      AppendNumberCell(out, std::numeric_limits<Number>::min());
    }
    return value.number != 0;
  }
  const std::int64_t days_since = (sys_days{date} - sys_days{2000y / 1 / 1}).count();
  const std::int64_t clock = ((at.hour * 60 + at.minute) * 60 + at.second) * std::int64_t{1'000'000} + at.microsecond;
  constexpr bool kDateOnly = sizeof(Number) == 4;
  AppendNumberCell(out, static_cast<Number>(kDateOnly ? days_since : days_since * kMicrosecondsPerDay + clock));
  return kDateOnly && column.in_key && clock != 0;
}

bool EncodeInterval(EncodedColumn& /*column*/, const Value& value, std::string& out) {
  AppendBigEndian(out, 16, kCellHeaderSize);
  AppendBigEndian(out, value.number, 8);
  out.append(8, '\0');  // No days and no months.
  return false;
}

// PostgreSQL's cast from interval would wrap around at midnight without a word.
bool EncodeTimeOfDay(EncodedColumn& /*column*/, const Value& value, std::string& out) {
  if (value.number < 0 || value.number > kMicrosecondsPerDay) ThrowUnfit("is not a time of day");
  AppendNumberCell(out, value.number);
  return false;
}

bool AppendTextWithoutNul(EncodedColumn& column, const Value& value, std::string& out) {
  const std::size_t start = out.size();
  const bool replaced = column.source.AppendText(value, out);
  const std::size_t first_nul = out.find('\0', start);
  if (first_nul == std::string::npos) return replaced;
  column.scratch.assign(out, first_nul);
  out.resize(first_nul);
  for (const char byte : column.scratch) {
    out.append(byte == '\0' ? text::kReplacementCharacter : std::string_view(&byte, 1));
  }
  return true;
}

bool EncodeText(EncodedColumn& column, const Value& value, std::string& out) {
  if (column.source.IsPlainText(value)) {
    AppendCell(out, value.bytes);
    return false;
  }
  const std::size_t start = OpenCell(out);
  const bool replaced = AppendTextWithoutNul(column, value, out);
  SealCell(out, start);
  return replaced;
}

void RequireFitForJsonb(std::string_view json, bool may_be_deep) {
  if (json.size() > kMostJsonbBytes)
    ThrowUnfit("is larger than the 256 MB that jsonb holds, so it needs the type text");
  if (!may_be_deep || json.size() <= 2 * kDeepestJsonb) return;
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char mark = json[at];
    if (mark == '\\') ++at;
    if (mark == '"') in_string = !in_string;
    if (in_string) continue;
    depth += mark == '[' || mark == '{' ? 1 : mark == ']' || mark == '}' ? -1 : 0;
    if (std::cmp_greater(depth, kDeepestJsonb)) {
      ThrowUnfit(fmt::format("is JSON nested more than {} deep, so it needs the type text", kDeepestJsonb));
    }
  }
}

bool EncodeJsonb(EncodedColumn& column, const Value& value, std::string& out) {
  const std::size_t start = OpenCell(out);
  out.push_back(1);  // The version of the format.
  bool replaced = AppendTextWithoutNul(column, value, out);
  // MySQL's own type nests at most 100 deep.
  RequireFitForJsonb(std::string_view(out).substr(start), column.source.definition().type != ColumnType::kJson);
  // What the existing rows get for a new NOT NULL column; the source prints it as null.
  if (value.bytes.empty() && column.source.definition().type == ColumnType::kJson) out.append("null");
  for (std::size_t at = out.find('\\', start); at != std::string::npos; at = out.find('\\', at + 2)) {
    if (out.compare(at, 6, "\\u0000") != 0) continue;
    out.replace(at + 2, 4, "fffd");
    replaced = true;
  }
  SealCell(out, start);
  return replaced;
}

bool EncodeBytea(EncodedColumn& column, const Value& value, std::string& out) {
  AppendCell(out, column.source.Bytes(value));
  return false;
}

bool EncodeUuid(EncodedColumn& column, const Value& value, std::string& out) {
  const ColumnType type = column.source.definition().type;
  std::string_view bytes = column.source.Bytes(value);
  const bool binary = type == ColumnType::kUuid || type == ColumnType::kBinary || type == ColumnType::kVarbinary;
  if (!binary || bytes.size() != 16) {
    // Text goes through `out`, to be read in its character set.
    const std::size_t start = out.size();
    column.source.AppendText(value, out);
    if (!ParseUuid(std::string_view{out}.substr(start), column.scratch)) ThrowUnfit("is not a UUID");
    out.resize(start);
    bytes = column.scratch;
  }
  AppendCell(out, bytes);
  return false;
}

bool EncodeInet(EncodedColumn& column, const Value& value, std::string& out) {
  const std::string_view address = column.source.Bytes(value);
  AppendBigEndian(out, 4 + address.size(), kCellHeaderSize);
  // Family, bits of the mask, whether it is a cidr, bytes.
  AppendBigEndian(out, address.size() == 4 ? 0x02'20'00'04 : 0x03'80'00'10, 4);
  out.append(address);
  return false;
}

bool EncodeRealArray(EncodedColumn& /*column*/, const Value& value, std::string& out) {
  constexpr std::size_t kRealOid = 700;
  const std::size_t start = OpenCell(out);
  const std::size_t count = value.bytes.size() / 4;
  // Dimensions, whether there are NULLs, element type; then each dimension's size and first subscript.
  for (const std::size_t word : {std::min<std::size_t>(count, 1), std::size_t{0}, kRealOid}) {
    AppendBigEndian(out, word, 4);
  }
  if (count != 0) AppendBigEndian(out, (count << 32) | 1, 8);
  for (Cursor in(value.bytes); !in.empty();) AppendNumberCell(out, static_cast<std::uint32_t>(in.LittleEndian(4)));
  SealCell(out, start);
  return false;
}

template <class... Types>
constexpr std::uint32_t TypeBits(Types... types) {
  return ((1U << static_cast<unsigned>(types)) | ...);
}

constexpr auto kWireFormats = [] {
  using enum ColumnType;
  constexpr std::uint32_t kAny = ~0U;
  constexpr std::uint32_t kExact = TypeBits(kInteger, kBit, kYear, kDecimal);
  constexpr std::uint32_t kNumbers = kExact | TypeBits(kFloat, kDouble);
  constexpr std::uint32_t kMoments = TypeBits(kDate, kDateTime, kTimestamp);
  constexpr std::uint32_t kStrings = TypeBits(kChar, kVarchar, kText, kBinary, kVarbinary, kBlob);
  return std::to_array<WireFormat>({
      {"smallint", 21, kExact, EncodeInteger<std::int16_t>},
      {"integer", 23, kExact, EncodeInteger<std::int32_t>},
      {"bigint", 20, kExact, EncodeInteger<std::int64_t>},
      {"boolean", 16, TypeBits(kInteger, kBit), EncodeBoolean},
      {"numeric", 1700, kNumbers, EncodeNumeric},
      {"real", 700, kNumbers, EncodeReal<float, std::uint32_t>},
      {"double precision", 701, kNumbers, EncodeReal<double, std::uint64_t>},
      {"bit", 1560, TypeBits(kBit), EncodeBits},
      {"bit varying", 1562, TypeBits(kBit), EncodeBits},
      {"date", 1082, kMoments, EncodeMoment<std::int32_t>},
      {"timestamp without time zone", 1114, kMoments, EncodeMoment<std::int64_t>},
      {"timestamp with time zone", 1184, kMoments, EncodeMoment<std::int64_t>},
      {"interval", 1186, TypeBits(kTime), EncodeInterval},
      {"time without time zone", 1083, TypeBits(kTime), EncodeTimeOfDay},
      {"text", 25, kAny, EncodeText},
      {"character varying", 1043, kAny, EncodeText},
      {"character", 1042, kAny, EncodeText},
      {"json", 114, kStrings | TypeBits(kJson, kVector), EncodeText},
      {"jsonb", kJsonbOid, kStrings | TypeBits(kJson, kVector), EncodeJsonb},
      {"bytea", 17, kAny, EncodeBytea},
      {"uuid", 2950, kStrings | TypeBits(kUuid), EncodeUuid},
      {"inet", 869, TypeBits(kInet4, kInet6), EncodeInet},
      {"real[]", 1021, TypeBits(kVector), EncodeRealArray},
  });
}();

}  // namespace

const WireFormat* FindWireFormat(ColumnType from, std::string_view type) {
  const auto* found = std::ranges::find(kWireFormats, type, &WireFormat::type);
  return found != kWireFormats.end() && (found->sources & TypeBits(from)) != 0 ? found : nullptr;
}

}  // namespace binlogsync::postgres
