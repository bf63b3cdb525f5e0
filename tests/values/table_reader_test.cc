#include "snapshot/table_reader.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/values/copying.h"

namespace binlogsync::snapshot {
namespace {

using test::Flavour;

class TableReader : public testing::TestWithParam<Flavour> {
 protected:
  void SetUp() override {
    SKIP_UNLESS_INSTALLED(GetParam());
    test::MySqlServer& server = test::SharedMySql(GetParam());
    database_ = server.CreateDatabase();
    source_.emplace(server.cdc());
    root_.emplace(server.root());
    Run({"USE " + database_, "SET sql_mode = 'ALLOW_INVALID_DATES', sql_log_bin = 0"});
  }

  void Run(const std::vector<std::string>& statements) {
    for (const std::string& statement : statements) root_->Query(statement);
  }

  // Makes the table `numbers`, with `i` from 0 to below `count`.
  void CreateNumbers(int count) {
    std::string rows = "(0)";
    for (int number = 1; number < count; ++number) rows += fmt::format(",({})", number);
    Run({"CREATE TABLE numbers (i INT PRIMARY KEY)", "INSERT INTO numbers VALUES " + rows});
  }

  Table Definition(const std::string& name) { return ReadDefinition(*source_, {database_, name}).value(); }

  // Expects the ranges to give each value of the first column, which numbers the rows, once.
  void ExpectEachRowOnce(const Table& table, const std::vector<std::string>& ranges) {
    Layout layout = test::PlainLayout(table);
    layout.columns.resize(1);
    std::vector<std::int64_t> found;
    for (const std::string& range : ranges) {
      ReadRows(*source_, table, layout, range, [&found](std::span<const Value> row) {
        found.push_back(row[0].number);
        ASSERT_EQ(row[1].kind, ValueKind::kNotLogged);
      });
    }
    std::ranges::sort(found);
    EXPECT_EQ(std::ranges::adjacent_find(found), found.end());
    EXPECT_EQ(std::to_string(found.size()), root_->QueryValue("SELECT COUNT(*) FROM t"));
  }

