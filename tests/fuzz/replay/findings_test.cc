// Each kind of bad input that once got something other than an Error.

#include <gtest/gtest.h>
#include <xxhash.h>

#include <fstream>

#include "cli/import/json_field.h"
#include "common/config/load.h"
#include "common/model/error.h"
#include "common/staging/segment.h"
#include "miner/binlog/binary_json.h"
#include "tests/fuzz/encoding.h"
#include "tests/schema/tracker.h"
#include "tests/support/scratch.h"

namespace binlogsync::fuzz {
namespace {

// The cause of the Error that `action` throws.
std::string Refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::optional<Table> Created(const std::string& columns) {
  test::Tracker tracker{.collations = {{"d", "latin1_bin"}}};
  tracker.Follow(
      {"CREATE TABLE t (" + columns + ")", {.database = "d", .client_collation = 45, .server_version = 80402}});
  return tracker.tables.at({"d", "t"});
}

TEST(Findings, JsonWhosePartsOverlapIsNotExpanded) {
  // Arrays whose two elements are the same bytes: the next array, or a string.
  const auto twice = [](char type, const std::string& inner) {
    return std::string{2, 0, static_cast<char>(10 + inner.size()), 0, type, 10, 0, type, 10, 0} + inner;
  };
  std::string nested{0, 0, 4, 0};
  for (int depth = 0; depth < 20; ++depth) nested = twice(2, nested);
  for (const std::string& array : {nested, twice(12, '\x40' + std::string(64, 's'))}) {
    std::string text;
    EXPECT_EQ(Refusal([&] { binlog::AppendJsonText(text, '\2' + array, 80402); }), "parts of a JSON document overlap");
  }
}

TEST(Findings, SegmentIsNotGivenMoreRoomThanItCanFill) {
  std::string packed;
  staging::PackSegment({1}, std::string(1 << 20, '\0'), packed);
  EXPECT_EQ(staging::UnpackSegment(1, packed).records.size(), 1 << 20);

  packed.assign(2, 1);
  for (int point = 0; point < 2; ++point) AppendSized(packed, "{}");
  AppendVarint(packed, 2'000'000'000);
  AppendBigEndian(packed, XXH3_64bits_withSeed(packed.data(), packed.size(), 1), 8);
  EXPECT_EQ(Refusal([&] { staging::UnpackSegment(1, packed); }), "staged segment 1 claims an impossible size");
}

TEST(Findings, StagedNumbersThatIndexArraysAreInRange) {
  std::array<std::string, 4> records;
  staging::AppendRecord(records[0], TableShape{.slot = UINT32_MAX});
  staging::AppendRecord(records[1], TableShape{.columns = {{static_cast<ColumnType>(200)}}});
  staging::OpenRowChanges(records[2], {.slot = UINT32_MAX});
  staging::OpenRowChanges(records[3], {.operation = static_cast<RowOperation>(3)});
  for (const std::string& record : records) {
    EXPECT_EQ(Refusal([&] { staging::ChangeReader(record).Next(); }), "a staged record holds an impossible number");
  }
}

TEST(Findings, StagedValuesOfAnyKindAndSizeAreDescribed) {
  Layout layout = PlainLayout({.name = {"d", "t"}, .columns = {{"k", ColumnType::kTime}, {"v", ColumnType::kBlob}}});
  layout.key = {0};
  // Its lowest five bits are those of kBytes.
  const std::array values{Value::Time(INT64_MIN), Value{static_cast<ValueKind>(32 + 7)}};
  std::string cells;
  EXPECT_EQ(Refusal([&] { PostgresEncoder(layout)->EncodeRow(values, cells, nullptr); }),
            "d.t, column v, key (-2562047788:00:54): a value is not of the column's type");
}

TEST(Findings, ColumnsOfImpossibleSizesMakeTheTableUnknown) {
  EXPECT_TRUE(Created("a BIT(64) NOT NULL, b BINARY(255) NOT NULL"));
  for (const char* column : {"a BIT(65)", "a BINARY(4000000000)", "a CHAR(4000000000) CHARSET binary"}) {
    EXPECT_FALSE(Created(column + std::string(" NOT NULL"))) << column;
  }
}

TEST(Findings, BracketsAroundAnExpressionAreShedInOnePass) {
  const auto generation = [](std::size_t brackets, const std::string& expression) {
    const std::string written = std::string(brackets, '(') + expression + std::string(brackets, ')');
    return Created("a INT, b INT AS " + written).value().columns.at(1).generation;
  };
  EXPECT_EQ(generation(100'000, "(1) + ((2))"), "( 1 ) + ( ( 2 ) ) ");
  EXPECT_EQ(generation(3, "f(1)"), "f ( 1 ) ");
}

TEST(Findings, ADataxJobThatEndsEarlyIsRefused) {
  const test::ScratchDirectory folder;
  for (const char* text : {"/", "{ /", "{ /*", "{ /* *", "[1,", "{\"a\": tru"}) {
    std::ofstream(folder / "job.json") << text;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "line 1: not JSON",
                        Refusal([&] { datax::Field::ReadFile(folder / "job.json", {}); }))
        << text;
  }
}

TEST(Findings, YamlWithAStrayCommaEnds) {
  for (const char* yaml : {",", "{name: a},", "name: a\n---\n, b"}) {
    EXPECT_TRUE(Refusal([&] { ParseConfig(yaml); }).ends_with("not valid YAML: a stray character")) << yaml;
  }
}

}  // namespace
}  // namespace binlogsync::fuzz
