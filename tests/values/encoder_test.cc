#include <gtest/gtest.h>

#include <random>

#include "common/model/cells.h"
#include "tests/values/copying.h"

namespace binlogsync::postgres {
namespace {

using namespace std::literals;
using enum ColumnType;

Column Typed(ColumnType type, std::uint32_t length = 0, std::uint32_t scale = 0) { return {"v", type, length, scale}; }

Column Unsigned(std::uint32_t bytes) { return {"v", kInteger, bytes, 0, true}; }

Column Textual(ColumnType type, std::string charset, std::vector<std::string> labels = {}) {
  return {.name = "v", .type = type, .length = 40, .charset = std::move(charset), .labels = std::move(labels)};
}

Layout LayoutOf(const Column& column, std::string type_override = "", std::string actual_charset = "") {
  return {.source = {"db", "t"}, .columns = {{"v", column, 0, std::move(type_override), std::move(actual_charset)}}};
}

std::unique_ptr<RowEncoder> EncoderOf(const Layout& layout) {
  std::vector<Wire> wires;
  for (const LayoutColumn& column : layout.columns) wires.push_back(WireFor(column, column.type_override));
  return MakeRowEncoder(layout, wires);
}

std::string CellOf(const Layout& layout, const Value& value) {
  std::string cell;
  EncoderOf(layout)->EncodeRow({&value, 1}, cell, nullptr);
  return cell;
}

TEST(Names, FitPostgres) {
  EXPECT_EQ(FittedName(std::string(63, 'a')), std::string(63, 'a'));
  EXPECT_EQ(FittedName(std::string(64, 'a')), std::string(54, 'a') + "_89b46555");
  EXPECT_TRUE(FittedName(std::string(53, 'a') + "数据数据").starts_with(std::string(53, 'a') + "_"));
  EXPECT_EQ(FittedColumnName("xmin"), "xmin_");
  EXPECT_EQ(FittedColumnName("Xmin"), "Xmin");
}

TEST(Types, FallBackToTheDefaultWire) {
  EXPECT_EQ(WireFor({.source = Typed(kGeometry)}, "geometry"), (Wire{"bytea", 17}));
  EXPECT_EQ(WireFor({.source = Textual(kVarchar, "latin1")}, "inet"), (Wire{"character varying", 1043}));
  EXPECT_EQ(WireFor({.source = Unsigned(8)}, "money"), (Wire{"numeric", 1700}));
}

TEST(Encoder, BinlogAndSnapshotFormsGiveOneCell) {
  const Column labels = Textual(kSet, "utf16", {"é", "b"});
  const struct {
    Column column;
    Value logged;
    Value read;
  } cases[] = {
      {Unsigned(1), Value::Integer(-1), Value::Integer(255)},
      {Unsigned(3), Value::Integer(-8388608), Value::Integer(8388608)},
      {Unsigned(4), Value::Integer(-1), Value::Integer(4294967295)},
      {Typed(kBit, 8), Value::Integer(-128), Value::Integer(128)},
      {Typed(kBinary, 4), Value::Bytes("a"), Value::Bytes("a\0\0\0"sv)},
      {Textual(kChar, "latin1"), Value::Bytes("a"), Value::Bytes("a  ")},
      {Textual(kChar, "utf16"), Value::Bytes("  "), Value::Bytes("  \0 "sv)},
      {Textual(kVarchar, "gbk"), Value::Bytes("\xB0\xA1"), Value::Text("啊")},
      {Textual(kEnum, "latin1", {"é", "b"}), Value::Integer(1), Value::Bytes("\xE9")},
      {Textual(kEnum, "latin1", {"é"}), Value::Integer(0), Value::Bytes("")},
      {labels, Value::Integer(3), Value::Bytes("\0\xE9\0,\0b"sv)},
      {Typed(kUuid), Value::Bytes("\x01\x89"), Value::Text("01890000-0000-0000-0000-000000000000")},
      {Typed(kInet4), Value::Bytes(""), Value::Text("0.0.0.0")},
      {Typed(kInet6), Value::Bytes("\x20\x01\x0D\xB8"), Value::Text("2001:db8::")},
  };
  for (const auto& each : cases) {
    for (const char* type : {"", "text", "bytea"}) {
      EXPECT_EQ(CellOf(LayoutOf(each.column, type), each.logged), CellOf(LayoutOf(each.column, type), each.read))
          << "case " << &each - cases << " as " << type;
    }
  }
  EXPECT_EQ(CellOf(LayoutOf(labels), Value()), kNotLoggedCell);
  EXPECT_EQ(CellOf(LayoutOf(labels), Value::Null()), kNullCell);
}

TEST(Encoder, WritesOverriddenTypes) {
  const Value moment = Value::Moment({1999, 12, 31, 23, 59, 58, 250000});
  const struct {
    Layout layout;
    Value value;
    std::string text;
  } cases[] = {
      {LayoutOf(Unsigned(8), "smallint"), Value::Integer(32767), "32767"},
      {LayoutOf(Typed(kDecimal, 20, 2), "bigint"), Value::Decimal("-9223372036854775808.00"), "-9223372036854775808"},
      {LayoutOf(Typed(kInteger, 1), "boolean"), Value::Integer(-1), "true"},
      {LayoutOf(Typed(kBit, 1), "boolean"), Value::Integer(0), "false"},
      {LayoutOf(Typed(kBit, 64), "numeric"), Value::Integer(-1), "18446744073709551615"},
      {LayoutOf(Typed(kBit, 3), "bit varying"), Value::Integer(2), "010"},
      {LayoutOf(Typed(kFloat), "numeric"), Value::Real(0.1F), "0.1"},
      {LayoutOf(Typed(kDouble), "numeric"), Value::Real(5e-324), "0." + std::string(323, '0') + "5"},
      {LayoutOf(Typed(kDouble), "real"), Value::Real(0.1), "0.1"},
      {LayoutOf(Unsigned(8), "double precision"), Value::Integer(-1), "1.8446744073709552e+19"},
      {LayoutOf(Typed(kDecimal, 5, 2), "double precision"), Value::Decimal("-0.10"), "-0.1"},
      {LayoutOf(Typed(kDateTime), "date"), moment, "1999-12-31"},
      {LayoutOf(Typed(kDateTime), "timestamp with time zone"), moment, "1999-12-31 23:59:58.25+00"},
      {LayoutOf(Typed(kDate), "timestamp without time zone"), Value::Moment({1, 2, 3}), "0001-02-03 00:00:00"},
      {LayoutOf(Typed(kTime), "time without time zone"), Value::Time(1'500'000), "00:00:01.5"},
      {LayoutOf(Textual(kText, "latin1"), "jsonb"), Value::Bytes("[\"\xE9\\\\u0000\\u0000\"]"),
       "[\"é\\\\u0000\uFFFD\"]"},
      {LayoutOf(Typed(kJson), "json"), Value::Text(R"(["\u0000"])"), R"(["\u0000"])"},
      {LayoutOf(Textual(kText, "gbk"), "bytea"), Value::Bytes("\xB0\xA1\0"sv), "\\xb0a100"},
      {LayoutOf(Textual(kChar, "latin1"), "character(3)"), Value::Bytes("\x80"), "€"},
      {LayoutOf(Typed(kBlob), "text", "gbk"), Value::Bytes("\xB0\xA1"), "啊"},
      {LayoutOf(Textual(kVarchar, "latin1"), "", "utf8mb4"), Value::Bytes("数据"), "数据"},
      {LayoutOf(Textual(kEnum, "latin1", {"°¡"}), "", "gbk"), Value::Integer(1), "啊"},
      {LayoutOf(Typed(kBinary, 16), "uuid"), Value::Bytes("\xAB"), "ab000000-0000-0000-0000-000000000000"},
      {LayoutOf(Textual(kChar, "ascii"), "uuid"), Value::Bytes("{AB0000000000000000000000000000-01}"),
       "ab000000-0000-0000-0000-000000000001"},
  };
  for (const auto& each : cases) {
    test::TargetCopy copy(each.layout);
    copy.Add({&each.value, 1});
    EXPECT_EQ(copy.Read("v"), std::vector{each.text});
  }
}

TEST(Encoder, RefusesWhatDoesNotFitWithoutShowingIt) {
  Column unsure = Textual(kSet, "utf8mb4", {"a", "secret?"});
  unsure.unsure_labels = {1};
  const struct {
    Layout layout;
    Value value;
    ErrorCode code = ErrorCode::kTargetRefused;
  } cases[] = {
      {LayoutOf(Typed(kInteger, 4), "smallint"), Value::Integer(32768)},
      {LayoutOf(Unsigned(8), "bigint"), Value::Integer(-1)},
      {LayoutOf(Typed(kDecimal, 30, 0), "bigint"), Value::Decimal("9223372036854775808")},
      {LayoutOf(Typed(kDecimal, 9, 1), "integer"), Value::Decimal("32768.5")},
      {LayoutOf(Typed(kDouble), "real"), Value::Real(1e39)},
      {LayoutOf(Typed(kTime), "time without time zone"), Value::Time(-1)},
      {LayoutOf(Textual(kChar, "ascii"), "uuid"), Value::Bytes("secret")},
      {LayoutOf(Typed(kInteger, 4)), Value::Bytes("secret"), ErrorCode::kSchemaMismatch},
      {LayoutOf(Typed(kBinary, 2)), Value::Bytes("secret"), ErrorCode::kSchemaMismatch},
      {LayoutOf(Textual(kEnum, "ascii", {"a"})), Value::Integer(2), ErrorCode::kSchemaMismatch},
      {LayoutOf(unsure), Value::Integer(3), ErrorCode::kSchemaMismatch},
  };
  for (const auto& each : cases) {
    try {
      CellOf(each.layout, each.value);
      ADD_FAILURE() << "case " << &each - cases << " was encoded";
    } catch (const Error& error) {
      const std::string message = error.Describe();
      EXPECT_EQ(error.code(), each.code) << message;
      EXPECT_TRUE(message.starts_with("db.t, column v: ")) << message;
      EXPECT_EQ(std::min(message.find("secret"), message.find("32768")), std::string::npos) << message;
    }
  }
  EXPECT_EQ(CellBytes(CellOf(LayoutOf(unsure), Value::Integer(1))), "a");
}

TEST(Encoder, ReportsSubstitutesWithTheRowKeyAndKeepsKeysNotNull) {
  Table table{
      .columns = {Typed(kDate), Textual(kVarchar, "utf8mb4"), Typed(kDateTime, 0, 1), Typed(kDate), Typed(kJson)}};
  Layout layout{.key = {1, 0}, .zero_dates_as_null = true};
  for (Column& column : table.columns) {
    column.name = "c" + std::to_string(layout.columns.size());
    column.nullable = false;
    layout.columns.push_back({column.name, column, static_cast<std::uint32_t>(layout.columns.size())});
  }
  EXPECT_TRUE(IsNeverNull(layout.columns[0], layout));
  EXPECT_FALSE(IsNeverNull(layout.columns[2], layout));
  const std::array row{Value::Moment({}), Value::Bytes("a\0"sv), Value::Moment({2017, 2, 31, 1, 2, 3, 400000}),
                       Value::Moment({}), Value::Text("[1]")};
  test::TargetCopy copy(layout);
  copy.Add(row);
  EXPECT_EQ(copy.Read("t"), std::vector{"(-infinity,a\uFFFD,,,[1])"s});
  ASSERT_EQ(copy.altered().size(), 2U);
  const auto fields = [](const AlteredValue& value) {
    return std::tuple(value.key, value.column, value.original, value.in_key);
  };
  EXPECT_EQ(fields(copy.altered()[0]), std::tuple("(0x6100, 0000-00-00)", "c1", "a\0"s, true));
  EXPECT_EQ(fields(copy.altered()[1]), std::tuple("(0x6100, 0000-00-00)", "c2", "2017-02-31 01:02:03.4", false));

  std::string key;
  EncoderOf(layout)->EncodeKey(row, key);
  EXPECT_EQ(ToHex(key), "0000000461efbfbd0000000480000000");
  EXPECT_EQ(EncoderOf(layout)->TextOf(4, CellOf(LayoutOf(Typed(kJson)), row[4])), "[1]");
}

TEST(Encoder, RandomDecimalsAreTheCellsThatPostgresSends) {
  std::mt19937 random(3);
  const auto digits = [&random](std::size_t count) {
    std::string text(count, '0');
    const unsigned sparseness = 1 + random() % 12;
    for (char& digit : text) digit = static_cast<char>('0' + (random() % sparseness == 0 ? random() % 10 : 0));
    return text;
  };
  for (int round = 0; round < 1000; ++round) {
    const std::uint32_t scale = random() % 31;
    const std::string decimal =
        (random() % 2 == 0 ? "-" : "") + digits(1 + random() % 35) + (scale == 0 ? "" : "." + digits(scale));
    ASSERT_EQ(ToHex(CellBytes(CellOf(LayoutOf(Typed(kDecimal, 65, scale)), Value::Decimal(decimal)))),
              ToHex(test::TargetCopy::Target().Run("SELECT $1::numeric", {decimal}).Bytes(0, 0)))
        << decimal;
  }
}

TEST(Encoder, RandomMomentsArriveAsTheyPrint) {
  std::mt19937 random(4);
  const auto below = [&random](int limit) { return static_cast<int>(random() % limit); };
  Layout layout = LayoutOf(Typed(kDateTime, 0, 6));
  layout.columns.push_back({"printed", layout.columns[0].source, 0, "text"});
  test::TargetCopy copy(layout);
  for (int round = 0; round < 5000; ++round) {
    const Value value =
        Value::Moment({1 + below(9999), 1 + below(12), 1 + below(28), below(24), below(60), below(60), below(1000000)});
    copy.Add({&value, 1});
  }
  EXPECT_EQ(copy.Read("v = printed::timestamp"), std::vector(5000, "true"s));
}

}  // namespace
}  // namespace binlogsync::postgres
