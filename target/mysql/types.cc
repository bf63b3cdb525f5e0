#include "target/mysql/types.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "common/config/source_types.h"
#include "common/text/charset.h"

namespace binlogsync::mysql {
namespace {

using sql::ActualColumn;
using sql::Form;

// A row has 64 KB for all its VARCHARs, which converted text could overflow.
constexpr std::uint32_t kLongestConvertedVarchar = 768;

bool IsAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool Mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// The number after the first such character, or zero.
std::uint32_t NumberAfter(std::string_view type, char lead) {
  std::uint32_t number = 0;
  if (const std::size_t at = type.find_first_not_of(' ', type.find(lead) + 1);
      type.find(lead) != std::string_view::npos) {
    std::from_chars(type.begin() + std::min(at, type.size()), type.end(), number);
  }
  return number;
}

Form FormOfType(std::string_view base, bool is_unsigned) {
  if (base.ends_with("int") && !base.ends_with("point")) return is_unsigned ? Form::kUnsigned : Form::kInteger;
  if (IsAmong(base, {"year", "integer", "bool", "boolean"})) return Form::kInteger;
  if (base == "bit") return Form::kUnsigned;
  if (base == "float") return Form::kFloat;
  if (base == "double" || base == "real") return Form::kDouble;
  if (base == "decimal" || base == "numeric") return Form::kDecimal;
  if (base == "date") return Form::kDate;
  if (base == "datetime" || base == "timestamp") return Form::kDateTime;
  if (base == "time") return Form::kTime;
  if (base.ends_with("binary") || base.ends_with("blob") || base == "vector") return Form::kBytes;
  const bool is_spatial =
      base.starts_with("geom") || base.ends_with("point") || base.ends_with("linestring") || base.ends_with("polygon");
  return is_spatial ? Form::kGeometry : Form::kText;
}

std::string LargeType(std::uint64_t bytes, std::string_view kind) {
  return (bytes <= 0xFF ? "tiny" : bytes <= 0xFFFF ? "" : bytes <= 0xFFFFFF ? "medium" : "long") + std::string(kind);
}

// Empty if the server has none that fits.
std::string NearestCollation(const ServerFacts& server, const Column& column, const std::string& charset, bool in_key) {
  std::vector<std::string> candidates;
  if (charset == column.charset) candidates.push_back(column.collation);
  if (!in_key && column.labels.empty() && column.collation.ends_with("_ci")) {
    candidates.push_back(charset + "_unicode_520_ci");
    candidates.push_back(charset + "_general_ci");
  }
  const bool counts_trailing_spaces = (column.type == ColumnType::kVarchar || column.type == ColumnType::kText) &&
                                      (Mentions(column.collation, "_0900_") || Mentions(column.collation, "_nopad_"));
  if (counts_trailing_spaces) candidates.push_back(charset + (server.version.is_mariadb ? "_nopad_bin" : "_0900_bin"));
  if (!counts_trailing_spaces || !in_key) candidates.push_back(charset + "_bin");
  const auto found =
      std::ranges::find_if(candidates, [&](const std::string& name) { return server.collations.contains(name); });
  return found == candidates.end() ? "" : *found;
}

// Whether the catalogue shows the labels as they are, and a label tells which it is.
bool HasPlainLabels(const Column& column) {
  std::set<std::string> seen;
  return column.unsure_labels.empty() && column.charset != "binary" &&
         std::ranges::all_of(column.labels, [&](const std::string& label) {
           const bool is_plain = std::ranges::none_of(
               label, [](unsigned char byte) { return byte >= 0xF0 || byte < ' ' || byte == '\\'; });
           return is_plain && seen.insert(column.collation.ends_with("_ci") ? LowerName(label) : label).second;
         });
}

std::string LabelledType(const Column& column) {
  std::string type(SourceTypeName(column));
  for (const std::string& label : column.labels) {
    type += &label == column.labels.data() ? "('" : ",'";
    for (const char character : label) type.append(character == '\'' ? 2 : 1, character);
    type += '\'';
  }
  return type + ')';
}

// Of characters, or of bytes for a TEXT.
std::uint64_t MostLength(const Column& column) {
  std::uint64_t length = column.labels.empty() ? column.length : 0;
  for (const std::string& label : column.labels) {
    length = column.type == ColumnType::kSet ? length + label.size() + 1 : std::max(length, label.size() + 1);
  }
  // An unsure label shows one byte for each character of four.
  return column.unsure_labels.empty() ? length : 4 * length;
}

ActualColumn MapText(const ServerFacts& server, const LayoutColumn& mapped, bool in_key) {
  const Column& column = mapped.source;
  const std::uint64_t length = MostLength(column);
  if (column.charset == "binary") return ColumnOfType(fmt::format("varbinary({})", length), "", "");
  const bool converts = !mapped.actual_charset.empty() || !server.collations.contains(column.charset + "_bin");
  std::string charset = converts ? "utf8mb4" : column.charset;
  std::string collation = NearestCollation(server, column, charset, in_key || converts);
  if (collation.empty() && converts && !in_key) collation = "utf8mb4_bin";
  if (collation.empty()) collation = NearestCollation(server, column, charset = "utf8mb4", in_key);
  const bool grows = converts || charset != column.charset;
  const bool is_labelled = !column.labels.empty();
  const bool is_large =
      column.type == ColumnType::kText || ((grows || is_labelled) && length > kLongestConvertedVarchar);
  const std::uint64_t bytes = column.type == ColumnType::kText ? length * (grows ? 3 : 1) : length * 4;
  // MySQL 5.7 has no collation in which trailing spaces count.
  if (collation.empty())
    return ColumnOfType(is_large ? LargeType(bytes, "blob") : fmt::format("varbinary({})", bytes), "", "");
  if (is_labelled && !converts && HasPlainLabels(column)) return ColumnOfType(LabelledType(column), charset, collation);
  if (is_labelled) collation = charset + "_bin";
  if (is_large) return ColumnOfType(LargeType(bytes, "text"), charset, collation);
  return ColumnOfType(fmt::format("{}({})", column.type == ColumnType::kChar ? "char" : "varchar", length), charset,
                      collation);
}

std::string SameType(const Column& column) {
  using enum ColumnType;
  std::string type(SourceTypeName(column));
  if (column.type == kDecimal || ((column.type == kFloat || column.type == kDouble) && column.length > 0)) {
    type += fmt::format("({},{})", column.length, column.scale);
  } else if (column.type == kBit || column.type == kBinary || column.type == kVarbinary || column.type == kVector) {
    type += fmt::format("({})", column.length);
  } else if ((column.type == kDateTime || column.type == kTimestamp || column.type == kTime) && column.scale > 0) {
    type += fmt::format("({})", column.scale);
  }
  return type + (column.is_unsigned && column.type <= kDouble ? " unsigned" : "");
}

}  // namespace

std::string_view BaseType(const ActualColumn& column) {
  return std::string_view(column.type).substr(0, column.type.find_first_of("( "));
}

bool IsLarge(const ActualColumn& column) {
  return BaseType(column).ends_with("text") || BaseType(column).ends_with("blob");
}

ActualColumn ColumnOfType(std::string type, const std::string& charset, const std::string& collation) {
  ActualColumn column{.type = std::move(type), .size = 32};
  const std::string base(BaseType(column));
  if (base != "enum" && base != "set") {
    column.type.erase(std::min({column.type.find(" /*"), column.type.find(" zerofill"), column.type.size()}));
  }
  column.form = FormOfType(base, column.type.ends_with(" unsigned"));
  const std::uint32_t length = NumberAfter(column.type, '(');
  // A display width says nothing of the values.
  if (const std::size_t open = column.type.find('('); column.form <= Form::kUnsigned && base != "bit" && length > 0) {
    column.type.erase(open, column.type.find(')') + 1 - open);
  }
  if (column.form == Form::kDecimal) column.scale = NumberAfter(column.type, ',');
  if (column.form == Form::kDateTime || column.form == Form::kTime) column.scale = length;
  if (base == "binary") column.padded_to = length;
  column.drops_trailing_spaces = base == "char";
  if (column.form == Form::kText && !charset.empty()) {
    column.charset = text::CanonicalName(charset);
    column.collation = text::CanonicalName(collation);
  }
  if (base.ends_with("char") || base.ends_with("binary")) {
    column.size = length * (column.charset.empty() ? 1 : text::MostBytesPerCharacter(column.charset));
  } else if (IsLarge(column)) {
    column.size = base.starts_with("tiny") ? 0xFF : 0xFFFF;
  } else if (column.form <= Form::kUnsigned) {
    column.size = base == "int" ? 4 : 8;
  }
  return column;
}

ActualColumn MapColumn(const ServerFacts& server, const LayoutColumn& mapped, bool in_key) {
  using enum ColumnType;
  const Column& column = mapped.source;
  if (!mapped.type_override.empty()) {
    std::string type = LowerName(mapped.type_override);
    if (const std::size_t labels = type.find('\''); labels != std::string::npos) {
      type.replace(labels, type.size(), mapped.type_override, labels);
    }
    const bool is_text = Mentions(type, "char") || Mentions(type, "text");
    const std::string collation = NearestCollation(server, column, "utf8mb4", in_key);
    return ColumnOfType(type, is_text ? "utf8mb4" : "", collation.empty() ? "utf8mb4_bin" : collation);
  }
  const auto own_or = [&](bool has_it, const char* other, const std::string& charset) {
    return has_it ? ColumnOfType(SameType(column), "", "") : ColumnOfType(other, charset, charset + "_bin");
  };
  switch (column.type) {
    case kChar:
    case kVarchar:
    case kText:
    case kEnum:
    case kSet: return MapText(server, mapped, in_key);
    case kDecimal: return own_or(server.version.is_mariadb || column.scale <= 30, "varchar(67)", "ascii");
    case kJson: return own_or(!server.version.is_mariadb, "longtext", "utf8mb4");
    case kUuid: return own_or(server.IsAtLeast(kNever, 100700), "char(36)", "ascii");
    case kInet4: return own_or(server.IsAtLeast(kNever, 101000), "varchar(15)", "ascii");
    case kInet6: return own_or(server.IsAtLeast(kNever, 100500), "varchar(45)", "ascii");
    case kVector: return own_or(server.IsAtLeast(90000, kNever), "blob", "");
    default: return ColumnOfType(SameType(column), "", "");
  }
}

}  // namespace binlogsync::mysql
