#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "common/mysql/connection.h"
#include "tests/miner/mining.h"

namespace binlogsync::test {
namespace {

struct TypeCase {
  std::string type;
  std::string shown;  // SQL that prints `v` as PrintValue should.
  Lines literals;
};

// The server is the oracle: each staged value must be what it prints.
void ExpectAsPrinted(Mining& mining, const mysql::Address& source, const std::vector<TypeCase>& cases) {
  mysql::Connection connection(source);
  connection.Query("USE " + mining.database);
  connection.Query("SET sql_mode = 'ALLOW_INVALID_DATES'");
  static int tables = 0;
  Lines expected;
  for (const auto& [type, shown, literals] : cases) {
    const std::string table = fmt::format("t{}", ++tables);
    connection.Query(fmt::format("CREATE TABLE {} (v {} NULL, id INT PRIMARY KEY AUTO_INCREMENT)", table, type));
    std::string insert = fmt::format("INSERT INTO {} (v) VALUES (NULL)", table);
    for (const std::string& literal : literals) insert += ", (" + literal + ")";
    connection.Query(insert);
    for (const mysql::Row& row : connection.Query(fmt::format("SELECT {}, id FROM {} ORDER BY id", shown, table))) {
      std::string value = row[0].value_or("NULL");
      if (row[0] && (type == "FLOAT" || type == "DOUBLE"))
        value = fmt::format("{}", std::strtod(value.c_str(), nullptr));
      expected.push_back(fmt::format("insert {} {}|{}", table, value, *row[1]));
    }
  }
  const Lines staged = mining.StageRows("");
  ASSERT_EQ(staged.size(), expected.size());
  for (std::size_t line = 0; line < staged.size(); ++line) {
    EXPECT_TRUE(staged[line] == expected[line]) << staged[line].substr(0, 400) << "\n" << expected[line].substr(0, 400);
  }
}

std::vector<TypeCase> TemporalCases(std::initializer_list<int> scales) {
  std::vector<TypeCase> cases;
  for (const int scale : scales) {
    cases.push_back({fmt::format("TIME({})", scale),
                     "v",
                     {"'-838:59:59'", "'838:59:59'", "0", "'-00:00:00.000001'", "'-00:00:00.1'", "'-00:00:01'",
                      "'-12:34:56.789012'"}});
    cases.push_back({fmt::format("DATETIME({})", scale),
                     "v",
                     {"0", "'9999-12-31 23:59:59.4'", "'0001-01-01 00:00:00.000001'", "'2021-02-31 01:02:03.456789'",
                      "'2020-00-00'"}});
    cases.push_back({fmt::format("TIMESTAMP({})", scale),
                     "v",
                     {"0", "'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.499999'", "'2024-02-29 12:00:00.000123'"}});
  }
  return cases;
}

std::string Labels(int count) {
  std::string labels = "'l1'";
  for (int label = 2; label <= count; ++label) labels += fmt::format(",'l{}'", label);
  return labels;
}

class StagedValues : public testing::TestWithParam<Flavour> {
 protected:
  void SetUp() override { SKIP_UNLESS_INSTALLED(GetParam()); }

