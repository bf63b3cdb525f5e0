#include "tests/differential/random_rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/mysql/connection.h"

namespace binlogsync::test {
namespace {

using enum ColumnType;

bool IsKeyed(const Table& table, const Column& column) {
  return std::ranges::any_of(table.indexes, [&](const Index& index) {
    return std::ranges::count(index.parts, column.name, &IndexPart::column) > 0;
  });
}

// Empty for a type whose edges are few enough.
std::string CommonValue(Dice& dice, ColumnType type) {
  const std::size_t number = dice.Below(8);
  switch (type) {
    case kInteger:
    case kDecimal:
    case kFloat:
    case kDouble:
    case kBit:
    case kYear:
    case kTime: return std::to_string(number);
    case kDate:
    case kDateTime:
    case kTimestamp: return fmt::format("'2020-01-0{}'", number + 1);
    case kChar:
    case kVarchar:
    case kText:
      return dice.Pick({"'a'", "'A'", "'a '", "'á'", "'b'", "'B'", "'ss'", "'ß'", "'s'", "''", "'🙂'", "'😀'", "'ü'"});
    case kBinary:
    case kVarbinary:
    case kBlob: return dice.Pick({"'a'", "'A'", "'a '", "0x6100", "''", "0xFF"});
    default: return "";
  }
}

std::string EdgeJson(Dice& dice) {
  return dice.Pick({R"('{"a": 1, "b": [1, 2.5, "x"], "c": {"d": "a long enough text"}}')",
                    R"('[1, "two", {"a": null}]')",
                    R"('{"a": "é🙂\\n\\u001f\\"", "bb": 18446744073709551615, "b": -9223372036854775808}')",
                    R"('{"a": 1e300, "b": [1.0, -0.0, 1e-7]}')", "'null'", "'\"\"'", "'{}'",
                    "JSON_OBJECT('a', 1.50, 'b', JSON_ARRAY(DATE '2020-01-02', TIME '-01:02:03.5'))",
                    "JSON_OBJECT('a', REPEAT('x', 70000), 'b', 1)", "JSON_ARRAY(CAST(REPEAT('y', 90) AS BINARY))"});
}

// Dates with a zero part are left out: their substitute would merge keys, which rightly stops a pipeline.
std::string EdgeValue(Dice& dice, const Column& column) {
  switch (column.type) {
    case kInteger: return dice.Pick({"-9223372036854775808", "18446744073709551615", "-1", "128", "8388608"});
    case kDecimal: return dice.Pick({"1e70", "-1e70", "-0.000000000000000000000000000001", "1000000000.000000001"});
    case kFloat:
    case kDouble: return dice.Pick({"3.402823e38", "-1.7976931348623157e308", "1e-45", "5e-324", "16777217"});
    case kDate: return dice.Pick({"'0001-01-01'", "'9999-12-31'", "'1582-10-10'"});
    case kDateTime: return dice.Pick({"'1000-01-01'", "'9999-12-31 23:59:59.4'", "'1969-12-31 23:59:59.000001'"});
    case kTimestamp: return dice.Pick({"FROM_UNIXTIME(1)", "FROM_UNIXTIME(2147483647)", "NOW(6)"});
    case kTime: return dice.Pick({"'838:59:59'", "'-838:59:59'", "'-00:00:00.01'", "'-00:00:01.000001'"});
    case kChar:
    case kVarchar:
    case kText:
      return dice.Pick({R"('\t\n\\N\r')", R"('x\0y')", "REPEAT('é', 300)", "REPEAT('abc ', 3000)", "' '", "'€ÿ'"});
    case kBinary:
    case kVarbinary:
    case kBlob: return dice.Pick({"0x00000000", "0x5C0A00", "0x2020", "REPEAT(0x80FF, 5000)"});
    case kEnum: return std::to_string(dice.Below(column.labels.size() + 1));
    case kSet: return std::to_string(dice.Below(std::size_t{1} << column.labels.size()));
    case kJson: return EdgeJson(dice);
    case kGeometry:
      return dice.Pick({"ST_GeomFromText('POINT(-1.5 1e-9)', 4326)", "ST_GeomFromText('LINESTRING(0 0, 1 1)')"});
    case kUuid: return dice.Pick({"'00000000-0000-0000-0000-000000000000'", "'ffffffff-ffff-1fff-bfff-ffffff000000'"});
    case kInet4: return dice.Pick({"'0.0.0.0'", "'255.255.255.255'"});
    case kInet6: return "'::'";
    default: return RandomLiteral(dice, column.type);
  }
}

std::string JsonEdit(Dice& dice, const std::string& document) {
  const std::string path = dice.Pick({"'$.a'", "'$.b'", "'$.b[1]'", "'$.c.d'", "'$[1]'", "'$[0]'", "'$.z'"});
  if (dice.OneIn(4)) return fmt::format("JSON_REMOVE({}, {})", document, path);
  const std::string value = dice.Pick({"7", "'y'", "NULL", "2.50", "1e2", "TRUE", "JSON_ARRAY()"});
  return fmt::format("{}({}, {}, {})", dice.Pick({"JSON_SET", "JSON_REPLACE"}), document, path, value);
}

}  // namespace

