#include <gtest/gtest.h>

#include <random>

#include "snapshot/table_reader.h"
#include "tests/values/copying.h"

// Source table, ReadRows, the encoder and binary COPY, ending in what PostgreSQL prints.
namespace binlogsync::snapshot {
namespace {

using test::Flavour;

enum class Servers { kAll, kMySql, kMySql9, kMariaDb };

struct Edge {
  std::string literal;
  std::string in_target;
  bool altered = false;
};

struct TypeCase {
  std::string source_type;
  std::string target_type;
  std::vector<Edge> edges;
  Servers servers = Servers::kAll;
  bool prints_like_source = true;  // With a text override.
};

Edge Same(const std::string& text) { return {"'" + text + "'", text}; }

std::string ManyLabels(int count) {
  std::string labels = "'l1'";
  for (int number = 2; number <= count; ++number) labels += fmt::format(", 'l{}'", number);
  return labels;
}

std::vector<TypeCase> NumberCases() {
  const std::string nines = std::string(35, '9') + "." + std::string(30, '9');
  return {
      {"TINYINT(1)", "smallint", {Same("-128"), Same("127"), {"NULL", "NULL"}}},
      {"TINYINT UNSIGNED", "smallint", {Same("255")}},
      {"SMALLINT UNSIGNED", "integer", {Same("65535")}},
      {"MEDIUMINT", "integer", {Same("-8388608")}},
      {"MEDIUMINT UNSIGNED", "integer", {Same("16777215")}},
      {"INT ZEROFILL", "bigint", {Same("4294967295"), Same("7")}, Servers::kAll, false},
      {"BIGINT", "bigint", {Same("-9223372036854775808"), Same("9223372036854775807")}},
      {"BIGINT UNSIGNED", "numeric(20,0)", {Same("18446744073709551615"), Same("0"), Same("10000")}},
      {"DECIMAL(65,30)", "numeric(65,30)", {Same(nines), Same("-" + nines), Same("-0." + std::string(29, '0') + "1")}},
      {"DECIMAL(65,0)", "numeric(65,0)", {Same(std::string(65, '9')), Same("0")}},
      {"DECIMAL(6,2) ZEROFILL", "numeric(6,2)", {Same("0.00"), Same("1.50")}, Servers::kAll, false},
      {"FLOAT",
       "real",
       {{"16777215", "1.6777215e+07"}, Same("1.2345678"), Same("1e-45"), Same("3.402823e+38"), {"-1e-60", "-0"}},
       Servers::kAll,
       false},
      {"FLOAT(9,3)", "real", {{"123456.789", "123456.79"}, Same("-0.001")}, Servers::kAll, false},
      {"DOUBLE",
       "double precision",
       {Same("5e-324"), Same("1.7976931348623157e+308"), Same("0.30000000000000004"), Same("1e+15"), Same("1e-05"),
        Same("100000000000000"), Same("1e-15"), Same("-1.5e-16")}},
      {"DOUBLE", "double precision", {{"-0e0", "-0"}}, Servers::kMySql},
      {"BIT(1)", "bit(1)", {{"1", "1"}, {"0", "0"}}, Servers::kAll, false},
      {"BIT(9)", "bit(9)", {{"258", "100000010"}}, Servers::kAll, false},
      {"BIT(64)", "bit(64)", {{"9223372036854775809", "1" + std::string(62, '0') + "1"}}, Servers::kAll, false},
  };
}

std::vector<TypeCase> TimeCases() {
  return {
      {"YEAR", "smallint", {{"0", "0"}, Same("1901"), Same("2155")}},
      {"YEAR(2)", "smallint", {Same("1969"), Same("2069")}, Servers::kMariaDb, false},
      {"DATE",
       "date",
       {Same("0001-01-01"),
        Same("9999-12-31"),
        Same("2020-02-29"),
        Same("1582-10-10"),
        {"'0000-00-00'", "-infinity"},
        {"'2017-00-00'", "-infinity", true},
        {"'2017-02-31'", "-infinity", true},
        {"'0000-01-01'", "-infinity", true}}},
      {"DATETIME(6)",
       "timestamp without time zone",
       {Same("9999-12-31 23:59:59.999999"),
        Same("1000-01-01 00:00:00.000001"),
        {"0", "-infinity"},
        {"'0000-00-00 13:14:15'", "-infinity", true}}},
      {"TIMESTAMP(2) NULL",
       "timestamp with time zone",
       {{"'1970-01-01 08:00:01'", "1970-01-01 00:00:01+00"},
        {"'2038-01-19 11:14:07.99'", "2038-01-19 03:14:07.99+00"},
        {"0", "-infinity"}}},
      {"TIME", "interval", {Same("-838:59:59"), Same("838:59:59"), Same("00:00:00")}},
      {"TIME(6)", "interval", {Same("-00:00:00.000001"), Same("-100:00:01.5"), Same("24:00:00")}},
  };
}

std::vector<TypeCase> StringCases() {
  return {
      {"CHAR(4)", "character varying(4)", {{"' é  '", " é"}, Same("😀😀😀😀"), {"'a\\0'", "a\uFFFD", true}}},
      {"CHAR(0)", "character varying(1)", {Same("")}},
      {"VARCHAR(4) CHARSET latin1", "character varying(4)", {Same("€Ÿ  "), {"x'818D'", "\xC2\x81\xC2\x8D"}}},
      {"VARCHAR(4) CHARSET gbk", "character varying(4)", {Same("数据"), {"x'955C'", "昞"}}},
      {"CHAR(4) CHARSET utf16", "character varying(4)", {Same("𝄞†"), {"'a '", "a"}}},
      {"TEXT CHARSET cp1251 INVISIBLE", "text", {Same("ж"), {"x'98'", "\uFFFD", true}}, Servers::kMariaDb, false},
      {"BINARY(3)", "bytea", {{"x'20'", "\\x200000"}}, Servers::kAll, false},
      {"BLOB", "bytea", {{"x'00FF5C'", "\\x00ff5c"}, {"''", "\\x"}}, Servers::kAll, false},
      {"ENUM('up🙂', 'it''s', '1')", "text", {Same("up🙂"), {"2", "it's"}, {"'none'", ""}}},
      {"ENUM(" + ManyLabels(300) + ")", "text", {Same("l300")}},
      {"SET(" + ManyLabels(64) + ") CHARSET utf32", "text", {Same("l1,l64"), Same("")}},
      {"JSON",
       "jsonb",
       {Same(R"({"a": [1.5, null, "é😀"], "bb": 18446744073709551615})"),
        {"JSON_ARRAY(1.10)", "[1.10]"},
        {"JSON_ARRAY(DATE '2020-01-02', TIME '-01:02:03')", R"(["2020-01-02", "-01:02:03.000000"])"},
        {"JSON_ARRAY('a\\0')", "[\"a\uFFFD\"]", true}},
       Servers::kMySql},
      {"GEOMETRY",
       "bytea",
       {{"POINT(1, 0)", "\\x0101000000000000000000f03f0000000000000000"},
        {"ST_GeomFromText('POINT(1 0)', 3857)", "\\x0101000020110f0000000000000000f03f0000000000000000"}},
       Servers::kAll,
       false},
      {"UUID", "uuid", {Same("6ccd780c-baba-1026-9564-5b8c65602400")}, Servers::kMariaDb},
      {"INET4", "inet", {{"'192.0.2.0'", "192.0.2.0/32"}}, Servers::kMariaDb},
      {"INET6",
       "inet",
       {{"'::ffff:192.0.2.9'", "::ffff:192.0.2.9/128"},
        {"'1:0:3:0:5:6:7:8'", "1:0:3:0:5:6:7:8/128"},
        {"'0:2:3:4:5:6:7:8'", "0:2:3:4:5:6:7:8/128"},
        {"'1:2:3:4:5:6:7:0'", "1:2:3:4:5:6:7:0/128"}},
       Servers::kMariaDb},
      {"VECTOR(3)", "real[]", {{"STRING_TO_VECTOR('[0.1, -2]')", "{0.1,-2}"}}, Servers::kMySql9, false},
  };
}

class RoundTrip : public testing::TestWithParam<Flavour> {
 protected:
  void SetUp() override {
    SKIP_UNLESS_INSTALLED(GetParam());
    test::MySqlServer& server = test::SharedMySql(GetParam());
    name_ = {server.CreateDatabase(), "t"};
    source_.emplace(server.cdc());
    root_.emplace(server.root());
    root_->Query("USE " + name_.database);
    root_->Query("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+08:00'");
  }

