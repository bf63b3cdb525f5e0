// Values by copy and by stream, as the target's own client shows them.

#include "tests/odbc/fixture.h"

namespace binlogsync::test {
namespace {

struct ValueCase {
  std::string type;
  std::string value;
  std::string postgres;  // Empty where it is `value` without its quotes; as are the next two.
  std::string mariadb;
  std::string standard;  // Or, if empty, `postgres`.
  bool is_hex = false;
};

const std::vector<ValueCase> kValueCases{
    {"TINYINT", "-128"},
    {"INT UNSIGNED", "4294967295"},
    {"BIGINT", "-9223372036854775808"},
    {"BIGINT UNSIGNED", "18446744073709551615"},
    {"BIT(64)", "18446744073709551614"},
    {"YEAR", "2155"},
    {"DECIMAL(38,9)", "-12345678901234567890123456789.000000001"},
    {"DECIMAL(65,30)", "99999999999999999999999999999999999.999999999999999999999999999999"},
    {"FLOAT", "16777215", "1.6777215e+07", "16777200"},  // MariaDB's client shows six digits, and verify the rest.
    {"DOUBLE", "0.30000000000000004"},
    {"DOUBLE", "-1.7976931348623157e308", "-1.7976931348623157e+308"},
    {"DOUBLE", "5e-324"},
    {"DATE", "'0999-12-31'"},
    {"DATE", "'0000-00-00'", "0001-01-01"},
    {"DATETIME(6)", "'2017-02-00 01:02:03.000004'", "0001-01-01 00:00:00"},
    {"DATETIME(6)", "'9999-12-31 23:59:59.999999'"},
    {"TIMESTAMP(6) NULL", "'2038-01-19 03:14:07.000001'", "2038-01-19 03:14:07.000001+00", "",
     "2038-01-19 03:14:07.000001"},
    {"TIME(6)", "'-838:59:58.000001'"},
    {"CHAR(5)", "'ab '", "ab", "ab"},
    {"VARCHAR(4)", "'汉😀é '"},
    {"VARCHAR(20)", R"('''?{d\\}"; --')", R"('?{d\}"; --)", R"('?{d\}"; --)"},
    {"VARCHAR(9) CHARSET gbk", "'汉字'"},
    {"VARCHAR(9)", "'a\\0\\r\\nb'", "61efbfbd0d0a62", "61000d0a62", "", true},
    {"ENUM('x', 'ÿ')", "'ÿ'"},
    {"SET('a', 'b')", "'a,b'"},
    {"UUID", "'123e4567-e89b-12d3-a456-426655440000'"},
    {"INET6", "'2001:db8::1'"},
    {"BINARY(4)", "X'00ff'", "00ff0000", "00ff0000", "", true},
    {"BLOB", "X'5c2700fe'", "5c2700fe", "5c2700fe", "", true},
    {"POINT", "POINT(1, 2)", "0101000000000000000000f03f0000000000000040", "0101000000000000000000f03f0000000000000040",
     "", true},
};

std::string Expected(const ValueCase& each, const Link& link) {
  if (!link.dialect.empty() && !each.standard.empty()) return each.standard;
  const std::string& own = link.is_mariadb ? each.mariadb : each.postgres;
  if (!own.empty()) return own;
  return each.value.starts_with('\'') ? each.value.substr(1, each.value.size() - 2) : each.value;
}

using Values = LinkFixture;

TEST_P(Values, EdgesArriveAndAreFoundAgainWithoutAKey) {
  std::string columns;
  std::string values;
  std::string shown;
  std::string expected;
  for (std::size_t place = 0; place < kValueCases.size(); ++place) {
    const ValueCase& each = kValueCases[place];
    columns += fmt::format(", c{} {}", place, each.type);
    values += ", " + each.value;
    const char* hex = GetParam().is_mariadb       ? ", LOWER(HEX(c{}))"
                      : each.type == "VARCHAR(9)" ? ", encode(convert_to(c{}, 'UTF8'), 'hex')"
                                                  : ", encode(c{}, 'hex')";
    shown += fmt::format(fmt::runtime(each.is_hex ? hex : ", c{}"), place);
    expected += "|" + Expected(each, GetParam());
  }
  const auto add = [&](int id) {
    return fmt::format(
        "INSERT INTO t VALUES ({0}{1}), ({0} + 10{1}); INSERT INTO t (id) VALUES ({0} + 20);"
        "INSERT INTO bag SELECT * FROM t;",
        id, values);
  };
  Source(fmt::format("CREATE TABLE t (id INT PRIMARY KEY{0}); CREATE TABLE bag (id INT{0});", columns) + add(1));
  pipeline.CatchUp();
  Source(add(2));
  pipeline.CatchUp();
  ForgetQueries(source());
  Source(
      "UPDATE t SET id = id + 100 WHERE id = 2; DELETE FROM bag WHERE id % 10 = 1 LIMIT 4; REPLACE INTO t VALUES (21" +
      values + ")");
  pipeline.CatchUp();
  EXPECT_EQ(FindTableRead(source(), database), "");
  for (const char* id : {"1", "12", "21", "102"}) {
    EXPECT_EQ(target.Run(fmt::format("SELECT id{} FROM t WHERE id = {}", shown, id)), id + expected);
  }
  EXPECT_EQ(target.Run("SELECT count(*), count(c0) FROM bag"), "5|3");
  ExpectSuccessOf({"verify"});
  target.Run("UPDATE t SET c8 = 16777214 WHERE id = 1");
  EXPECT_EQ(pipeline.Run({"verify"}).status, 1);
}

TEST_P(Values, LargeOnesTravelAmongSmallOnes) {
  const std::string rows =
      "SELECT seq + {}, REPEAT('é😀', IF(seq % 500 = 7, 400000, seq % 90 + 1)), REPEAT(X'00ff5c', IF(seq = 8, 1000000, "
      "1)) FROM seq_1_to_1000";
  Source("CREATE TABLE t (id INT PRIMARY KEY, words LONGTEXT, bytes LONGBLOB); INSERT INTO t " +
         fmt::format(fmt::runtime(rows), 0));
  pipeline.CatchUp();
  Source("INSERT INTO t " + fmt::format(fmt::runtime(rows), 1000) +
         "; SET binlog_row_image = MINIMAL; UPDATE t SET id = -id WHERE id < 9");
  pipeline.CatchUp();
  const std::string digests = "SELECT concat_ws(' ', id, md5(words), md5(bytes)) FROM t ORDER BY id";
  EXPECT_TRUE(target.Run(digests) == source().Run(digests, database));
  ExpectSuccessOf({"verify"});
}

TEST_P(Values, NothingIsCutInSilenceOrShownInAnError) {
  AddSetting("existing: adopt");
  Source("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(20), n INT); INSERT INTO t VALUES (1, '汉字汉字', 1)");
  target.Run("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(4), n SMALLINT)");
  pipeline.CatchUp();
  // Both servers drop spaces that do not fit, and say nothing.
  Source("UPDATE t SET name = 'hush  '");
  std::string said = Stop();
  EXPECT_HOLDS(said, "too long for column name");
  target.Run(GetParam().is_mariadb ? "ALTER TABLE t MODIFY name VARCHAR(9)"
                                   : "ALTER TABLE t ALTER name TYPE VARCHAR(9)");
  Source("INSERT INTO t SELECT seq, 'hush', IF(seq = 150, 77777, seq) FROM seq_2_to_300");
  said += Stop();
  EXPECT_HOLDS(said, "SQLSTATE 22003");
  EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "hush", said);
  EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "77777", said);
  EXPECT_EQ(target.Run("SELECT count(*) FROM t"), "1");