  static void Check(const std::vector<TypeCase>& cases) {
    Mining mining(UsualSource(GetParam()));
    ExpectAsPrinted(mining, UsualSource(GetParam()).root(), cases);
  }
};
INSTANTIATE_FOR_EACH_FLAVOUR(StagedValues);

TEST_P(StagedValues, NumbersAndStrings) {
  const Lines extremes{"-1e30", "1e30", "0", "-1", "1"};
  const std::string nines = std::string(35, '9') + "." + std::string(30, '9');
  Check({{"TINYINT", "v", extremes},
         {"SMALLINT", "v", extremes},
         {"MEDIUMINT", "v", extremes},
         {"INT", "v", extremes},
         {"BIGINT", "v", extremes},
         {"BIGINT UNSIGNED", "CAST(v AS SIGNED)", extremes},
         {"DECIMAL(65,30)", "v", {nines, "-" + nines, "0", "-0.000000000000000000000000000001", "1000000000.1"}},
         {"DECIMAL(9,9)", "v", {"0", "-0.5", "0.999999999"}},
         {"DECIMAL(10,0)", "v", {"0", "-1000000000", "9999999999"}},
         {"FLOAT", "v + 0e0", {"0.1", "-3.4028234e38", "1e-45", "16777217"}},
         {"DOUBLE", "v", {"0.1", "-1.7976931348623157e308", "5e-324"}},
         {"BIT(1)", "v + 0", {"0", "1"}},
         {"BIT(13)", "v + 0", {"4097"}},
         {"BIT(64)", "CAST(v AS UNSIGNED)", {"18446744073709551614"}},
         {"YEAR", "v + 0", {"0", "1901", "2155"}},
         {"ENUM(" + Labels(300) + ")", "v + 0", {"'l1'", "'l300'", "'none'"}},
         {"SET(" + Labels(20) + ")", "v + 0", {"''", "'l1,l20'"}},
         {"SET(" + Labels(64) + ")", "CAST(v AS UNSIGNED)", {"'l1,l64'"}},
         {"CHAR(255)", "HEX(v)", {"''", "REPEAT('😀', 255)"}},
         {"CHAR(3) CHARSET latin1", "HEX(v)", {"'é '"}},
         {"BINARY(4)", "HEX(TRIM(TRAILING x'00' FROM v))", {"x'0001'", "x'00'"}},
         {"VARBINARY(255)", "HEX(v)", {"REPEAT(x'FF', 255)"}},
         {"VARBINARY(256)", "HEX(v)", {"''", "REPEAT(x'00', 256)"}},
         {"TINYBLOB", "HEX(v)", {"'a'"}},
         {"TEXT", "HEX(v)", {"REPEAT('a', 65535)"}},
         {"MEDIUMBLOB", "HEX(v)", {"REPEAT('a', 70000)"}},
         {"GEOMETRY", "HEX(v)", {"ST_GeomFromText('LINESTRING(1 2, 3 4)', 4326)"}}});
}

TEST_P(StagedValues, DatesAndTimes) {
  std::vector<TypeCase> cases = TemporalCases({0, 1, 2, 3, 4, 5, 6});
  cases.push_back({"DATE", "v", {"0", "'9999-12-31'", "'2021-02-31'", "'0000-01-00'"}});
  Check(cases);
}

TEST_P(StagedValues, Json) {
  if (GetParam() == Flavour::kMariaDb) return Check({{"JSON", "HEX(v)", {"'{\"a\":1}'"}}});
  Lines documents{
      R"('{"": {"": []}, "e": {}, "n": [18446744073709551615, -9223372036854775808, -32768, 65535, -70000, 3000000000]}')",
      R"(JSON_OBJECT('pad', REPEAT('é', 40000), 'i', -70000, 'u', 3000000000, 's', -2, 't', TRUE, 'f', FALSE, 'z', NULL))",
      R"(CONCAT('[', REPEAT('-100000,7,false,', 6000), '{"last": 1.5}]'))",
      R"(JSON_ARRAY(CAST(4.25 AS DECIMAL(3,2)), CAST('-12345678901234567890.05' AS DECIMAL(30,4)), 0.10, 1 / 3))",
      R"(JSON_ARRAY(DATE'2021-07-04', TIME'-830:10:05.25', TIME'00:00:01', TIMESTAMP'2021-07-04 05:06:07.000089'))",
      R"(JSON_ARRAY(x'00FF10', CAST(REPEAT('z', 200) AS BINARY), CAST(REPEAT('z', 57) AS BINARY), x'', b'101'))",
      R"(JSON_OBJECT(CONVERT(x'0001080A0C0D091F225C2F7F' USING utf8mb4), REPEAT(CONVERT(x'01' USING utf8mb4), 999)))",
      "'[0.0, -0.0, 1.0, 100.0, 1e14, 1e15, 1e16, 123456789012345678e0, 1234567890123456.7, 1e-15, 1e-16, 5e-324]'",
      "'null'",
      "'\"text\"'",
      "'7'",
      "CONCAT(REPEAT('[', 99), REPEAT(']', 99))"};
  std::mt19937_64 random(1);
  for (int count = 0; count < 400; ++count) {
    const double digits = static_cast<double>(random() >> random() % 60) * (count % 2 == 0 ? 1 : -1);
    documents.push_back(
        fmt::format("JSON_ARRAY({:.17e})", digits * std::pow(10.0, static_cast<int>(random() % 50) - 40)));
  }
  // 5.7.20 prints these two unescaped.
  Check({{"JSON", R"(REPLACE(REPLACE(v, '\n', '\\n'), _utf8mb4 x'1F', '\\u001f'))", documents}});
}

TEST(StagedValuesOfMySql84, AnEventOverSixteenMegabytes) {
  SKIP_UNLESS_INSTALLED(Flavour::kMySql84);
  Mining mining(UsualSource(Flavour::kMySql84));
  const Lines rows = mining.StageRows("CREATE TABLE t (v LONGTEXT); INSERT INTO t VALUES (REPEAT('w', 17000000))");
  EXPECT_TRUE(rows == Lines{"insert t " + std::string(34'000'000, '7')});  // NOLINT(bugprone-string-constructor)
}

TEST(StagedValuesOfMariadb, CompressedEventsAndColumnsAndOldTemporals) {
  SKIP_UNLESS_INSTALLED(Flavour::kMariaDb);
  MySqlServer source(Flavour::kMariaDb, {"--log-bin-compress", "--log-bin-compress-min-len=10",
                                         "--binlog-checksum=NONE", "--mysql56-temporal-format=OFF"});
  Mining mining(source);
  std::vector<TypeCase> cases = TemporalCases({0});
  const Lines texts{"''", "'short'", "REPEAT('z', 255)"};
  cases.insert(cases.end(), {{"TEXT COMPRESSED", "HEX(v)", texts},
                             {"VARBINARY(255) COMPRESSED", "HEX(v)", texts},
                             {"VARBINARY(254) COMPRESSED", "HEX(v)", texts},
                             {"INET6", "HEX(v)", {"'2001:db8::1'"}},
                             {"UUID", "HEX(v)", {"'6ccd780c-baba-1026-9564-5b8c656024db'"}}});
  ExpectAsPrinted(mining, source.root(), cases);
  source.Run("SET GLOBAL column_compression_zlib_wrap = ON");
  ExpectAsPrinted(mining, source.root(), {{"BLOB COMPRESSED", "HEX(v)", texts}});
  EXPECT_EQ(mining.Stage("CREATE TABLE fine (v TIME(4))"), (Lines{"begin", "statement CREATE TABLE fine (v TIME(4))"}));
  mining.Run("INSERT INTO fine VALUES ('10:00:00.5')");
  EXPECT_NE(mining.AwaitError().find(".fine FORCE"), std::string::npos);
}

TEST(StagedValuesOfMySql9, Vectors) {
  SKIP_UNLESS_INSTALLED(Flavour::kMySql9);
  Mining mining(UsualSource(Flavour::kMySql9));
  ExpectAsPrinted(mining, UsualSource(Flavour::kMySql9).root(),
                  {{"VECTOR(300)", "HEX(v)", {"TO_VECTOR('[1.5, -2]')"}}});
  EXPECT_EQ(mining.transcript.shapes.at(0).columns[0], (LoggedColumn{ColumnType::kVector, 300}));
}

}  // namespace
}  // namespace binlogsync::test