  // Makes a table with the column `v`, and a row for each literal.
  Table Create(const std::string& type, const std::vector<std::string>& literals) {
    std::string rows;
    for (const std::string& literal : literals) rows += (rows.empty() ? "(" : ", (") + literal + ")";
    root_->Query("DROP TABLE IF EXISTS t");
    root_->Query(fmt::format("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v {})", type));
    root_->Query("INSERT INTO t (v) VALUES " + rows);
    return ReadDefinition(*source_, name_).value();
  }

  test::TargetCopy Copy(const Table& table, const Layout& layout) {
    test::TargetCopy copy(layout);
    ReadRows(*source_, table, layout, "", [&copy](std::span<const Value> row) { copy.Add(row); });
    return copy;
  }

  std::vector<std::string> InSource(const std::string& expression) {
    std::vector<std::string> texts;
    for (const mysql::Row& row :
         source_->Query(fmt::format("SELECT {} FROM {}", expression, mysql::QuoteName(name_)))) {
      texts.push_back(row[0].value_or("NULL"));
    }
    return texts;
  }

  void Check(const TypeCase& each) {
    SCOPED_TRACE(each.source_type.substr(0, 40));
    std::vector<std::string> literals;
    std::vector<std::string> wanted;
    std::vector<std::string> altered_keys;
    for (const Edge& edge : each.edges) {
      literals.push_back(edge.literal);
      wanted.push_back(edge.in_target);
      if (edge.altered) altered_keys.push_back(fmt::format("({})", literals.size()));
    }
    const Table table = Create(each.source_type, literals);
    Layout layout = test::PlainLayout(table);
    EXPECT_EQ(postgres::DeclaredType(layout.columns[1]), each.target_type);
    test::TargetCopy copy = Copy(table, layout);
    EXPECT_EQ(copy.Read("v"), wanted);
    std::vector<std::string> reported;
    for (const AlteredValue& value : copy.altered()) reported.push_back(value.key);
    EXPECT_EQ(reported, altered_keys);
    if (!each.prints_like_source) return;
    layout.columns[1].type_override = "text";
    EXPECT_EQ(Copy(table, layout).Read("v"), InSource("REPLACE(CONVERT(v USING utf8mb4), '\\0', '\uFFFD')"));
  }

