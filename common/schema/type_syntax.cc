#include <algorithm>
#include <array>

#include "common/schema/syntax.h"

namespace binlogsync::schema {
namespace {

struct TypeName {
  std::string_view pattern;
  ColumnType type;
  std::uint32_t length = 0;  // Where the statement gives none.
  bool national = false;
};

using enum ColumnType;

// A pattern stands before those that match its start.
constexpr auto kTypeNames = std::to_array<TypeName>({
    {"TINYINT|INT1|BOOL|BOOLEAN", kInteger, 1},
    {"SMALLINT|INT2", kInteger, 2},
    {"MEDIUMINT|INT3|MIDDLEINT", kInteger, 3},
    {"INT|INTEGER|INT4", kInteger, 4},
    {"BIGINT|INT8", kInteger, 8},
    {"DECIMAL|DEC|NUMERIC|FIXED|NUMBER", kDecimal, 10},
    {"FLOAT|FLOAT4", kFloat},
    {"DOUBLE|FLOAT8 PRECISION", kDouble},
    {"DOUBLE|FLOAT8|REAL", kDouble},
    {"BIT", kBit, 1},
    {"YEAR|SQL_TSI_YEAR", kYear},
    {"DATE", kDate},
    {"DATETIME", kDateTime},
    {"TIMESTAMP", kTimestamp},
    {"TIME", kTime},
    {"NATIONAL CHAR|CHARACTER VARYING", kVarchar, 0, true},
    {"NATIONAL|NCHAR VARCHAR|VARCHARACTER|VARYING", kVarchar, 0, true},
    {"NVARCHAR", kVarchar, 0, true},
    {"NATIONAL CHAR|CHARACTER", kChar, 1, true},
    {"NCHAR", kChar, 1, true},
    {"CHAR|CHARACTER VARYING", kVarchar},
    {"VARCHAR|VARCHARACTER|VARCHAR2", kVarchar},
    {"CHAR|CHARACTER", kChar, 1},
    {"BINARY", kBinary, 1},
    {"VARBINARY|RAW", kVarbinary},
    {"TINYBLOB", kBlob, 0xFF},
    {"BLOB", kBlob, 0xFFFF},
    {"MEDIUMBLOB", kBlob, 0xFFFFFF},
    {"LONG VARBINARY", kBlob, 0xFFFFFF},
    {"LONGBLOB", kBlob, 0xFFFFFFFF},
    {"TINYTEXT", kText, 0xFF},
    {"TEXT", kText, 0xFFFF},
    {"LONG CHAR|CHARACTER VARYING", kText, 0xFFFFFF},
    {"LONG VARCHAR|VARCHARACTER", kText, 0xFFFFFF},
    {"MEDIUMTEXT|LONG", kText, 0xFFFFFF},
    {"LONGTEXT|CLOB", kText, 0xFFFFFFFF},
    {"ENUM", kEnum},
    {"SET", kSet},
    {"JSON", kJson},
    {"GEOMETRY|POINT|LINESTRING|POLYGON|MULTIPOINT|MULTILINESTRING|MULTIPOLYGON|GEOMETRYCOLLECTION|GEOMCOLLECTION",
     kGeometry},
    {"UUID", kUuid},
    {"INET4", kInet4},
    {"INET6", kInet6},
    {"VECTOR", kVector, 2048},
});

// No server takes more. Values are shifted or padded to these sizes.
std::uint32_t MostLength(ColumnType type) {
  return type == kBit ? 64 : type == kChar || type == kBinary ? 0xFFFF : UINT32_MAX;
}

void ParseSizes(Tokens& tokens, ColumnSpec& spec) {
  constexpr std::uint32_t kMostFloatBits = 24;
  Column& column = spec.column;
  const std::uint32_t size = tokens.Count();
  const bool has_scale = tokens.Accept(",");
  if (has_scale) column.scale = tokens.Count();
  switch (column.type) {
    case kInteger:
    case kYear:
    case kGeometry: break;
    case kFloat:
    case kDouble:
      if (has_scale) column.length = size;
      if (!has_scale && size > kMostFloatBits) column.type = kDouble;
      break;
    case kDecimal:
    case kBit:
      if (size > 0) column.length = size;
      break;
    case kDateTime:
    case kTimestamp:
    case kTime: column.scale = size; break;
    case kText:
    case kBlob:
      if (size > 0 || tokens.dialect().IsMySqlFrom(80000)) spec.least_length = size;
      break;
    default: column.length = size;
  }
  if (column.length > MostLength(column.type)) Unreadable("column " + column.name + " has an impossible size");
  const bool is_temporal = column.type == kDateTime || column.type == kTimestamp || column.type == kTime;
  if (column.scale > (is_temporal ? 6 : 38) || (column.type == kDecimal && column.scale > column.length)) {
    Unreadable("column " + column.name + " has an impossible scale");
  }
}

// `schema` is MariaDB's qualifier, which overrides the sql_mode.
void ApplyDialect(const Dialect& dialect, std::string_view schema, std::string_view word, bool sized,
                  ColumnSpec& spec) {
  Column& column = spec.column;
  const bool oracle = schema.empty() ? dialect.IsOracle() : schema == "oracle_schema";
  const bool maxdb = schema.empty() ? dialect.Has(SqlMode::kMaxDb) : schema == "maxdb_schema";
  if (word == "REAL" && dialect.Has(SqlMode::kRealAsFloat)) column.type = kFloat;
  if ((column.type == kDate && oracle) || (column.type == kTimestamp && maxdb)) column.type = kDateTime;
  if (word == "BLOB" && !sized && dialect.IsOracle()) column.length = 0xFFFFFFFF;
  if (word == "NUMBER" && !sized) {
    column.type = kDouble;
    column.length = 0;
  }
  if (column.type == kJson && dialect.is_mariadb()) {
    column.type = kText;
    column.length = 0xFFFFFFFF;
    spec.charset = {.charset = "utf8mb4", .binary_collation = true};
  }
}

}  // namespace

void ParseType(Tokens& tokens, ColumnSpec& spec) {
  std::string schema;
  if (tokens.Sees(".", 1)) {
    schema = LowerName(tokens.Name());
    tokens.Take();
  }
  const std::string word = tokens.Peek().keyword;
  const auto* name =
      std::ranges::find_if(kTypeNames, [&](const TypeName& each) { return tokens.Accept(each.pattern); });
  if (name == kTypeNames.end()) Unreadable("column " + spec.column.name + " has an unknown type");
  spec.column.type = name->type;
  spec.column.length = name->length;
  if (name->national) spec.charset.charset = "utf8mb3";
  const bool sized = tokens.Accept("(");
  if (sized && (name->type == kEnum || name->type == kSet)) {
    do {
      spec.labels.push_back(ParseLiteral(tokens));
    } while (tokens.Accept(","));
  } else if (sized) {
    ParseSizes(tokens, spec);
  }
  if (sized) tokens.Expect(")");
  ApplyDialect(tokens.dialect(), schema, word, sized, spec);
}

}  // namespace binlogsync::schema
