#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "common/schema/stored_value.h"

namespace binlogsync::schema {
namespace {

template <class Number>
std::optional<Number> ReadWhole(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string ShortestText(double real) {
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), real).ptr};
}

// The number with `scale` digits after the point, a half going away from zero, as the server prints it.
std::optional<std::string> RoundDecimal(std::string_view number, std::size_t scale) {
  constexpr int kMostExponent = 400;
  const bool negative = number.starts_with('-');
  number.remove_prefix(negative ? 1 : 0);
  const std::size_t mark = number.find_first_of("eE");
  std::optional<int> exponent = 0;
  if (mark != std::string_view::npos)
    exponent = ReadWhole<int>(number.substr(mark + (number.substr(mark + 1).starts_with('+') ? 2 : 1)));
  std::string digits(number.substr(0, mark));
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (!exponent || *exponent < -kMostExponent || *exponent > kMostExponent || digits.empty() ||
      !std::ranges::all_of(digits, IsDigit)) {
    return std::nullopt;
  }
  // Zeros in front leave room for any exponent and a carry.
  digits.insert(0, kMostExponent + 1, '0');
  const std::size_t kept = point + static_cast<std::size_t>(kMostExponent + 1 + *exponent) + scale;
  const bool rounds_up = kept < digits.size() && digits[kept] >= '5';
  digits.resize(kept, '0');
  if (rounds_up) {
    std::size_t place = kept - 1;
    for (; digits[place] == '9'; --place) digits[place] = '0';
    ++digits[place];
  }
  const std::size_t first = digits.find_first_not_of('0');
  digits.erase(0, std::min(first, kept - scale - 1));
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return negative && first != std::string::npos ? "-" + digits : digits;
}

std::optional<std::uint64_t> BigEndianNumber(std::string_view bytes) {
  bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
  if (bytes.size() > 8) return std::nullopt;
  return bytes.empty() ? 0 : Cursor(bytes).BigEndian(bytes.size());
}

// The literal as decimal text, perhaps with an exponent. Empty if it is none.
std::string NumberText(const Literal& literal, bool for_integer) {
  if (literal.kind == Literal::Kind::kBits) {
    const auto number = BigEndianNumber(literal.text);
    return number && *number <= INT64_MAX ? std::to_string(*number) : "";
  }
  std::string text = LiteralText(literal, "ascii").value_or("");
  text.erase(text.find_last_not_of(' ') + 1).erase(0, text.find_first_not_of(" +"));
  if (literal.kind != Literal::Kind::kNumber || text.find_first_of("eE") == std::string::npos) return text;
  // With an exponent it is a DOUBLE, whose half goes to the even integer.
  const auto real = ReadWhole<double>(text);
  return real ? ShortestText(for_integer ? std::nearbyint(*real) : *real) : "";
}

std::string StoredInteger(const std::string& whole, const Column& column) {
  const unsigned unused_bits = 64 - 8 * column.length;
  if (column.is_unsigned) {
    const auto number = ReadWhole<std::uint64_t>(whole);
    if (!number || *number > UINT64_MAX >> unused_bits) return "";
    return Encoded(Value::Integer(static_cast<std::int64_t>(*number << unused_bits) >> unused_bits));
  }
  const auto number = ReadWhole<std::int64_t>(whole);
  if (!number || *number > INT64_MAX >> unused_bits || *number < INT64_MIN >> unused_bits) return "";
  return Encoded(Value::Integer(*number));
}

std::string StoredDecimal(const std::string& number, const Column& column) {
  const auto rounded = RoundDecimal(number, column.scale);
  if (!rounded) return "";
  const std::size_t first = std::min(rounded->find_first_not_of("-0"), rounded->size());
  const std::size_t whole_digits = std::min(rounded->find('.'), rounded->size()) - first;
  return whole_digits + column.scale > column.length ? "" : Encoded(Value::Decimal(*rounded));
}

std::string StoredReal(const std::string& number, const Column& column, const Dialect& dialect) {
  const auto read = ReadWhole<double>(number);
  // The sign of a zero depends on how it is written.
  if (!read || !std::isfinite(*read) || (*read == 0 && std::signbit(*read))) return "";
  double real = *read;
  const bool is_float = column.type == ColumnType::kFloat;
  if (column.length > 0) {
    const double unit = ReadWhole<double>("1e" + std::to_string(column.scale)).value_or(1);
    real = std::floor(real) + std::nearbyint((real - std::floor(real)) * unit) / unit;
  } else if (is_float && dialect.printed && real != 0) {
    return "";  // Only six digits are printed.
  }
  return Encoded(Value::Real(is_float ? static_cast<float>(real) : real));
}

std::string StoredYear(const Literal& literal, const std::string& number) {
  auto year = ReadWhole<unsigned>(number);
  if (!year) return "";
  const bool is_zero = *year == 0 && (literal.kind != Literal::Kind::kText || literal.text.size() == 4);
  if (*year < 100 && !is_zero) *year += *year < 70 ? 2000 : 1900;
  return is_zero || (*year >= 1901 && *year <= 2155) ? Encoded(Value::Integer(*year)) : "";
}

std::string StoredBit(const Literal& literal, const Column& column) {
  const auto bits =
      literal.kind == Literal::Kind::kNumber ? ReadWhole<std::uint64_t>(literal.text) : BigEndianNumber(literal.text);
  if (!bits || static_cast<std::uint32_t>(std::bit_width(*bits)) > column.length) return "";
  return Encoded(Value::Integer(static_cast<std::int64_t>(*bits)));
}

}  // namespace

void ReprintDefault(Column& column, bool sure) {
  if (column.type != ColumnType::kFloat || column.length > 0 || column.default_value.empty()) return;
  Cursor cursor(column.default_value);
  const Value value = ReadValue(cursor);
  if (value.kind != ValueKind::kReal) return;
  const auto rounded = static_cast<float>(ReadWhole<double>(fmt::format("{:.6g}", value.real())).value_or(0));
  if (rounded != value.real()) column.default_value = sure ? Encoded(Value::Real(rounded)) : "";
}

std::string StoredNumber(const Literal& literal, const Column& column, const Dialect& dialect) {
  const std::string number = NumberText(literal, column.type == ColumnType::kInteger);
  switch (column.type) {
    case ColumnType::kInteger: return StoredInteger(RoundDecimal(number, 0).value_or(""), column);
    case ColumnType::kDecimal: return StoredDecimal(number, column);
    case ColumnType::kYear: return StoredYear(literal, number);
    case ColumnType::kBit: return StoredBit(literal, column);
    default: return StoredReal(number, column, dialect);
  }
}

}  // namespace binlogsync::schema