  void CheckAll(const std::vector<TypeCase>& cases) {
    const bool mariadb = GetParam() == Flavour::kMariaDb;
    for (const TypeCase& each : cases) {
      if (each.servers == Servers::kAll || each.servers == (mariadb ? Servers::kMariaDb : Servers::kMySql) ||
          (each.servers == Servers::kMySql9 && GetParam() == Flavour::kMySql9)) {
        Check(each);
      }
    }
  }

  TableName name_;
  std::optional<mysql::Connection> source_;
  std::optional<mysql::Connection> root_;
};

INSTANTIATE_FOR_EACH_FLAVOUR(RoundTrip);

TEST_P(RoundTrip, Numbers) { CheckAll(NumberCases()); }
TEST_P(RoundTrip, Times) { CheckAll(TimeCases()); }
TEST_P(RoundTrip, Strings) { CheckAll(StringCases()); }

TEST_P(RoundTrip, RandomFloatsKeepEveryBit) {
  std::mt19937_64 random(5);
  for (const bool single : {true, false}) {
    std::vector<std::string> literals;
    std::vector<std::string> wanted;
    while (literals.size() < 2000) {
      const std::uint64_t bits = random() >> (single ? 32 : 0);
      const double number =
          single ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
      if (!std::isfinite(number)) continue;
      literals.push_back(fmt::format("{:.17e}", number));
      wanted.push_back(fmt::format("\\x{:0{}x}", bits, single ? 8 : 16));
    }
    const Table table = Create(single ? "FLOAT" : "DOUBLE", literals);
    EXPECT_EQ(Copy(table, test::PlainLayout(table)).Read(single ? "float4send(v)" : "float8send(v)"), wanted);
  }
}

TEST_P(RoundTrip, ValuesPastSixteenMegabytes) {
  const Table table = Create("LONGTEXT CHARSET latin1", {"REPEAT('abcé€fghi', 1900000)"});
  const std::string digest = test::TargetCopy::Target().Run("SELECT md5(repeat('abcé€fghi', 1900000))").Text(0, 0);
  EXPECT_EQ(Copy(table, test::PlainLayout(table)).Read("md5(v)"), std::vector{digest});
}

TEST_P(RoundTrip, TextKeptInTheWrongCharset) {
  const Table table = Create("CHAR(8) CHARSET latin1", {"x'CAFDBEDD8140'"});
  Layout layout = test::PlainLayout(table);
  layout.columns[1].actual_charset = "gbk";
  EXPECT_EQ(Copy(table, layout).Read("v"), std::vector<std::string>{"数据丂"});
  EXPECT_EQ(source_->QueryValue("SELECT @@character_set_results"), "utf8mb4");
}

}  // namespace
}  // namespace binlogsync::snapshot
