#include "target/files/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>

#include "common/model/cells.h"
#include "common/model/error.h"
#include "target/column_encoder.h"

namespace binlogsync::files {
namespace {

class FileColumn {
 public:
  FileColumn(const Layout& layout, std::uint32_t place, const Style& style)
      : source(layout.columns[place]),
        source_place(layout.columns[place].source_place),
        in_key(std::ranges::count(layout.key, place) != 0),
        style_(style),
        table_(layout.source.ToString()),
        kind_(CellKindOf(layout.columns[place])),
        zero_is_null_((layout.zero_dates_as_null && !in_key) || style.options.datax),
        is_read_as_text_((kind_ == CellKind::kBytes || kind_ == CellKind::kGeometry) && style.options.datax &&
                         !style.options.datax->bytes_as_base64) {}

  static bool encode(FileColumn& column, const Value& value, std::string& out) {  // NOLINT(*-identifier-naming)
    if (column.zero_is_null_ && value == Value::Moment({})) {
      out += kNullCell;
      return false;
    }
    const std::size_t start = OpenCell(out);
    const bool is_undecodable = column.AppendContents(value, out);
    SealCell(out, start);
    return (column.kind_ == CellKind::kText || column.is_read_as_text_) &&
           column.IsSubstituted(std::string_view(out).substr(start), is_undecodable);
  }

  SourceColumn source;
  std::uint32_t source_place;
  bool in_key;

 private:
  // Returns true if U+FFFD stands in for something.
  bool AppendContents(const Value& value, std::string& out) {
    if (is_read_as_text_) {
      static const text::Charset& utf8 = text::Charset::Named("utf8mb4");
      return utf8.AppendUtf8(kind_ == CellKind::kGeometry ? value.bytes : source.Bytes(value), out);
    }
    if (kind_ == CellKind::kNumber && value.kind == ValueKind::kInteger) {
      const std::int64_t number = source.Integer(value);
      const fmt::format_int digits =
          source.is_unsigned() ? fmt::format_int(static_cast<std::uint64_t>(number)) : fmt::format_int(number);
      out.append(digits.data(), digits.size());
    } else if (kind_ == CellKind::kMoment || kind_ == CellKind::kDuration) {
      AppendBigEndian(out, value.number, sizeof value.number);
    } else if (kind_ == CellKind::kBytes) {
      out += source.Bytes(value);
    } else if (kind_ == CellKind::kGeometry || source.IsPlainText(value)) {
      out += value.bytes;
    } else {
      return source.AppendText(value, out);
    }
    return false;
  }

  // Throws if the text would need a substitute that it may not have.
  bool IsSubstituted(std::string_view text, bool is_undecodable) {
    const FileOptions& options = style_.options;
    const bool has_hex_literals = options.format == FileOptions::Format::kSql && !options.datax;
    const bool is_lacking = !has_hex_literals && !style_.CanEncode(text, scratch_);
    if (!is_lacking && !is_undecodable) return false;
    const std::string cause = is_undecodable ? "a value has bytes that are no characters"
                                             : fmt::format("a value has a character that {} lacks", options.encoding);
    // Only a job can leave a row out.
    const ErrorCode code = options.is_job ? ErrorCode::kTargetRefused : ErrorCode::kTargetConflict;
    // With no rows to look at, there is no telling whether a substitute is another row's key.
    if (in_key && !options.is_job) {
      throw Error(code, cause + ", and a key takes no substitute",
                  fmt::format("set tables.{}.columns.{}.type to blob, which gives its bytes in hex", table_,
                              source.definition().name));
    }
    if (is_lacking && !options.substitutes) {
      throw Error(code, cause, "choose another encoding, or set target.files.unencodable to substitute");
    }
    return true;
  }

  const Style& style_;
  std::string table_;
  CellKind kind_;
  bool zero_is_null_;
  bool is_read_as_text_;  // DataX takes bytes for UTF-8.
  std::string scratch_;
};

class FileRowEncoder final : public ColumnEncoder<FileColumn> {
 public:
  FileRowEncoder(const Layout& layout, const Style& style) : ColumnEncoder(layout) {
    for (std::uint32_t place = 0; place < layout.columns.size(); ++place) Add({layout, place, style});
  }

  [[nodiscard]] std::string_view TextOf(std::size_t /*column*/, std::string_view cell) const override {
    return CellBytes(cell);
  }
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
  const ColumnType type = format == "bytes"      ? kBlob
                          : format == "moment"   ? kDateTime
                          : format == "duration" ? kTime
                                                 : kText;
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
  if (is_time_of_day && !style_.time.empty())
    return style_.time.Append(DateTime::FromUnixMicroseconds(value.number), 0, text_);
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
