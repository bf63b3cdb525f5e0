#include "common/config/source_types.h"

#include <algorithm>
#include <array>

namespace binlogsync {
namespace {

struct SourceType {
  std::string_view name;
  ColumnType type;
  std::uint32_t length = 0;  // As Column has it; zero for any.
};

constexpr auto kSourceTypes = std::to_array<SourceType>({
    {"tinyint", ColumnType::kInteger, 1},
    {"smallint", ColumnType::kInteger, 2},
    {"mediumint", ColumnType::kInteger, 3},
    {"int", ColumnType::kInteger, 4},
    {"bigint", ColumnType::kInteger, 8},
    {"decimal", ColumnType::kDecimal},
    {"float", ColumnType::kFloat},
    {"double", ColumnType::kDouble},
    {"bit", ColumnType::kBit},
    {"year", ColumnType::kYear},
    {"date", ColumnType::kDate},
    {"datetime", ColumnType::kDateTime},
    {"timestamp", ColumnType::kTimestamp},
    {"time", ColumnType::kTime},
    {"char", ColumnType::kChar},
    {"varchar", ColumnType::kVarchar},
    {"tinytext", ColumnType::kText, 0xFF},
    {"text", ColumnType::kText, 0xFFFF},
    {"mediumtext", ColumnType::kText, 0xFFFFFF},
    {"longtext", ColumnType::kText},
    {"binary", ColumnType::kBinary},
    {"varbinary", ColumnType::kVarbinary},
    {"tinyblob", ColumnType::kBlob, 0xFF},
    {"blob", ColumnType::kBlob, 0xFFFF},
    {"mediumblob", ColumnType::kBlob, 0xFFFFFF},
    {"longblob", ColumnType::kBlob},
    {"enum", ColumnType::kEnum},
    {"set", ColumnType::kSet},
    {"json", ColumnType::kJson},
    {"geometry", ColumnType::kGeometry},
    {"uuid", ColumnType::kUuid},
    {"inet4", ColumnType::kInet4},
    {"inet6", ColumnType::kInet6},
    {"vector", ColumnType::kVector},
});

}  // namespace

std::string_view SourceTypeName(const Column& column) {
  const auto* const type = std::ranges::find_if(kSourceTypes, [&](const SourceType& each) {
    return each.type == column.type && (each.length == 0 || each.length == column.length);
  });
  return type == kSourceTypes.end() ? "" : type->name;
}

std::vector<std::string> SourceTypeNames() {
  std::vector<std::string> names;
  for (const SourceType& type : kSourceTypes) {
    names.emplace_back(type.name);
    if (type.type == ColumnType::kInteger) names.push_back(names.back() + " unsigned");
  }
  return names;
}

}  // namespace binlogsync
