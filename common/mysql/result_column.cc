#include "common/mysql/result_column.h"

#include <algorithm>

namespace binlogsync::mysql {
namespace {

constexpr unsigned kBinaryCollation = 63;
constexpr unsigned kVectorType = 242;  // Not in every client library.

// Zero for other types.
std::uint32_t IntegerBytes(enum_field_types type) {
  switch (type) {
    case MYSQL_TYPE_TINY: return 1;
    case MYSQL_TYPE_SHORT: return 2;
    case MYSQL_TYPE_INT24: return 3;
    case MYSQL_TYPE_LONG: return 4;
    case MYSQL_TYPE_LONGLONG: return 8;
    default: return 0;
  }
}

ColumnType TypeOf(const MYSQL_FIELD& field) {
  using enum ColumnType;
  if (IntegerBytes(field.type) != 0) return kInteger;
  if (field.type == kVectorType) return kVector;
  switch (field.type) {
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL: return kDecimal;
    case MYSQL_TYPE_FLOAT: return kFloat;
    case MYSQL_TYPE_DOUBLE: return kDouble;
    case MYSQL_TYPE_BIT: return kBit;
    case MYSQL_TYPE_YEAR: return kYear;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE: return kDate;
    case MYSQL_TYPE_DATETIME: return kDateTime;
    case MYSQL_TYPE_TIMESTAMP: return kTimestamp;
    case MYSQL_TYPE_TIME: return kTime;
    case MYSQL_TYPE_JSON: return kJson;
    case MYSQL_TYPE_GEOMETRY: return kGeometry;
    case MYSQL_TYPE_NULL: return kText;
    default: return field.charsetnr == kBinaryCollation ? kBlob : kText;
  }
}

}  // namespace

Column ColumnOf(const MYSQL_FIELD& field) {
  Column column{.name = field.name,
                .type = TypeOf(field),
                .length = static_cast<std::uint32_t>(std::min<std::uint64_t>(field.length, UINT32_MAX)),
                .scale = std::min(field.decimals, 6U),
                .is_unsigned = (field.flags & UNSIGNED_FLAG) != 0};
  if (column.type == ColumnType::kText) column.charset = "utf8mb4";
  if (column.type == ColumnType::kInteger) column.length = IntegerBytes(field.type);
  if (column.type == ColumnType::kDecimal) {
    // The length counts a sign and a point.
    const std::uint32_t marks = (column.is_unsigned ? 0 : 1) + (field.decimals > 0 ? 1 : 0);
    column.scale = field.decimals;
    column.length = std::max(column.length, marks + column.scale + (column.scale == 0 ? 1 : 0)) - marks;
  }
  return column;
}

}  // namespace binlogsync::mysql
