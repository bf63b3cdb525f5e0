#include "common/schema/stored_value.h"

#include <arpa/inet.h>

#include <algorithm>

#include "common/schema/column_types.h"

namespace binlogsync::schema {
namespace {

std::string_view WithoutPadding(std::string_view text) { return text.substr(0, text.find_last_not_of(' ') + 1); }

// Whether the server prints the number as it is written.
bool IsPlainNumber(std::string_view number) {
  const bool negative = number.starts_with('-');
  number.remove_prefix(negative ? 1 : 0);
  if (negative && number.find_first_not_of("0.") == std::string_view::npos) return false;
  return number.find_first_not_of("0123456789.") == std::string_view::npos && IsDigit(number.front()) &&
         IsDigit(number.back()) && !(number.size() > 1 && number[0] == '0' && IsDigit(number[1]));
}

std::string StoredBytes(std::string bytes, const Column& column) {
  if (bytes.size() > column.length) return "";
  if (column.type == ColumnType::kBinary) bytes.resize(column.length);
  return Encoded(Value::Bytes(bytes));
}

std::string StoredText(std::string_view utf8, const Column& column) {
  if (column.type == ColumnType::kChar) utf8 = WithoutPadding(utf8);
  const text::Converted stored = text::FromUtf8(column.charset, utf8);
  const std::size_t length = column.type == ColumnType::kText ? stored.text.size() : CharacterCount(utf8);
  return stored.replaced || length > column.length ? "" : Encoded(Value::Bytes(stored.text));
}

std::optional<std::size_t> FindLabel(std::string_view label, const Column& column) {
  const bool ignores_case = column.collation.ends_with("_ci");
  const auto found = std::ranges::find_if(
      column.labels, [&](const std::string& each) { return ignores_case ? SameName(each, label) : each == label; });
  if (found == column.labels.end()) return std::nullopt;
  return found - column.labels.begin();
}

std::string StoredLabels(std::string_view labels, const Column& column) {
  if (column.charset != "binary") labels = WithoutPadding(labels);
  if (column.type == ColumnType::kEnum) {
    const auto place = FindLabel(labels, column);
    return place ? Encoded(Value::Integer(static_cast<std::int64_t>(*place) + 1)) : "";
  }
  std::uint64_t bits = 0;
  while (!labels.empty()) {
    const std::string_view label = labels.substr(0, labels.find(','));
    labels.remove_prefix(std::min(label.size() + 1, labels.size()));
    const auto place = FindLabel(label, column);
    if (!place || *place >= 64) return "";
    bits |= std::uint64_t{1} << *place;
  }
  return Encoded(Value::Integer(static_cast<std::int64_t>(bits)));
}

std::string StoredUuid(std::string digits) {
  std::erase(digits, '-');
  digits = LowerName(digits);
  if (digits.size() != 32 || digits.find_first_not_of("0123456789abcdef") != std::string::npos) return "";
  for (const std::size_t place : {20, 16, 12, 8}) digits.insert(place, "-");
  return Encoded(Value::Text(digits));
}

std::string StoredAddress(const std::string& address, ColumnType type) {
  const bool is_v4 = type == ColumnType::kInet4;
  std::string bytes(is_v4 ? 4 : 16, '\0');
  return inet_pton(is_v4 ? AF_INET : AF_INET6, address.c_str(), bytes.data()) == 1 ? Encoded(Value::Bytes(bytes)) : "";
}

std::string StoredString(const Literal& literal, const Column& column) {
  const bool is_number = literal.kind == Literal::Kind::kNumber;
  if (literal.is_typed || (is_number && (!IsPlainNumber(literal.text) || HasLabels(column.type)))) return "";
  if (IsBinary(column.type)) return StoredBytes(literal.text, column);
  const auto utf8 = LiteralText(literal, column.charset);
  if (!utf8) return "";
  if (HasLabels(column.type)) return StoredLabels(*utf8, column);
  // Bytes that are kept as they are may be one of two codes for a character.
  const bool is_verbatim = literal.charset == column.charset || literal.charset == "binary";
  if (is_verbatim && text::FromUtf8(column.charset, *utf8).text != literal.text) return "";
  return StoredText(*utf8, column);
}

// MySQL prints what its catalogue's character set lacks as '?', and so does MariaDB bar binary strings.
bool MayHaveLostCharacters(const Literal& literal, const Column& column, const Dialect& dialect) {
  if (!dialect.printed || literal.kind != Literal::Kind::kText || literal.text.find('?') == std::string::npos) {
    return false;
  }
  return literal.in_brackets || HoldsAllUnicode(column.charset) || column.charset == "binary" ||
         (IsBinary(column.type) && !dialect.is_mariadb());
}

// An expression is stored as text and read again, and the servers garble escapes and character sets on the way.
bool MayBeGarbled(const Literal& literal, const Column& column, const Dialect& dialect) {
  const bool is_expression = dialect.is_mariadb() ? IsLarge(column.type) : literal.in_brackets;
  if (!is_expression || literal.kind != Literal::Kind::kText) return false;
  if (dialect.is_mariadb() && literal.is_introduced) return true;
  const bool may_be_any_text = !dialect.is_mariadb() && literal.charset == "utf8mb4";
  return std::ranges::any_of(literal.text, [&](unsigned char byte) {
    return byte < ' ' || byte == '\\' || (byte >= 0x80 && !may_be_any_text);
  });
}

}  // namespace

std::string Encoded(const Value& value) {
  std::string encoded;
  AppendValue(encoded, value);
  return encoded;
}

std::optional<std::string> LiteralText(const Literal& literal, const std::string& bytes_charset) {
  using enum Literal::Kind;
  if (literal.kind == kNumber || literal.kind == kEmptyJson) return literal.text;
  if (literal.kind != kText && literal.kind != kBits) return std::nullopt;
  text::Converted utf8 = text::ToUtf8(literal.charset == "binary" ? bytes_charset : literal.charset, literal.text);
  if (utf8.replaced) return std::nullopt;
  return std::move(utf8.text);
}

std::string StoredValue(const Literal& literal, const Column& column, const Dialect& dialect) {
  using enum ColumnType;
  if (literal.kind == Literal::Kind::kNull) return ImplicitValue(column);
  if (literal.kind == Literal::Kind::kExpression || MayHaveLostCharacters(literal, column, dialect) ||
      MayBeGarbled(literal, column, dialect)) {
    return "";
  }
  if (column.type == kDate || column.type == kDateTime || column.type == kTimestamp || column.type == kTime) {
    return StoredTemporal(literal, column, dialect);
  }
  if (literal.kind == Literal::Kind::kNow || literal.kind == Literal::Kind::kToday) return "";
  if (IsText(column.type) || IsBinary(column.type) || HasLabels(column.type)) return StoredString(literal, column);
  const std::string ascii = literal.charset == "binary" ? "" : LiteralText(literal, "ascii").value_or("");
  switch (column.type) {
    case kJson: return ascii == "[]" || ascii == "{}" || ascii == "null" ? Encoded(Value::Text(ascii)) : "";
    case kUuid: return StoredUuid(ascii);
    case kInet4:
    case kInet6: return StoredAddress(ascii, column.type);
    case kGeometry:
    case kVector: return "";
    default: return literal.is_typed ? "" : StoredNumber(literal, column, dialect);
  }
}

std::string ImplicitValue(const Column& column) {
  using enum ColumnType;
  if (column.nullable) return Encoded(Value::Null());
  switch (column.type) {
    case kInteger:
    case kBit:
    case kYear:
    case kSet: return Encoded(Value::Integer(0));
    case kEnum: return Encoded(Value::Integer(1));
    case kDecimal: return Encoded(Value::Decimal(column.scale == 0 ? "0" : "0." + std::string(column.scale, '0')));
    case kFloat:
    case kDouble: return Encoded(Value::Real(0));
    case kDate:
    case kDateTime:
    case kTimestamp: return Encoded(Value::Moment({}));
    case kTime: return Encoded(Value::Time(0));
    case kJson: return Encoded(Value::Text("null"));
    case kUuid: return StoredUuid(std::string(32, '0'));
    case kInet4: return StoredAddress("0.0.0.0", kInet4);
    case kInet6: return StoredAddress("::", kInet6);
    case kGeometry:
    case kVector: return "";
    default: return StoredBytes("", column);
  }
}

std::string ConvertedDefault(const Column& before, const Column& after) {
  if (before.default_value.empty() || !IsText(before.type) || before.charset == after.charset)
    return before.default_value;
  Cursor cursor(before.default_value);
  const Value value = ReadValue(cursor);
  if (value.kind != ValueKind::kBytes) return before.default_value;
  return StoredString({Literal::Kind::kText, std::string(value.bytes), before.charset}, after);
}

}  // namespace binlogsync::schema
