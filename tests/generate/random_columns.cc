#include "tests/generate/random_columns.h"

#include <algorithm>

namespace binlogsync::test {
namespace {

using enum ColumnType;

std::string RandomLabels(Dice& dice) {
  return dice.Pick({"('a','b')", "('a','b','c')", "('c','b','a')", "('x','a','y ','b','c')", "('a','b','é','it''s')",
                    "('a','b','c','🙂')", "('A','b')", "('a', 0x62, '')"});
}

std::string RandomNumberType(Dice& dice, ColumnType type) {
  std::string name;
  if (type == kInteger) {
    name = dice.Pick({"TINYINT", "TINYINT(1)", "SMALLINT", "INT2", "MEDIUMINT", "MIDDLEINT", "INT", "int", "INTEGER(7)",
                      "BIGINT", "INT8"});
  } else if (type == kDecimal) {
    name = dice.Pick({"DECIMAL", "DEC(5)", "NUMERIC(6,2)", "FIXED(12,4)", "DECIMAL(20,0)", "DECIMAL(65,30)"});
  } else if (type == kFloat) {
    name = dice.Pick({"FLOAT", "FLOAT4", "FLOAT(20)", "FLOAT(7,2)", "FLOAT(9,2)"});
  } else {
    name = dice.Pick({"DOUBLE", "DOUBLE PRECISION", "REAL", "FLOAT8", "FLOAT(30)", "DOUBLE(12,3)", "DOUBLE(15,3)"});
  }
  return Join({name, dice.Maybe(4, dice.Pick({"UNSIGNED", "SIGNED", "ZEROFILL"}))});
}

std::string RandomTextType(Dice& dice, ColumnType type) {
  if (dice.OneIn(12) && (type == kChar || type == kVarchar)) {
    return dice.Pick({"NCHAR(6)", "NATIONAL CHARACTER(9)", "NVARCHAR(12)", "NATIONAL CHAR VARYING(20)",
                      "NCHAR VARCHAR(8)", "CHAR(8) BYTE", "VARCHAR(9) ASCII", "CHAR(7) UNICODE"});
  }
  std::string name;
  if (type == kChar) {
    name = dice.Pick({"CHAR", "CHAR(6)", "CHARACTER(10)", "CHAR(100)"});
  } else if (type == kVarchar) {
    name = dice.Pick({"VARCHAR(6)", "VARCHAR(10)", "CHAR VARYING(40)", "VARCHAR(300)", "VARCHAR(1500)"});
  } else if (type == kText) {
    name = dice.Pick({"TINYTEXT", "TEXT", "TEXT(70)", "TEXT(20000)", "MEDIUMTEXT", "LONG", "LONG VARCHAR", "LONGTEXT"});
  } else {
    name = (type == kEnum ? "ENUM" : "SET") + RandomLabels(dice);
  }
  return Join({name, dice.Maybe(3, dice.OneIn(6) ? dice.Pick({"BINARY", "CHARSET binary"}) : RandomCharset(dice))});
}

std::string RandomTypeName(Dice& dice, ColumnType type) {
  const std::string precision = dice.Pick({"", "", "(0)", "(2)", "(3)", "(6)"});
  switch (type) {
    case kInteger:
    case kDecimal:
    case kFloat:
    case kDouble: return RandomNumberType(dice, type);
    case kBit: return dice.Pick({"BIT", "BIT(7)", "BIT(12)", "BIT(64)"});
    case kYear: return dice.Pick({"YEAR", "YEAR(4)"});
    case kDate: return "DATE";
    case kDateTime: return "DATETIME" + precision;
    case kTimestamp: return "TIMESTAMP" + precision;
    case kTime: return "TIME" + precision;
    case kBinary: return dice.Pick({"BINARY", "BINARY(4)", "BINARY(9)"});
    case kVarbinary: return dice.Pick({"VARBINARY(4)", "VARBINARY(20)", "VARBINARY(300)"});
    case kBlob: return dice.Pick({"TINYBLOB", "BLOB", "BLOB(300)", "LONG VARBINARY", "LONGBLOB"});
    case kJson: return "JSON";
    case kGeometry: return dice.Pick({"GEOMETRY", "POINT"});
    case kUuid: return "UUID";
    case kInet4: return "INET4";
    case kInet6: return "INET6";
    case kVector: return dice.Pick({"VECTOR(2)", "VECTOR(5)"});
    default: return RandomTextType(dice, type);
  }
}

std::string RandomDefault(Dice& dice, ColumnType type, const std::string& type_name, ServerKind server) {
  if ((type == kDateTime || type == kTimestamp) && dice.OneIn(2)) {
    const std::string precision = type_name.ends_with(')') ? type_name.substr(type_name.find('(')) : "()";
    return dice.Pick({"CURRENT_TIMESTAMP", "NOW", "LOCALTIME"}) + precision;
  }
  const bool has_expressions = server.is_mariadb || server.IsMySql8();
  if (has_expressions && type == kInteger && dice.OneIn(15)) return "(1 + 2)";
  if (has_expressions && type == kDate && dice.OneIn(5)) return "(CURRENT_DATE)";
  const std::string literal = RandomLiteral(dice, type);
  const bool needs_brackets = type == kText || type == kBlob || type == kJson || type == kGeometry || type == kVector;
  if (needs_brackets && !has_expressions) return "NULL";
  return needs_brackets || (has_expressions && dice.OneIn(10)) ? "(" + literal + ")" : literal;
}

}  // namespace

ColumnType RandomType(Dice& dice, ServerKind server) {
  std::vector<ColumnType> types{kInteger, kInteger, kInteger, kInteger,  kInteger,   kDecimal, kDecimal, kFloat,
                                kDouble,  kBit,     kYear,    kDate,     kDateTime,  kTime,    kChar,    kTimestamp,
                                kVarchar, kVarchar, kVarchar, kText,     kVarbinary, kBinary,  kBlob,    kEnum,
                                kSet,     kEnum,    kJson,    kGeometry, kDateTime};
  if (server.is_mariadb) types.insert(types.end(), {kUuid, kInet4, kInet6});
  if (!server.is_mariadb && server.version >= 90000) types.push_back(kVector);
  return dice.Among(types);
}

ColumnType RelatedType(Dice& dice, ColumnType type) {
  const std::vector<std::vector<ColumnType>> families{{kInteger, kDecimal, kFloat, kDouble, kYear},
                                                      {kDate, kDateTime, kTimestamp},
                                                      {kChar, kVarchar, kText, kEnum, kSet},
                                                      {kBinary, kVarbinary, kBlob}};
  for (const auto& family : families) {
    if (std::ranges::count(family, type) > 0 && dice.OneIn(2)) return dice.Among(family);
  }
  return type;
}

std::string RandomDefinition(Dice& dice, ColumnType type, ServerKind server) {
  const std::string name = RandomTypeName(dice, type);
  return Join({name, dice.Pick({"", "", "NULL", "NOT NULL", "NOT NULL"}),
               dice.Maybe(2, "DEFAULT " + RandomDefault(dice, type, name, server)),
               dice.Maybe(10, "COMMENT 'a, b) /* c'")});
}

std::string RandomLiteral(Dice& dice, ColumnType type) {
  switch (type) {
    case kInteger:
      return dice.Pick({"0", "1", "7", "-5", "+3", "'12'", "200", "2.5", "'3.5'", "2.5e0", "TRUE", "0x41", "b'101'",
                        "-128", "40000", "18446744073709551615"});
    case kDecimal: return dice.Pick({"0", "1.005", "-2.449", "'99.995'", "-0.001", "1e2", "12", ".5", "'1.5e1'"});
    case kFloat:
    case kDouble: return dice.Pick({"0", "1.5", "0.1", "-2.675", "1.2345678", "'3.25'", "1e3", "12345.678901234"});
    case kBit: return dice.Pick({"0", "1", "b'1'", "b'0101'", "0x41", "'A'", "b''", "18446744073709551615"});
    case kYear: return dice.Pick({"0", "'0'", "'0000'", "5", "'70'", "1999", "'2155'"});
    case kDate: return dice.Pick({"'2020-02-29'", "'99-1-2'", "20210304", "'0000-00-00'", "DATE '2001-02-03'"});
    case kDateTime:
    case kTimestamp:
      return dice.Pick({"'2020-02-29 01:02:03'", "'2021-12-31 23:59:59.9996'", "'2001-02-03'", "20210304050607", "0",
                        "'2010-07-08T09:10:11.125'", "TIMESTAMP '2001-02-03 04:05:06'"});
    case kTime: return dice.Pick({"'01:02:03'", "'-100:00:59.995'", "'12:30'", "1234", "'2 03:04:05.5'", "0"});
    case kBinary:
    case kVarbinary:
    case kBlob: return dice.Pick({"''", "'a'", "'é '", "0xFF00", "x'41'", "12", "'?'", "_binary'\\0'"});
    case kEnum: return dice.Pick({"'a'", "'b'", "'b '", "'B'", "'c'"});
    case kSet: return dice.Pick({"''", "'a'", "'b,a'", "'a,c'"});
    case kJson: return dice.Pick({"'[]'", "'{}'", "'{\"a\": 1}'", "JSON_ARRAY()"});
    case kGeometry: return "POINT(1, 2)";
    case kUuid: return dice.Pick({"'6ccd780c-baba-1026-9564-5b8c656024db'", "'0189F7A21C007ABC8DEF000000000000'"});
    case kInet4: return "'192.0.2.0'";
    case kInet6: return dice.Pick({"'2001:db8::'", "'::ffff:192.0.2.9'"});
    case kVector: return "STRING_TO_VECTOR('[1, 2.5]')";
    default:
      return dice.Pick({"''", "'a'", "'b  '", "'it''s'", "'é'", "'绿'", "'🙂'", "'?'", "'a\\\\n'", "'a' 'b'", "N'ñ'",
                        "_latin1 0xE9", "0x4142", "12", "-1.50"});
  }
}

std::string RandomCharset(Dice& dice) {
  return dice.Pick({"CHARSET latin1", "CHARACTER SET latin1 COLLATE latin1_bin", "CHARSET utf8", "CHARSET 'utf8mb4'",
                    "CHARSET utf8mb4 COLLATE utf8mb4_bin", "COLLATE utf8mb4_unicode_ci", "COLLATE utf8_unicode_ci",
                    "CHARSET gbk", "CHARSET ascii", "CHARSET utf16", "CHAR SET utf8mb4"});
}

}  // namespace binlogsync::test
