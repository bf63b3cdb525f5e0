#include "target/files/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <charconv>

#include "common/model/cells.h"
#include "common/model/error.h"
#include "target/lenient_encoder.h"

namespace binlogsync::files {
namespace {

class FileRowEncoder final : public RowEncoder {
 public:
  FileRowEncoder(const Layout& layout, const Style& style) : layout_(layout), style_(style) {
    const std::optional<FileOptions::Datax>& datax = style.options.datax;
    for (const LayoutColumn& column : layout.columns) {
      const CellKind kind = CellKindOf(column);
      const bool in_key = std::ranges::count(layout.key, columns_.size()) != 0;
      columns_.push_back({SourceColumn(column), kind, column.source_place, in_key,
                          (layout.zero_dates_as_null && !in_key) || datax.has_value()});
      // DataX reads bytes as UTF-8.
      const bool is_binary = kind == CellKind::kBytes || kind == CellKind::kGeometry;
      columns_.back().is_read_as_text = is_binary && datax && !datax->bytes_as_base64;
    }
  }

  void EncodeRow(std::span<const Value> values, std::string& out, std::vector<AlteredValue>* altered) override {
    for (Field& column : columns_) EncodeCell(column, values, out, altered);
  }

  void EncodeKey(std::span<const Value> values, std::string& out) override {
    for (const std::uint32_t place : layout_.key) EncodeCell(columns_[place], values, out, nullptr);
  }

  [[nodiscard]] std::string_view TextOf(std::size_t /*column*/, std::string_view cell) const override {
    return CellBytes(cell);
  }

 private:
  struct Field {
    SourceColumn source;
    CellKind kind;
    std::uint32_t source_place;
    bool in_key;
    bool zero_is_null;
    bool is_read_as_text = false;
  };

  void EncodeCell(Field& column, std::span<const Value> values, std::string& out, std::vector<AlteredValue>* altered) {
    const Value& value = values[column.source_place];
    if (value.kind <= ValueKind::kNull || (column.zero_is_null && value == Value::Moment({}))) {
      out += value.kind == ValueKind::kNotLogged ? kNotLoggedCell : kNullCell;
      return;
    }
    try {
      if (!column.source.Accepts(value.kind)) throw Error(ErrorCode::kSchemaMismatch, "a value is not of the column's type");
      const std::size_t start = out.size() + kCellHeaderSize;
      out += kNullCell;
      const bool is_undecodable = AppendContents(column, value, out);
      const std::uint32_t header = __builtin_bswap32(out.size() - start);
      std::memcpy(&out[start - kCellHeaderSize], &header, kCellHeaderSize);
      if (altered == nullptr || (column.kind != CellKind::kText && !column.is_read_as_text)) return;
      if (!IsSubstituted(column, std::string_view(out).substr(start), is_undecodable)) return;
      std::string original(column.source.Bytes(value));
      altered->push_back({DescribeKey(values), column.source.definition().name, std::move(original)});
    } catch (const Error& error) {
      throw error.Within(fmt::format("{}, column {}{}{}", layout_.source.ToString(), column.source.definition().name,
                                     layout_.key.empty() ? "" : ", key ", DescribeKey(values)));
    }
  }

  // Returns true if U+FFFD stands in for something.
  static bool AppendContents(Field& column, const Value& value, std::string& out) {
    SourceColumn& source = column.source;
    if (column.is_read_as_text) {
      static const text::Charset& utf8 = text::Charset::Named("utf8mb4");
      return utf8.AppendUtf8(column.kind == CellKind::kGeometry ? value.bytes : source.Bytes(value), out);
    }
    if (column.kind == CellKind::kNumber && value.kind == ValueKind::kInteger) {
      std::array<char, 24> digits{};
      const std::int64_t number = source.Integer(value);
      out.append(digits.begin(), source.is_unsigned()
                                     ? std::to_chars(digits.begin(), digits.end(), static_cast<std::uint64_t>(number)).ptr
                                     : std::to_chars(digits.begin(), digits.end(), number).ptr);
    } else if (column.kind == CellKind::kMoment || column.kind == CellKind::kDuration) {
      AppendBigEndian(out, value.number, sizeof value.number);
    } else if (column.kind == CellKind::kBytes) {
      out += source.Bytes(value);
    } else if (column.kind == CellKind::kGeometry || source.IsPlainText(value)) {
      out += value.bytes;
    } else {
      return source.AppendText(value, out);
    }
    return false;
  }

  // Throws if the text would need a substitute that it may not have.
  bool IsSubstituted(const Field& column, std::string_view text, bool is_undecodable) {
    const FileOptions& options = style_.options;
    const bool has_hex_literals = options.format == FileOptions::Format::kSql && !options.datax;
    const bool is_lacking = !has_hex_literals && !style_.CanEncode(text, scratch_);
    if (!is_lacking && !is_undecodable) return false;
    const std::string cause = is_undecodable ? "a value has bytes that are no characters"
                                             : fmt::format("a value has a character that {} lacks", options.encoding);
    // Only a job can leave a row out.
    const ErrorCode code = options.is_job ? ErrorCode::kTargetRefused : ErrorCode::kTargetConflict;
    // With no rows to look at, there is no telling whether a substitute is another row's key.
    if (column.in_key && !options.is_job) {
      throw Error(code, cause + ", and a key takes no substitute",
                  fmt::format("set tables.{}.columns.{}.type to blob, which gives its bytes in hex",
                              layout_.source.ToString(), column.source.definition().name));
    }
    if (is_lacking && !options.substitutes) {
      throw Error(code, cause, "choose another encoding, or set target.files.unencodable to substitute");
    }
    return true;
  }

