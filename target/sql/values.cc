#include "target/sql/values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

#include "target/column_encoder.h"
#include "target/sql/labels.h"

namespace binlogsync::sql {
namespace {

struct FormedColumn {
  SourceColumn source;
  bool (*encode)(FormedColumn&, const Value&, std::string&) = nullptr;
  std::uint32_t source_place = 0;
  bool in_key = false;
  bool zero_date_as_null = false;
  ActualColumn target;
  const text::Charset* shared_charset = nullptr;  // If the target stores the very bytes that the source does.
  bool in_lookup = false;
  bool refuses_trailing_space = false;
  std::optional<Labels> labels;
  std::string scratch;
};

void AppendNumber(std::string& out, std::uint64_t number) {
  std::array<char, kCellHeaderSize + sizeof number> cell{0, 0, 0, sizeof number};
  const std::uint64_t swapped = __builtin_bswap64(number);
  std::memcpy(&cell[kCellHeaderSize], &swapped, sizeof swapped);
  out.append(cell.data(), cell.size());
}

void AppendReal(Form form, double real, std::string& out) {
  if (form == Form::kFloat) real = static_cast<float>(real);
  if (!std::isfinite(real)) ThrowUnfit("is out of range for the target's floating-point type");
  AppendNumber(out, std::bit_cast<std::uint64_t>(real));
}

std::string_view WithoutTrailingZeros(std::string_view number) {
  if (number.find('.') == std::string_view::npos) return number;
  number = number.substr(0, number.find_last_not_of('0') + 1);
  return number.substr(0, number.size() - (number.ends_with('.') ? 1 : 0));
}

void RequireScale(const ActualColumn& column, std::string_view number) {
  const std::size_t point = number.find('.');
  if (column.scale && point != std::string_view::npos && number.size() - point - 1 > *column.scale) {
    ThrowUnfit("has more digits after the point than the target type holds");
  }
}

template <class Number>
Number Parsed(std::string_view text, std::string_view why_not) {
  Number number{};
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) ThrowUnfit(why_not);
  return number;
}

void AppendDecimal(const ActualColumn& column, std::string_view digits, std::string& out) {
  std::array<char, 400> fixed;  // NOLINT(cppcoreguidelines-pro-type-member-init): written before it is read.
  if (digits.find_first_of("0123456789") == std::string_view::npos || digits.find('.') != digits.rfind('.') ||
      digits.find_first_not_of(".0123456789", digits.starts_with('-') ? 1 : 0) != std::string_view::npos) {
    const auto real = Parsed<double>(digits, "is not a number");
    if (!std::isfinite(real)) ThrowUnfit("is not a number");
    digits = {fixed.begin(), std::to_chars(fixed.begin(), fixed.end(), real, std::chars_format::fixed).ptr};
  }
  const bool is_negative = digits.starts_with('-');
  digits = WithoutTrailingZeros(digits.substr(is_negative ? 1 : 0));
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  RequireScale(column, digits);
  const std::size_t start = OpenCell(out);
  if (is_negative && !digits.empty()) out += '-';
  if (digits.empty() || digits.starts_with('.')) out += '0';
  SealCell(out.append(digits), start);
}

void AppendTemporal(const ActualColumn& column, std::string_view printed, std::string& out) {
  constexpr std::string_view kMidnight = " 00:00:00";
  constexpr std::size_t kDateSize = 10;
  printed = WithoutTrailingZeros(printed);
  RequireScale(column, printed);
  if (column.form == Form::kDate && printed.size() > kDateSize) {
    if (printed.substr(kDateSize) != kMidnight) ThrowUnfit("has a time of day, and the target type is a date");
    printed = printed.substr(0, kDateSize);
  }
  const std::size_t start = OpenCell(out);
  out += printed;
  if (column.form == Form::kDateTime && printed.size() == kDateSize) out += kMidnight;
  SealCell(out, start);
}

// Appends text as a MySQL column of that character set stores it.
void AppendStoredText(const text::Charset& charset, std::string_view stored, std::string& out) {
  if (charset.extends_ascii() && text::IsAsciiWithoutNul(stored)) return AppendCell(out, stored);
  const std::size_t start = OpenCell(out);
  bool is_lossy = charset.AppendUtf8(stored, out);
  if (!is_lossy && !charset.name().starts_with("utf8")) {
    thread_local std::string back;
    back.clear();
    is_lossy = charset.AppendFromUtf8(std::string_view(out).substr(start), back) || back != stored;
  }
  if (is_lossy) out.erase(start).append(1, kRawText).append(stored);
  SealCell(out, start);
}

// For a value of another type than the target's. A BIT counts as its number.
std::string_view AsText(FormedColumn& column, const Value& value) {
  if (column.source.definition().type == ColumnType::kBit) {
    return column.scratch = std::to_string(static_cast<std::uint64_t>(column.source.Integer(value)));
  }
  column.scratch.clear();
  column.source.AppendText(value, column.scratch);
  return column.scratch;
}

bool EncodeByText(FormedColumn& column, const Value& value, std::string& out) {
  AppendRead(column.target, value.kind == ValueKind::kDecimal ? value.bytes : AsText(column, value), out);
  return false;
}

bool EncodeInteger(FormedColumn& column, const Value& value, std::string& out) {
  const std::int64_t number = column.source.Integer(value);
  if (number < 0 && column.source.is_unsigned() != (column.target.form == Form::kUnsigned)) {
    ThrowUnfit("is out of range for the target's integer type");
  }
  AppendNumber(out, number);
  return false;
}

bool EncodeReal(FormedColumn& column, const Value& value, std::string& out) {
  AppendReal(column.target.form, value.real(), out);
  return false;
}

bool EncodeMoment(FormedColumn& column, const Value& value, std::string& out) {
  const DateTime at = value.moment();
  const bool is_real = at.year > 0 && (std::chrono::year(at.year) / at.month / at.day).ok();
  if (is_real || (!column.zero_date_as_null && column.target.least_date.empty())) {
    return EncodeByText(column, value, out);
  }
  if (!column.zero_date_as_null) {
    AppendTemporal(column.target, column.target.least_date, out);
    return true;
  }
  out += kNullCell;
  return at != DateTime();
}

// For a target that takes the empty string for NULL. Returns whether it appended the cell, which then counts as a
// substitute. A key that is one space counts too, since a replay would not notice it meeting an empty one.
bool StandsInForEmpty(const FormedColumn& column, std::string_view value, std::string& out) {
  if (!column.target.empty_is_null || !(value.empty() || (column.in_key && value == " "))) return false;
  if (column.in_lookup && value.empty()) {
    throw Error(
        ErrorCode::kTargetRefused,
        "the target takes an empty string for NULL, which would cut the row off from its foreign key's cascades",
        "give the parent row another value in the source and resync the table, or leave the table out");
  }
  column.in_key || column.target.not_null ? AppendCell(out, " ") : static_cast<void>(out += kNullCell);
  return true;
}

// Whether the source tells 'a' from 'a '.
bool CountsTrailingSpaces(const Column& column) {
  const std::string& collation = column.collation;
  return collation.empty() || collation == "binary" || collation.find("0900") != std::string::npos ||
         collation.find("nopad") != std::string::npos;
}

bool EncodeText(FormedColumn& column, const Value& value, std::string& out) {
  const ActualColumn& target = column.target;
  std::string_view text = value.bytes;
  bool is_substitute = false;
  if (!column.source.IsPlainText(value)) {
    if (column.shared_charset != nullptr) {
      text = column.source.Bytes(value);
      const std::string_view space = column.shared_charset->space();
      while (target.drops_trailing_spaces && text.ends_with(space)) text.remove_suffix(space.size());
      AppendStoredText(*column.shared_charset, text, out);
      return false;
    }
    std::string& built = column.scratch;
    built.clear();
    is_substitute = column.source.AppendText(value, built);
    for (std::size_t at = 0; !target.holds_nul && (at = built.find('\0', at)) != std::string::npos;) {
      built.replace(at, 1, text::kReplacementCharacter);
      is_substitute = true;
    }
    text = built;
  }
  if (target.drops_trailing_spaces) text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (StandsInForEmpty(column, text, out)) return true;
  if (column.refuses_trailing_space && text.ends_with(' ')) {
    throw Error(ErrorCode::kKeyCollision, "the key ends with a space, which the source minds and the target does not",
                "give the target column a binary type: by ALTER TABLE if you made the table, and else with a type "
                "override and a resync");
  }
  AppendCell(out, text);
  return is_substitute;
}

bool EncodeLabels(FormedColumn& column, const Value& value, std::string& out) {
  const std::size_t start = out.size();
  const bool is_substitute = EncodeText(column, value, out);
  if (column.labels && !column.labels->Keep(CellBytes(std::string_view(out).substr(start)))) {
    out.resize(start);
    ThrowUnfit("is not spelled exactly as the labels of the target's ENUM or SET are");
  }
  return is_substitute;
}

bool EncodeBytes(FormedColumn& column, const Value& value, std::string& out) {
  const bool is_as_stored = column.target.form == Form::kGeometry && value.kind == ValueKind::kBytes;
  const std::string_view bytes = is_as_stored ? value.bytes : column.source.Bytes(value);
  if (StandsInForEmpty(column, bytes, out)) return true;
  AppendRead(column.target, bytes, out);
  return false;
}

auto EncoderFor(ColumnType from, Form to) {
  using enum ColumnType;
  switch (to) {
    case Form::kInteger:
    case Form::kUnsigned: return from == kInteger || from == kBit || from == kYear ? EncodeInteger : EncodeByText;
    case Form::kFloat:
    case Form::kDouble: return from == kFloat || from == kDouble ? EncodeReal : EncodeByText;
    case Form::kDate:
    case Form::kDateTime: return from == kDate || from == kDateTime || from == kTimestamp ? EncodeMoment : EncodeByText;
    case Form::kText: return EncodeText;
    case Form::kBytes:
    case Form::kGeometry: return EncodeBytes;
    default: return EncodeByText;
  }
}

class FormEncoder final : public ColumnEncoder<FormedColumn> {
 public:
  FormEncoder(const Layout& layout, std::span<const ActualColumn> targets) : ColumnEncoder(layout) {
    for (std::size_t place = 0; place < targets.size(); ++place) {
      const LayoutColumn& column = layout.columns[place];
      const ActualColumn& target = targets[place];
      const bool in_key = std::ranges::count(layout.key, place) != 0;
      const bool keeps_bytes = !target.charset.empty() && target.charset == column.source.charset &&
                               column.actual_charset.empty() && column.source.type != ColumnType::kJson;
      const std::optional<Labels> labels = Labels::Of(target, column.source);
      Add({SourceColumn(column), labels ? EncodeLabels : EncoderFor(column.source.type, target.form),
           column.source_place, in_key, layout.zero_dates_as_null && !in_key, target,
           keeps_bytes ? &text::Charset::Named(target.charset) : nullptr,
           std::ranges::any_of(layout.lookups, [place](const auto& by) { return std::ranges::count(by, place) != 0; }),
           in_key && target.ignores_trailing_spaces && CountsTrailingSpaces(column.source), labels});
    }
  }