  std::string database_;
  std::optional<mysql::Connection> source_;
  std::optional<mysql::Connection> root_;
};

INSTANTIATE_FOR_EACH_FLAVOUR(TableReader);

TEST_P(TableReader, SeesOnlySelectedBaseTables) {
  Run({"CREATE TABLE Kept (a INT)", "CREATE TABLE dropped (a INT)", "CREATE VIEW seen AS SELECT 1"});
  if (source_->is_mariadb()) Run({"ALTER TABLE Kept ADD SYSTEM VERSIONING", "CREATE SEQUENCE counter"});
  for (const bool ignore_case : {false, true}) {
    const auto tables = ListTables(*source_, {{database_}, {}, {"drop*"}, ignore_case});
    ASSERT_EQ(tables.size(), 1U);
    EXPECT_EQ(tables[0].name, (TableName{database_, ignore_case ? "kept" : "Kept"}));
  }
  EXPECT_EQ(Definition("Kept").columns.size(), 1U);
  for (const char* name : {"seen", "counter", "absent"}) EXPECT_FALSE(ReadDefinition(*source_, {database_, name}));
  EXPECT_FALSE(ReadDefinition(*source_, {"absent", "absent"}));
}

TEST_P(TableReader, SettlesLabelsThatTheCatalogueCannotShow) {
  Run({"CREATE TABLE t (e ENUM('up🙂', 'why?', 'unused🙁'), s SET('sun🌞', 'rain', 'moon🌙') CHARSET utf16)",
       "INSERT INTO t VALUES (1, 7), (2, 0)"});
  const Table table = Definition("t");
  const bool all = source_->is_mariadb();
  EXPECT_EQ(table.columns[0].labels, (std::vector<std::string>{"up🙂", "why?", all ? "unused🙁" : "unused?"}));
  EXPECT_EQ(table.columns[0].unsure_labels, std::vector<std::uint32_t>(all ? 0 : 1, 2));
  EXPECT_EQ(table.columns[1].labels, (std::vector<std::string>{"sun🌞", "rain", "moon🌙"}));
  EXPECT_TRUE(table.columns[1].unsure_labels.empty());
}

TEST_P(TableReader, RefusesOldFractionalTimesWithTheirCure) {
  if (!source_->is_mariadb()) GTEST_SKIP() << "only MariaDB has them";
  Run({"SET GLOBAL mysql56_temporal_format = OFF", "CREATE TABLE whole (a TIME)", "CREATE TABLE t (a TIME(2))",
       "SET GLOBAL mysql56_temporal_format = ON"});
  EXPECT_EQ(Definition("whole").columns.size(), 1U);
  try {
    Definition("t");
    FAIL() << "the table was accepted";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kSourceUnsuitable);
    Run({error.remedy().substr(error.remedy().find("ALTER"))});
  }
  EXPECT_EQ(Definition("t").columns[0].scale, 2U);
}

TEST_P(TableReader, SharesOutAFreshlyLoadedTableWithoutScanningIt) {
  CreateNumbers(1000);
  Run({"CREATE TABLE t (n INT, id INT PRIMARY KEY) STATS_PERSISTENT = 1 STATS_AUTO_RECALC = 0",
       "INSERT INTO t SELECT a.i * 1000 + b.i, a.i * 1000 + b.i FROM numbers a STRAIGHT_JOIN numbers b WHERE a.i < "
       "100"});
  const Table table = Definition("t");
  const auto rows_read = [this] { return std::stoi(*source_->Query("SHOW STATUS LIKE 'Handler_read_next'")[0][1]); };
  const int before = rows_read();
  const std::vector<std::string> ranges = SplitIntoRanges(*source_, table);
  EXPECT_LT(rows_read() - before, 2000);
  EXPECT_EQ(ranges.size(), 4U);
  Run({"INSERT INTO t VALUES (-1, -2147483648), (-2, 2147483647)"});
  ExpectEachRowOnce(table, ranges);
  EXPECT_EQ(SplitIntoRanges(*source_, Definition("numbers")), std::vector<std::string>{""});
}

TEST_P(TableReader, ReportsTheFirstFailure) {
  CreateNumbers(10);
  const Table table = Definition("numbers");
  const auto refuse = [](std::span<const Value>) { throw std::length_error("the visitor's own"); };
  EXPECT_THROW(ReadRows(*source_, table, test::PlainLayout(table), "absent = 1", refuse), mysql::ServerError);
  EXPECT_EQ(source_->QueryValue("SELECT @@character_set_results"), "utf8mb4");
  EXPECT_THROW(ReadRows(*source_, table, test::PlainLayout(table), "", refuse), std::length_error);
}

struct KeyCase {
  std::string columns;
  std::string values;  // From `i`, and from `h`, which is scattered.
  bool splits = true;
  bool mariadb_only = false;
};

std::vector<KeyCase> KeyCases() {
  // Letters that collations fold, expand, join or ignore, and characters that sort below the padding.
  const auto letter = [](int divisor) {
    return fmt::format("ELT(1 + h DIV {} % 13, 'a', 'B', 'ß', 'ss', 'c', 'h', 'é', '\\t', ' ', '', '\\0', '''', 'z')",
                       divisor);
  };
  const std::string word = fmt::format("CONCAT({}, {}, {})", letter(1), letter(13), letter(169));
  return {
      {"k BIGINT UNSIGNED PRIMARY KEY", "18446744073709551615 - i * 3"},
      {"k BIGINT PRIMARY KEY", "(i - 1000) * 9000000000000000"},
      {"k INT PRIMARY KEY", "IF(i = 0, -2000000000, i)"},
      {"k DECIMAL(30,25) NOT NULL UNIQUE", "1 + i * 0.0000000000000000000000001"},
      {"k VARCHAR(9) PRIMARY KEY", word},
      {"k CHAR(9) PRIMARY KEY", word},
      {"k CHAR(9) COLLATE utf8mb4_general_nopad_ci PRIMARY KEY", word, false, true},
      {"k VARCHAR(9) COLLATE utf8mb4_general_nopad_ci PRIMARY KEY", word, true, true},
      {"k CHAR(9) CHARSET tis620 PRIMARY KEY", word, false},
      {"k VARCHAR(9) COLLATE utf8mb4_czech_ci PRIMARY KEY", word},
      {"k CHAR(9) CHARSET latin1 COLLATE latin1_german2_ci PRIMARY KEY", word},
      {"k VARCHAR(9) CHARSET utf16 PRIMARY KEY", word},
      {"k BINARY(3) PRIMARY KEY", "CHAR(h % 256, h % 3, h % 7)"},
      {"k TEXT COLLATE utf8mb4_general_ci, j INT, PRIMARY KEY (k(2), j)", word + ", i"},
      {"k TEXT COLLATE utf8mb4_czech_ci, j INT, PRIMARY KEY (k(2), j)", word + ", i", false},
      {"k BLOB, PRIMARY KEY (k(3))", "CHAR(h % 256, h % 3, h % 7, 0, i)"},
      {"a INT, b VARCHAR(9), c INT, PRIMARY KEY (a, b, c)", "i % 2, ELT(1 + i % 3, 'a', 'A ', 'b'), i"},
      {"a YEAR, b ENUM('z', 'a'), c INT, PRIMARY KEY (a, b, c)", "IF(i % 9 = 0, 0, 1901 + i % 255), 1 + i % 2, i"},
      {"k DATE PRIMARY KEY", "CONCAT(2000 + i DIV 416, '-', i DIV 32 % 13, '-', i % 32)"},
      {"k TIMESTAMP(6) PRIMARY KEY", "IF(i = 0, 0, FROM_UNIXTIME(1000000000 + i * 0.000001))"},
      {"k TIME(3) PRIMARY KEY", "SEC_TO_TIME((i - 1000) * 1000.001)"},
      {"k UUID PRIMARY KEY", "INSERT(INSERT(MD5(i), 13, 1, 1 + i % 7), 17, 1, '9')", true, true},
      {"k FLOAT PRIMARY KEY", "i / 7", false},
      {"k INT", "i % 5", false},
  };
}

TEST_P(TableReader, RangesHoldEachRowOnce) {
  CreateNumbers(2000);
  for (const KeyCase& each : KeyCases()) {
    if (each.mariadb_only && !source_->is_mariadb()) continue;
    SCOPED_TRACE(each.columns);
    Run({"DROP TABLE IF EXISTS t", fmt::format("CREATE TABLE t (n INT, {})", each.columns),
         fmt::format("INSERT IGNORE INTO t SELECT i, {} FROM (SELECT i, i * 7919 h FROM numbers) n", each.values)});
    const Table table = Definition("t");
    const std::vector<std::string> ranges = SplitIntoRanges(*source_, table, {.worthwhile_rows = 10});
    if (each.splits) {
      EXPECT_GE(ranges.size(), 10U);
    } else {
      EXPECT_EQ(ranges, std::vector<std::string>{""});
    }
    ExpectEachRowOnce(table, ranges);
  }
}

TEST_P(TableReader, WideRowsMakeShortRanges) {
  CreateNumbers(100);
  Run({"CREATE TABLE t (id INT PRIMARY KEY, b BLOB)", "INSERT INTO t SELECT i, REPEAT('x', 10000) FROM numbers"});
  const std::vector<std::string> ranges = SplitIntoRanges(*source_, Definition("t"), {.most_bytes = 100'000});
  EXPECT_GE(ranges.size(), 10U);
  EXPECT_LE(ranges.size(), 12U);
  ExpectEachRowOnce(Definition("t"), ranges);
}

}  // namespace
}  // namespace binlogsync::snapshot
