#include "target/mysql/literals.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "common/model/cells.h"
#include "common/text/charset.h"
#include "target/sql/values.h"

namespace binlogsync::mysql {
namespace {

void AppendString(std::string_view charset, std::string_view bytes, std::string& sql) {
  const bool needs_hex = std::ranges::any_of(
      bytes, [](unsigned char byte) { return byte < ' ' || byte > '~' || byte == '\\' || byte == '\''; });
  // MySQL 5.7 knows utf8mb3 only as utf8.
  if (!charset.empty()) sql.append("_").append(charset == "utf8mb3" ? "utf8" : charset).push_back(' ');
  needs_hex ? sql.append("x'").append(ToHex(bytes)) : sql.append("'").append(bytes);
  sql += '\'';
}

void AppendDouble(double real, std::string& sql) {
  std::array<char, 32> digits{};
  sql.append(digits.begin(), std::to_chars(digits.begin(), digits.end(), real, std::chars_format::scientific).ptr);
}

// The literal that gives a JSON number, or nothing if parsing does.
std::string ExactNumber(std::string_view number) {
  constexpr std::size_t kSafeSize = 16;  // Fifteen digits and the point.
  constexpr std::size_t kMostDecimalSize = 66;
  const std::size_t point = number.find('.');
  if (number.find_first_of("eE") != std::string_view::npos) return std::string(number);
  if (point == std::string_view::npos)
    return number.size() < 19 || number.size() > kMostDecimalSize ? "" : std::string(number);
  const std::string_view as_double = number.ends_with(".0") ? number.substr(0, point) : number;
  const bool has_needless_zero = as_double.size() > point && as_double.ends_with('0');
  if (number.size() <= kSafeSize && !has_needless_zero) return "";
  double real = 0;
  std::from_chars(number.begin(), number.end(), real);
  std::array<char, 400> digits{};
  const std::string_view shortest(digits.begin(),
                                  std::to_chars(digits.begin(), digits.end(), real, std::chars_format::fixed).ptr);
  const bool is_double = (shortest == as_double && point <= kSafeSize) || number.size() > kMostDecimalSize + 1;
  return std::string(number) + (is_double ? "e0" : "");
}

}  // namespace

std::optional<std::string_view> StoredText(const sql::ActualColumn& column, std::string_view bytes,
                                           std::string& scratch) {
  if (column.charset.empty()) return bytes;
  if (bytes.starts_with(sql::kRawText)) return bytes.substr(1);
  if (column.charset == "utf8mb4") return bytes;
  const text::Charset& charset = sql::CharsetOf(column);
  if (charset.extends_ascii() && text::IsAsciiWithoutNul(bytes)) return bytes;
  scratch.clear();
  return charset.AppendFromUtf8(bytes, scratch) ? std::nullopt : std::optional<std::string_view>(scratch);
}

bool AppendLiteral(const sql::ActualColumn& column, std::string_view cell, std::string& sql) {
  using sql::Form;
  const std::string_view bytes = CellBytes(cell);
  if (cell == kNullCell) {
    sql += "NULL";
  } else if (column.form <= Form::kUnsigned || column.form == Form::kDecimal) {
    sql += sql::Printed(column.form, bytes);
  } else if (column.form <= Form::kDouble) {
    AppendDouble(sql::RealOf(bytes), sql);
  } else if (column.form <= Form::kTime) {
    // With all the column's digits, as the server prints it.
    std::string printed(bytes);
    if (column.scale > 0U && printed.find('.') == std::string::npos) printed += '.';
    if (column.scale > 0U) printed.resize(printed.find('.') + 1 + *column.scale, '0');
    AppendString("", printed, sql);
  } else if (column.form == Form::kText) {
    std::string scratch;
    const std::optional<std::string_view> stored = StoredText(column, bytes, scratch);
    if (!stored) sql += "NULL";
    if (!stored) return false;
    AppendString(column.charset.empty() ? "utf8mb4" : column.charset, *stored, sql);
  } else {
    AppendString("binary", bytes, sql);
  }
  return true;
}

std::string ExactJsonNumbers(std::string_view json) {
  struct Leg {
    bool is_member = false;
    std::string_view name;  // In its quotes.
    std::size_t index = 0;
  };
  std::vector<Leg> legs;
  std::string arguments;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const std::size_t start = at;
    const char first = json[at];
    if (first == '{' || first == '[') {
      legs.push_back({first == '{'});
    } else if (legs.empty() && (first == '}' || first == ']' || first == ',')) {
      return "";
    } else if (first == '}' || first == ']') {
      legs.pop_back();
    } else if (first == ',') {
      legs.back() = {legs.back().is_member, "", legs.back().index + 1};
    } else if (first == '"') {
      for (++at; at < json.size() && json[at] != '"';) at += json[at] == '\\' ? 2 : 1;
      if (!legs.empty() && legs.back().name.empty()) legs.back().name = json.substr(start, at + 1 - start);
    } else if (first == '-' || (first >= '0' && first <= '9')) {
      double unused = 0;
      const char* const end = std::from_chars(json.begin() + at, json.end(), unused).ptr;
      at = std::max<std::size_t>(end - json.begin(), at + 1) - 1;
      const std::string_view token = json.substr(start, at + 1 - start);
      const std::string number = token.back() >= '0' && token.back() <= '9' ? ExactNumber(token) : "";
      if (number.empty()) continue;
      std::string path = "$";
      for (const Leg& leg : legs)
        path += leg.is_member ? "." + std::string(leg.name) : "[" + std::to_string(leg.index) + "]";
      AppendString("utf8mb4", path, arguments.append(", "));
      arguments.append(", ").append(number);
    }
  }
  return arguments;
}

}  // namespace binlogsync::mysql