  AddSetting("reject_limit: 1");
  pipeline.CatchUp();
  EXPECT_EQ(target.Run("SELECT count(*), sum(n) FROM t"), "299|45000");
  EXPECT_EQ(target.Run("SELECT count(*) FROM " + target.Bookkeeping("rejected_rows")), "1");
}

INSTANTIATE_FOR_LINKS(Values, kPostgresLink, kStandardLink, kMariaDbLink);

using WithEmptyAsNull = LinkFixture;

TEST_P(WithEmptyAsNull, EmptyStringsAreRecordedAndNoKeysMerge) {
  AddSetting("existing: adopt");
  Source(
      "CREATE TABLE t (code VARCHAR(5) COLLATE utf8mb4_nopad_bin PRIMARY KEY, a VARCHAR(5) NOT NULL, b BLOB, day DATE);"
      "INSERT INTO t VALUES ('', '', '', '2020-01-02'), ('x', 'x', NULL, NULL); CREATE TABLE bag (a VARCHAR(5));"
      "INSERT INTO bag VALUES (''), (''), (NULL); CREATE TABLE own (id INT PRIMARY KEY, a VARCHAR(5) NOT NULL);"
      "INSERT INTO own VALUES (1, '')");
  target.Run("CREATE TABLE own (id INT PRIMARY KEY, a VARCHAR(5) NOT NULL)");
  EXPECT_HOLDS(pipeline.Run({"check"}).output, "empty string for NULL");
  pipeline.CatchUp();
  EXPECT_EQ(target.Run("SELECT HEX(code), a, b, day FROM t ORDER BY 1"), "20|NULL|NULL|2020-01-02\n78|x|NULL|NULL");
  EXPECT_EQ(target.Run("SELECT HEX(a) FROM own"), "20");
  EXPECT_EQ(target.Run("SELECT count(*) FROM binlogsync_altered_values"), "6");

  Source("UPDATE t SET a = IF(code = '', 'y', ''); DELETE FROM bag WHERE a = '' LIMIT 1");
  pipeline.CatchUp();
  EXPECT_EQ(target.Run("SELECT a FROM t ORDER BY code"), "y\nNULL");
  EXPECT_EQ(target.Run("SELECT count(*) FROM bag"), "2");
  ExpectSuccessOf({"verify"});

  Source("INSERT INTO t (code, a) VALUES (' ', 'z')");
  EXPECT_HOLDS(Stop(), "key_collision");
  EXPECT_EQ(target.Run("SELECT a FROM t ORDER BY code"), "y\nNULL");
}

