#include "snapshot/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "common/mysql/connection.h"

namespace binlogsync::snapshot {
namespace {

[[noreturn]] void ThrowUnreadableField() {
  throw Error(ErrorCode::kSchemaMismatch, "the source sent a value that is not of its column's known type");
}

template <class Number>
Number ParseWhole(std::string_view field) {
  Number number{};
  const auto [end, error] = std::from_chars(field.begin(), field.end(), number);
  if (error != std::errc() || end != field.end()) ThrowUnreadableField();
  return number;
}

// `field` has at least `start + count` characters.
int DigitsAt(std::string_view field, std::size_t start, std::size_t count) {
  int number = 0;
  for (std::size_t at = start; at < start + count; ++at) {
    if (field[at] < '0' || field[at] > '9') ThrowUnreadableField();
    number = number * 10 + (field[at] - '0');
  }
  return number;
}

// Of the digits after the point at `point`, if the field is that long.
int MicrosecondsAt(std::string_view field, std::size_t point) {
  if (field.size() <= point) return 0;
  const std::size_t digits = std::min<std::size_t>(field.size() - point - 1, 6);
  int microseconds = DigitsAt(field, point + 1, digits);
  for (std::size_t missing = digits; missing < 6; ++missing) microseconds *= 10;
  return microseconds;
}

// "2017-06-21", or "2017-06-21 08:30:00.25".
Value ParseMoment(std::string_view field) {
  if (field.size() != 10 && field.size() < 19) ThrowUnreadableField();
  DateTime at{DigitsAt(field, 0, 4), DigitsAt(field, 5, 2), DigitsAt(field, 8, 2)};
  if (field.size() > 10) {
    at.hour = DigitsAt(field, 11, 2);
    at.minute = DigitsAt(field, 14, 2);
    at.second = DigitsAt(field, 17, 2);
    at.microsecond = MicrosecondsAt(field, 19);
  }
  return Value::Moment(at);
}

// "-838:59:59.25".
Value ParseDuration(std::string_view field) {
  const bool negative = field.starts_with('-');
  if (negative) field.remove_prefix(1);
  const std::size_t colon = field.find(':');
  if (colon > 4 || field.size() < colon + 6) ThrowUnreadableField();
  const std::int64_t seconds =
      (DigitsAt(field, 0, colon) * 60 + DigitsAt(field, colon + 1, 2)) * 60 + DigitsAt(field, colon + 4, 2);
  const std::int64_t microseconds = seconds * 1'000'000 + MicrosecondsAt(field, colon + 6);
  return Value::Time(negative ? -microseconds : microseconds);
}

// The binlog knows nothing of ZEROFILL.
Value ParseDecimal(std::string_view field) {
  while (field.size() > 1 && field[0] == '0' && field[1] != '.') field.remove_prefix(1);
  return Value::Decimal(field);
}

}  // namespace

std::string SelectExpression(const Column& column, bool is_mariadb) {
  std::string name = mysql::QuoteName(column.name);
  switch (column.type) {
    // By itself a FLOAT prints six digits, and FLOAT(M,D) or DOUBLE(M,D) prints D. Adding zero would lose -0.
    case ColumnType::kFloat:
    case ColumnType::kDouble:
      if (!is_mariadb) return name + " * 1e0";
      // MariaDB stores -0 but prints it as 0.
      return fmt::format("IF({0} = 0 AND ATAN2({0}, -1) < 0, '-0', {0} * 1e0)", name);
    case ColumnType::kBit: return "CAST(" + name + " AS UNSIGNED)";
    // MariaDB still has YEAR(2), which prints no century.
    case ColumnType::kYear: return is_mariadb ? "YEAR(" + name + ")" : name;
    default: return name;
  }
}

std::string ZonelessSelectExpression(const Column& column, bool is_mariadb) {
  if (column.type != ColumnType::kTimestamp) return SelectExpression(column, is_mariadb);
  return fmt::format(
      "IF(UNIX_TIMESTAMP({0}) = 0, {0}, TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({0}) SECOND)",
      mysql::QuoteName(column.name));
}

Value ParseField(ColumnType type, std::string_view field) {
  using enum ColumnType;
  switch (type) {
    case kInteger:
    case kBit:
    case kYear:
      return Value::Integer(field.starts_with('-') ? ParseWhole<std::int64_t>(field)
                                                   : static_cast<std::int64_t>(ParseWhole<std::uint64_t>(field)));
    case kDecimal: return ParseDecimal(field);
    case kFloat:
    case kDouble: return Value::Real(ParseWhole<double>(field));
    case kDate:
    case kDateTime:
    case kTimestamp: return ParseMoment(field);
    case kTime: return ParseDuration(field);
    case kJson:
    case kUuid:
    case kInet4:
    case kInet6: return Value::Text(field);
    default: return Value::Bytes(field);
  }
}

std::string TableByKey(const Table& table) {
  const bool has_primary = std::ranges::count(table.indexes, IndexKind::kPrimary, &Index::kind) != 0;
  return mysql::QuoteName(table.name) + (has_primary ? " FORCE INDEX (PRIMARY)" : "");
}

}  // namespace binlogsync::snapshot
