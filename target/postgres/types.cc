#include "target/postgres/types.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "common/text/charset.h"
#include "target/postgres/cell_encoders.h"

namespace binlogsync::postgres {
namespace {

// Read in another character set, each stored byte may be a character.
std::uint64_t MostCharacters(const LayoutColumn& column) {
  const Column& source = column.source;
  const bool reread = !column.actual_charset.empty() && text::CanonicalName(column.actual_charset) != source.charset;
  return std::uint64_t{source.length} * (reread ? text::MostBytesPerCharacter(source.charset) : 1);
}

std::string IntegerType(const Column& column) {
  const std::uint32_t bits = 8 * column.length + (column.is_unsigned ? 1 : 0);
  if (bits <= 16) return "smallint";
  if (bits <= 32) return "integer";
  return bits <= 64 ? "bigint" : "numeric(20,0)";
}

std::string DefaultType(const LayoutColumn& column) {
  using enum ColumnType;
  const Column& source = column.source;
  switch (source.type) {
    case kInteger: return IntegerType(source);
    case kDecimal: return fmt::format("numeric({},{})", source.length, source.scale);
    case kFloat: return "real";
    case kDouble: return "double precision";
    case kBit: return fmt::format("bit({})", source.length);
    case kYear: return "smallint";
    case kDate: return "date";
    case kDateTime: return "timestamp without time zone";
    case kTimestamp: return "timestamp with time zone";
    case kTime: return "interval";
    case kChar:
    case kVarchar: return fmt::format("character varying({})", std::max<std::uint64_t>(MostCharacters(column), 1));
    case kText:
    case kEnum:
    case kSet: return "text";
    case kBinary:
    case kVarbinary:
    case kBlob:
    case kGeometry: return "bytea";
    case kJson: return "jsonb";
    case kUuid: return "uuid";
    case kInet4:
    case kInet6: return "inet";
    case kVector: return "real[]";
  }
  return "";
}

std::uint64_t MostLabelBytes(const Column& column) {
  std::uint64_t most = 0;
  for (const std::string& label : column.labels) {
    most = column.type == ColumnType::kSet ? most + label.size() + 1 : std::max<std::uint64_t>(most, label.size());
  }
  return most;
}

}  // namespace

std::string DeclaredType(const LayoutColumn& column) {
  return column.type_override.empty() ? DefaultType(column) : column.type_override;
}

bool IsNeverNull(const LayoutColumn& column, const Layout& layout) {
  const ColumnType type = column.source.type;
  const bool is_date = type == ColumnType::kDate || type == ColumnType::kDateTime || type == ColumnType::kTimestamp;
  const bool in_key = std::ranges::any_of(
      layout.key, [&](std::uint32_t place) { return layout.columns[place].source_place == column.source_place; });
  return !column.source.nullable && (in_key || !is_date || !layout.zero_dates_as_null);
}

std::uint64_t MostIndexBytes(const LayoutColumn& column) {
  using enum ColumnType;
  constexpr std::uint64_t kHeader = 8;  // A length, and alignment.
  const Column& source = column.source;
  const bool overridden = !column.type_override.empty();
  // A byte becomes at most three of UTF-8, and a character at most four.
  switch (source.type) {
    case kChar:
    case kVarchar: return kHeader + MostCharacters(column) * (text::MostBytesPerCharacter(source.charset) == 4 ? 4 : 3);
    case kText: return kHeader + std::uint64_t{source.length} * 3;
    case kBinary:
    case kVarbinary:
    case kBlob: return kHeader + std::uint64_t{source.length} * (overridden ? 3 : 1);
    case kEnum:
    case kSet: return kHeader + MostLabelBytes(source) * 4;
    case kVector: return kHeader + 24 + std::uint64_t{source.length} * (overridden ? 28 : 4);
    case kJson:
    case kGeometry: return std::uint64_t{1} << 32;
    case kDecimal: return kHeader + 4 + source.length;
    default: return kHeader + (overridden ? 64 : 20);
  }
}

Wire WireFor(const LayoutColumn& column, const std::string& target_type) {
  const WireFormat* format = FindWireFormat(column.source.type, target_type);
  if (format == nullptr) {
    const std::string type = DefaultType(column);
    format = FindWireFormat(column.source.type, type.substr(0, type.find('(')));
  }
  return {std::string(format->type), format->oid};
}

std::string FittedName(std::string_view name) {
  if (name.size() <= 63) return std::string(name);
  std::size_t kept = 54;
  while (kept > 0 && (static_cast<unsigned char>(name[kept]) & 0xC0U) == 0x80) --kept;
  return fmt::format("{}_{:08x}", name.substr(0, kept),
                     crc32_z(0, reinterpret_cast<const Bytef*>(name.data()), name.size()));
}

std::string FittedColumnName(std::string_view name) {
  constexpr std::array<std::string_view, 7> kSystemColumns{"tableoid", "xmin", "xmax",         "cmin",
                                                           "cmax",     "ctid", "gp_segment_id"};
  return FittedName(name) + (std::ranges::find(kSystemColumns, name) == kSystemColumns.end() ? "" : "_");
}

}  // namespace binlogsync::postgres