TEST_P(WithEmptyAsNull, AnEmptyForeignKeyStopsThePipeline) {
  Source(
      "CREATE TABLE parent (id INT PRIMARY KEY, code VARCHAR(5) UNIQUE); INSERT INTO parent VALUES (1, '');"
      "CREATE TABLE child (code VARCHAR(5), FOREIGN KEY (code) REFERENCES parent (code) ON DELETE CASCADE);"
      "INSERT INTO child VALUES ('')");
  EXPECT_HOLDS(Stop(), "cut the row off from its foreign key's cascades");
}

INSTANTIATE_FOR_LINKS(WithEmptyAsNull, kOracleModeLink);

using WithLooseComparison = LinkFixture;

TEST_P(WithLooseComparison, KeysThatWouldMergeStopThePipeline) {
  AddSetting("existing: adopt");
  Source(
      "CREATE TABLE t (code VARCHAR(5) COLLATE utf8mb4_nopad_bin PRIMARY KEY); INSERT INTO t VALUES ('a'), ('A');"
      "CREATE TABLE bag (code VARCHAR(5) COLLATE utf8mb4_nopad_bin); INSERT INTO bag VALUES ('a'), ('A'), ('a ')");
  target.Run(
      "CREATE TABLE t (code VARCHAR(5) COLLATE utf8mb4_general_ci PRIMARY KEY); CREATE TABLE bag (code VARCHAR(5))");
  EXPECT_HOLDS(Stop(), "minds letter case in the key column code");
  target.Run("ALTER TABLE t MODIFY code VARCHAR(5) COLLATE utf8mb4_bin");
  EXPECT_EQ(Differs(), "");
  EXPECT_EQ(DiffersAfter("DELETE FROM bag WHERE code = 'A'"), "");
  Source("INSERT INTO t VALUES ('a ')");
  EXPECT_HOLDS(Stop(), "the key ends with a space");
  target.Run("ALTER TABLE t MODIFY code VARBINARY(5)");
  EXPECT_EQ(Differs(), "");
  EXPECT_EQ(target.Run("SELECT count(*) FROM " + target.Bookkeeping("target_records") + " WHERE kind LIKE 'error%'"),
            "0");
}