  std::string DescribeKey(std::span<const Value> values) {
    std::string key;
    for (const std::uint32_t place : layout_.key) {
      Field& column = columns_[place];
      const Value& value = values[column.source_place];
      std::string text;
      if (!column.source.Accepts(value.kind)) {
        text = "?";
      } else if (column.kind == CellKind::kBytes || column.source.AppendText(value, text)) {
        text = "0x" + ToHex(column.source.Bytes(value));
      }
      AppendCell(key, text);
    }
    return PrintKey(layout_, key, [](std::uint32_t, std::string_view cell) { return std::string(CellBytes(cell)); });
  }

  Layout layout_;
  const Style& style_;
  std::vector<Field> columns_;
  std::string scratch_;
};

}  // namespace

CellKind CellKindOf(const LayoutColumn& column) {
  using enum ColumnType;
  switch (column.source.type) {
    case kInteger:
    case kFloat:
    case kDouble:
    case kBit:
    case kYear: return CellKind::kNumber;
    case kDecimal: return CellKind::kDecimal;
    case kDate:
    case kDateTime:
    case kTimestamp: return CellKind::kMoment;
    case kTime: return CellKind::kDuration;
    case kBinary:
    case kVarbinary:
    case kBlob: return CellKind::kBytes;
    case kGeometry: return CellKind::kGeometry;
    default: break;
  }
  const std::string type = LowerName(column.type_override);
  const bool wants_bytes = type.ends_with("blob") || type == "bytea" || type.find("binary") != std::string::npos;
  return wants_bytes ? CellKind::kBytes : CellKind::kText;
}

std::string CellFormatOf(const LayoutColumn& column) {
  constexpr std::array kFormats{"digits", "digits", "text", "bytes", "bytes", "moment", "duration"};
  const CellKind kind = CellKindOf(column);
  if (kind == CellKind::kText && (column.source.collation.empty() || !column.source.labels.empty())) return "label";
  return kFormats.at(static_cast<std::size_t>(kind));
}

std::string PrintByFormat(const std::string& format, std::string_view cell, const Style& style) {
  using enum ColumnType;
  const ColumnType type = format == "bytes" ? kBlob : format == "moment" ? kDateTime : format == "duration" ? kTime : kText;
  return std::string(ValuePrinter({.source = {.type = type, .scale = 6}}, style).Print(cell));
}

bool PrintsAlike(const LayoutColumn& before, const LayoutColumn& after) {
  const Column& from = before.source;
  const Column& to = after.source;
  const CellKind kind = CellKindOf(before);
  if (kind != CellKindOf(after)) return false;
  if (kind == CellKind::kText || kind == CellKind::kBytes) return true;
  if (kind == CellKind::kNumber) return from.type == to.type || to.type == ColumnType::kInteger;
  return from.type == to.type && from.scale == to.scale;
}

std::unique_ptr<RowEncoder> MakeEncoder(const Layout& layout, const Style& style) {
  return std::make_unique<FileRowEncoder>(layout, style);
}

std::string EncodeFill(const Layout& layout, std::size_t column, const Value& fill, const Style& style,
                       std::vector<AlteredValue>& altered) {
  Layout alone{.source = layout.source, .columns = {layout.columns[column]}};
  alone.columns[0].source_place = 0;
  alone.zero_dates_as_null = layout.zero_dates_as_null && std::ranges::count(layout.key, column) == 0;
  std::string cell;
  FileRowEncoder(alone, style).EncodeRow({&fill, 1}, cell, &altered);
  return cell;
}

std::string_view ValuePrinter::Print(std::string_view cell) {
  const std::string_view bytes = CellBytes(cell);
  if (kind_ <= CellKind::kText) return bytes;
  text_.clear();
  if (kind_ == CellKind::kBytes || kind_ == CellKind::kGeometry) {
    AppendHex(kind_ == CellKind::kBytes ? bytes : source_.Bytes(Value::Bytes(bytes)), text_);
  } else {
    const auto number = static_cast<std::int64_t>(Cursor(bytes).BigEndian(bytes.size()));
    kind_ == CellKind::kMoment ? AppendMoment({ValueKind::kDateTime, number}) : AppendDuration(Value::Time(number));
  }
  return text_;
}

void ValuePrinter::AppendMoment(Value value) {
  const ColumnType type = source_.definition().type;
  DateTime at = value.moment();
  const int offset = type == ColumnType::kTimestamp ? style_.zone.Localize(at) : 0;
  const MomentPattern& pattern = type == ColumnType::kDate ? style_.date : style_.datetime;
  if (!pattern.empty()) return pattern.Append(at, offset, text_);
  source_.AppendText(Value::Moment(at), text_);
}

void ValuePrinter::AppendDuration(const Value& value) {
  constexpr std::int64_t kDay = 86'400'000'000;
  const bool is_time_of_day = value.number >= 0 && value.number < kDay;
  if (is_time_of_day && !style_.time.empty()) return style_.time.Append(DateTime::FromUnixMicroseconds(value.number), 0, text_);
  source_.AppendText(value, text_);
}

std::vector<ValuePrinter> PrintersOf(const Layout& layout, const Style& style) {
  std::vector<ValuePrinter> printers;
  for (const LayoutColumn& column : layout.columns) printers.emplace_back(column, style);
  return printers;
}

void AppendHex(std::string_view bytes, std::string& out) {
  out.resize(out.size() + 2 * bytes.size());
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), out.data() + out.size() - 2 * bytes.size());
}

}  // namespace binlogsync::files