  [[nodiscard]] std::string_view TextOf(std::size_t /*column*/, std::string_view cell) const override {
    return CellBytes(cell);
  }
};

}  // namespace

std::unique_ptr<RowEncoder> MakeRowEncoder(const Layout& layout, std::span<const ActualColumn> columns) {
  return std::make_unique<FormEncoder>(layout, columns);
}

void AppendRead(const ActualColumn& column, std::string_view field, std::string& row) {
  constexpr std::string_view kNoInteger = "is no whole number in the range of the target's integer type";
  switch (column.form) {
    case Form::kInteger: return AppendNumber(row, Parsed<std::int64_t>(WithoutTrailingZeros(field), kNoInteger));
    case Form::kUnsigned: return AppendNumber(row, Parsed<std::uint64_t>(WithoutTrailingZeros(field), kNoInteger));
    case Form::kFloat:
    case Form::kDouble: return AppendReal(column.form, Parsed<double>(field, "is not a number"), row);
    case Form::kDecimal: return AppendDecimal(column, field, row);
    case Form::kDate:
    case Form::kDateTime:
    case Form::kTime: return AppendTemporal(column, field, row);
    case Form::kText:
      if (!column.charset.empty()) return AppendStoredText(CharsetOf(column), field, row);
      return AppendCell(row, column.drops_trailing_spaces ? field.substr(0, field.find_last_not_of(' ') + 1) : field);
    case Form::kBytes:
    case Form::kGeometry:
      const std::size_t start = OpenCell(row);
      SealCell(row.append(field).append(std::max<std::size_t>(column.padded_to, field.size()) - field.size(), '\0'),
               start);
  }
}

const text::Charset& CharsetOf(const ActualColumn& column) {
  thread_local const text::Charset* last = nullptr;
  if (last == nullptr || last->name() != column.charset) last = &text::Charset::Named(column.charset);
  return *last;
}

std::int64_t IntegerOf(std::string_view bytes) { return static_cast<std::int64_t>(Cursor(bytes).BigEndian(8)); }

double RealOf(std::string_view bytes) { return std::bit_cast<double>(IntegerOf(bytes)); }

std::string Printed(Form form, std::string_view bytes) {
  switch (form) {
    case Form::kInteger: return std::to_string(IntegerOf(bytes));
    case Form::kUnsigned: return std::to_string(static_cast<std::uint64_t>(IntegerOf(bytes)));
    case Form::kFloat: return fmt::format("{}", static_cast<float>(RealOf(bytes)));
    case Form::kDouble: return fmt::format("{}", RealOf(bytes));
    case Form::kBytes:
    case Form::kGeometry: return "0x" + ToHex(bytes);
    default: return bytes.starts_with(kRawText) ? "0x" + ToHex(bytes.substr(1)) : std::string(bytes);
  }
}

}  // namespace binlogsync::sql
