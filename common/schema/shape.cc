#include <fmt/core.h>

#include "common/schema/catalog.h"
#include "common/schema/column_types.h"

namespace binlogsync::schema {
namespace {

bool FitsLogged(const Column& column, const LoggedColumn& logged) {
  using enum ColumnType;
  switch (column.type) {
    case kInteger:
    case kBit: return logged.type == column.type && logged.length == column.length;
    case kDecimal: return logged == LoggedColumn{kDecimal, column.length, column.scale};
    case kDateTime:
    case kTimestamp:
    case kTime: return logged.type == column.type && logged.scale == column.scale;
    case kChar:
    case kBinary: return logged.type == kBinary && logged.length == MostBytes(column);
    case kVarchar:
    case kVarbinary:
      // A compressed column has one more byte for its header.
      return logged.type == kVarbinary &&
             (logged.length == MostBytes(column) || logged.length == MostBytes(column) + 1);
    case kText:
    case kBlob: return logged.type == kBlob && logged.length == column.length;
    case kUuid:
    case kInet6: return logged.type == kBinary && logged.length == 16;
    case kInet4: return logged.type == kBinary && logged.length == 4;
    case kVector:
      // MariaDB logs a vector as a string.
      return logged.type == kVector || (logged.type == kVarbinary && logged.length == column.length * sizeof(float));
    default: return logged.type == column.type;
  }
}

}  // namespace

std::string ShapeMismatch(const Table& table, const std::vector<LoggedColumn>& logged) {
  const std::size_t least =
      table.row_end ? std::max<std::size_t>(table.columns.size(), *table.row_end + 1) : table.columns.size();
  if (logged.size() < least || logged.size() > table.columns.size() + table.hidden_columns) {
    return fmt::format("the binlog has {} columns where the definition has {}", logged.size(), least);
  }
  for (std::size_t place = 0; place < table.columns.size(); ++place) {
    if (!FitsLogged(table.columns[place], logged[place])) {
      return fmt::format("the binlog has another type or size for column {}", table.columns[place].name);
    }
  }
  return "";
}

}  // namespace binlogsync::schema