std::string RandomRows::Value(const Table& table, const Column& column) {
  if (column.nullable && dice_.OneIn(8)) return "NULL";
  if (IsKeyed(table, column) && !dice_.OneIn(12)) {
    if (std::string common = CommonValue(dice_, column.type); !common.empty()) return common;
  }
  return column.type != kJson && dice_.OneIn(2) ? RandomLiteral(dice_, column.type) : EdgeValue(dice_, column);
}

std::string RandomRows::Rows(const Table& table, std::size_t count) {
  std::vector<const Column*> named;
  std::vector<std::string> names;
  for (const Column& column : table.columns) {
    const bool may_be_left_out = !always_described_ || column.auto_increment || !column.default_value.empty();
    if (column.generated || (may_be_left_out && dice_.OneIn(8) && (!always_described_ || !named.empty()))) continue;
    named.push_back(&column);
    names.push_back(mysql::QuoteName(column.name));
  }
  std::vector<std::string> rows;
  while (rows.size() < count) {
    std::vector<std::string> values;
    values.reserve(named.size());
    for (const Column* column : named) values.push_back(Value(table, *column));
    rows.push_back("(" + Join(values, ", ") + ")");
    if (table.Key().empty() && dice_.OneIn(3)) rows.push_back(rows.back());
  }
  return fmt::format("INTO {} ({}) VALUES {}", mysql::QuoteName(table.name), Join(names, ", "), Join(rows, ", "));
}

const Column& RandomRows::PreferablyKeyed(const Table& table) {
  const Column* column = &dice_.Among(table.columns);
  for (int tries = 0; tries < 4 && !IsKeyed(table, *column); ++tries) column = &dice_.Among(table.columns);
  return *column;
}

std::string RandomRows::Assignment(const Table& table) {
  const Column& column = dice_.OneIn(2) ? PreferablyKeyed(table) : dice_.Among(table.columns);
  const std::string name = mysql::QuoteName(column.name);
  if (column.generated) return name + " = DEFAULT";
  if (column.type == kJson && !dice_.OneIn(4)) {
    const std::string edited = JsonEdit(dice_, name);
    return name + " = " + (dice_.OneIn(3) ? JsonEdit(dice_, edited) : edited);
  }
  if (column.type == kInteger && dice_.OneIn(2)) return name + " = " + name + dice_.Pick({" + 1", " - 1", " ^ 1"});
  if (column.type == kVarchar && dice_.OneIn(4)) return name + " = " + dice_.Pick({"UPPER(", "LOWER("}) + name + ")";
  return name + " = " + Value(table, column);
}

std::string RandomRows::Condition(const Table& table) {
  const Column& column = PreferablyKeyed(table);
  const std::string name = mysql::QuoteName(column.name);
  std::string limit = dice_.Pick({"LIMIT 1", "LIMIT 2", "LIMIT 3"});
  switch (dice_.Below(4)) {
    case 0: return limit;
    case 1: return Join({"ORDER BY", name, "DESC", limit});
    case 2: return Join({"WHERE", name, ">=", Value(table, column), limit});
    default: return Join({"WHERE", name, "<=>", Value(table, column)});
  }
}

std::string RandomRows::Fill(const Table& table) { return "INSERT IGNORE " + Rows(table, 10); }

std::string RandomRows::Write(const Table& table) {
  const std::string name = mysql::QuoteName(table.name);
  switch (dice_.Below(12)) {
    case 0:
    case 1:
    case 2: return "INSERT IGNORE " + Rows(table, 6);
    case 3: return "REPLACE " + Rows(table, 1);
    case 4: return Join({"INSERT", Rows(table, 2), "ON DUPLICATE KEY UPDATE", Assignment(table)});
    case 5:
    case 6: return Join({"DELETE FROM", name, Condition(table)});
    default:
      return Join({"UPDATE", dice_.Maybe(2, "IGNORE"), name, "SET",
                   Join({Assignment(table), dice_.Maybe(3, Assignment(table))}, ", "),
                   dice_.OneIn(5) ? "" : Condition(table)});
  }
}

}  // namespace binlogsync::test