// The driver reports the server's error 1265 as a success.
TEST_P(WithLooseComparison, AValueThatIsRefusedTakesNoOtherRowWithIt) {
  Source(
      "CREATE TABLE t (id INT PRIMARY KEY, e ENUM('a','b')); INSERT INTO t VALUES (1, 'a'), (2, 'invalid'), (3, 'b');"
      "CREATE TABLE u (id INT PRIMARY KEY, e VARCHAR(5), KEY (e))");
  target.Run(
      "CREATE TABLE t (id INT PRIMARY KEY, e ENUM('a','b')); CREATE TABLE u LIKE t;"
      "CREATE TRIGGER twice BEFORE DELETE ON u FOR EACH ROW SET @n = 1");
  EXPECT_HOLDS(pipeline.Run({"check"}).output, "`twice`;");
  EXPECT_HOLDS(Stop(), "error 1265");
  AddSetting("reject_limit: 9");
  AddSetting("indexes: true");
  pipeline.CatchUp();
  Source(
      "INSERT INTO t VALUES (4, 'a'), (5, 'invalid'), (6, 'b'); UPDATE t SET e = 'invalid' WHERE id = 1;"
      "UPDATE t SET e = 'a' WHERE id = 3; INSERT INTO u VALUES (1, 'a'), (2, 'zzz'), (3, '2'), (4, 'A')");
  pipeline.CatchUp();
  EXPECT_EQ(target.Run("SELECT * FROM t WHERE id > 1 ORDER BY id"), "3|a\n4|a\n6|b");
  EXPECT_EQ(target.Run("SELECT * FROM u"), "1|a");
  EXPECT_EQ(target.Run("SELECT count(*) FROM " + target.Bookkeeping("rejected_rows")), "6");
}

INSTANTIATE_FOR_LINKS(WithLooseComparison, kMariaDbLink);

using WithCapitals = LinkFixture;

TEST_P(WithCapitals, NamesAreFoldedAndNoTablesMerge) {
  std::erase(settings.target, "lowercase: true");
  pipeline.Configure(settings);
  Source(
      "CREATE TABLE orders (id INT PRIMARY KEY, `it's \"x\"?` INT, day DATE NOT NULL); INSERT INTO orders VALUES (1, "
      "2, 0)");
  pipeline.CatchUp();
  Source("ALTER TABLE orders CHANGE id Nr BIGINT; INSERT INTO orders VALUES (2, 3, '2020-01-01')");
  pipeline.CatchUp();
  EXPECT_EQ(target.Run(R"(SELECT "NR", "IT'S ""X""?", "DAY" FROM "DW"."ORDERS" ORDER BY 1)"),
            "1|2|0001-01-01\n2|3|2020-01-01");
  EXPECT_EQ(target.Run(R"(SELECT convert_from("BYTES", 'UTF8') FROM "BINLOGSYNC_ODBC"."ALTERED_VALUES")"),
            "0000-00-00");
  Source("CREATE TABLE Orders LIKE orders; INSERT INTO Orders VALUES (3, 4, '2020-01-01')");
  EXPECT_HOLDS(Stop(), "target_name");
  EXPECT_EQ(target.Run(R"(SELECT count(*) FROM "DW"."ORDERS")"), "2");
}

INSTANTIATE_FOR_LINKS(WithCapitals, kStandardLink);

}  // namespace
}  // namespace binlogsync::test
