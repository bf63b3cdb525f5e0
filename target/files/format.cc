#include "target/files/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace binlogsync::files {
namespace {

std::string SizedName(std::uint32_t most_bytes, std::string_view kind) {
  const char* size = most_bytes <= 0xFF       ? "tiny"
                     : most_bytes <= 0xFFFF   ? ""
                     : most_bytes <= 0xFFFFFF ? "medium"
                                              : "long";
  return size + std::string(kind);
}

}  // namespace

const Format& FormatOf(const Style& style) {
  if (style.options.format == FileOptions::Format::kSql) return kSqlFormat;
  return style.options.format == FileOptions::Format::kJsonLines ? kJsonFormat : kDelimitedFormat;
}

const char* NameOf(Event::Kind kind) {
  constexpr std::array kNames{"begin", "commit", "create", "alter", "truncate", "rename", "drop"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string TypeName(const LayoutColumn& column) {
  using enum ColumnType;
  if (!column.type_override.empty()) return column.type_override;
  const Column& source = column.source;
  const auto sized = [](std::string_view name, std::uint32_t size) { return fmt::format("{}({})", name, size); };
  switch (source.type) {
    case kInteger: {
      constexpr std::array kNames{"tinyint", "smallint", "mediumint", "int", "bigint"};
      return kNames.at(std::clamp(source.length, 1U, 5U) - 1) + std::string(source.is_unsigned ? " unsigned" : "");
    }
    case kDecimal: return fmt::format("decimal({},{})", source.length, source.scale);
    case kFloat: return "float";
    case kDouble: return "double";
    case kBit: return sized("bit", source.length);
    case kYear: return "year";
    case kDate: return "date";
    case kDateTime: return sized("datetime", source.scale);
    case kTimestamp: return sized("timestamp", source.scale);
    case kTime: return sized("time", source.scale);
    case kChar: return sized("char", source.length);
    case kVarchar: return sized("varchar", source.length);
    case kText: return SizedName(source.length, "text");
    case kBinary: return sized("binary", source.length);
    case kVarbinary: return sized("varbinary", source.length);
    case kBlob: return SizedName(source.length, "blob");
    case kEnum: return "enum";
    case kSet: return "set";
    case kJson: return "json";
    case kGeometry: return "geometry";
    case kUuid: return "uuid";
    case kInet4: return "inet4";
    case kInet6: return "inet6";
    case kVector: return sized("vector", source.length);
  }
  return "";
}

}  // namespace binlogsync::files
