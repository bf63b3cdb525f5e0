#include "common/config/mapping.h"

#include <gtest/gtest.h>

#include <set>

#include "common/config/load.h"
#include "common/model/error.h"

namespace binlogsync {
namespace {

using Places = std::vector<std::uint32_t>;

// `rest` continues inside `target`.
Config Configured(const std::string& rest) {
  return ParseConfig("source: {url: 'mysql://cdc@db/Shop'}\ntarget:\n  url: postgresql:///dw\n" + rest);
}

Table Orders() {
  return {.name = {"Shop", "Orders"},
          .columns = {{.name = "Secret", .type = ColumnType::kBlob, .length = 0xFFFF},
                      {.name = "Id", .length = 8, .is_unsigned = true, .nullable = false},
                      {.name = "Été", .type = ColumnType::kVarchar, .length = 9, .charset = "latin1"},
                      {.name = "Note", .type = ColumnType::kText, .length = 0xFFFF, .charset = "utf8mb4"},
                      {.name = "Total", .length = 8}},
          .indexes = {{"PRIMARY", IndexKind::kPrimary, {{"Id"}}},
                      {"key_again", IndexKind::kUnique, {{"Id"}}},
                      {"pair", IndexKind::kPlain, {{"Total"}, {"Été"}}},
                      {"pair_again", IndexKind::kUnique, {{"Total"}, {"Été"}}},
                      {"on_secret", IndexKind::kPlain, {{"Total"}, {"Secret", 4}}},
                      {"expression", IndexKind::kPlain, {{""}}},
                      {"words", IndexKind::kFullText, {{"Note"}}}}};
}

std::string Described(const Layout& layout) {
  std::string text = layout.schema + "." + layout.name;
  for (const LayoutColumn& column : layout.columns) {
    text += " " + column.name;
    if (!column.type_override.empty()) text += ":" + column.type_override;
    if (!column.actual_charset.empty()) text += "/" + column.actual_charset;
  }
  return text;
}

TEST(Mapping, AppliesTheMostSpecificSettingAndFingerprintsIt) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "Shop.Orders Secret Id Été Note Total"},
      {"  lowercase: true", "shop.orders secret id été note total"},
      {"  schema: raw", "raw.Orders Secret Id Été Note Total"},
      {"  schema: raw\ndatabases: {Shop: {target_schema: s, actual_charset: gbk}}",
       "s.Orders Secret Id Été/gbk Note Total"},
      {"tables: {Orders: {exclude_columns: [SECRET], target_name: o}, Shop.Orders: {target_schema: t}}",
       "t.o Id Été Note Total"},
      {"tables: {Other.Orders: {target_name: o}, orders: {target_name: o}}", "Shop.Orders Secret Id Été Note Total"},
      {"  types: {bigint: numeric, bigint unsigned: text, blob: bytea, longtext: xml}",
       "Shop.Orders Secret:bytea Id:text Été Note Total:numeric"},
      {"  types: {bigint: numeric}\ntables: {Orders: {columns: {TOTAL: {type: money}, note: {actual_charset: gbk}}}}",
       "Shop.Orders Secret Id:numeric Été Note/gbk Total:money"},
      {"tables: {Orders: {actual_charset: gbk, columns: {ÉTÉ: {actual_charset: latin1}}}}",
       "Shop.Orders Secret Id Été Note Total"},
  };
  std::set<std::string> fingerprints;
  for (const auto& [yaml, expected] : cases) {
    EXPECT_EQ(Described(MapTable(Configured(yaml), Orders())), expected) << yaml;
    EXPECT_TRUE(fingerprints.insert(MappingFingerprint(Configured(yaml))).second) << yaml;
  }
  EXPECT_EQ(MappingFingerprint(Configured("  batch_size: 1MB")), MappingFingerprint(Configured("")));
}

TEST(Mapping, FindsSettingsInAnyCaseWhereTheSourceIgnoresIt) {
  Config config = Configured("tables: {SHOP.Orders: {target_name: o}}");
  config.source.selection.ignore_case = true;
  EXPECT_EQ(Described(MapTable(config, {.name = {"shop", "orders"}})), "shop.o");
}

TEST(Mapping, KeyAndIndexesFollowTheColumnsThatRemain) {
  const Layout layout = MapTable(Configured("  indexes: true\ntables: {Orders: {exclude_columns: secret}}"), Orders());
  EXPECT_EQ(layout.key, Places{0});
  EXPECT_EQ(layout.columns[0].source_place, 1U);
  EXPECT_EQ(layout.indexes, (std::vector<Places>{{3, 1}}));
  EXPECT_TRUE(MapTable(Configured(""), Orders()).indexes.empty());
  EXPECT_TRUE(MapTable(Configured("  indexes: true\ntables: {Orders: {indexes: false}}"), Orders()).indexes.empty());
}

TEST(Mapping, RefusesWhatCannotWork) {
  EXPECT_THROW(MapTable(Configured("tables: {Orders: {exclude_columns: id}}"), Orders()), Error);
  EXPECT_THROW(MapTable(Configured(""), {.name = {"binlogsync", "t"}}), Error);
  EXPECT_THROW(MapTable(Configured("tables: {t: {exclude_columns: a}}"), {.name = {"d", "t"}, .columns = {{"a"}}}),
               Error);
}

TEST(Mapping, ReportsSettingsThatHaveNoEffect) {
  const Config config =
      Configured("tables: {Orders: {exclude_columns: [secret, secrt], columns: {total: {actual_charset: gbk}}}}");
  EXPECT_EQ(IdleSettings(config, Orders()),
            (std::vector<std::string>{"exclude_columns: Shop.Orders has no column secrt",
                                      "actual_charset: column total of Shop.Orders holds no text"}));
}

TEST(Selection, MatchesPatterns) {
  struct Case {
    Selection selection;
    TableName table;
    bool selected;
  };
  const std::vector<Case> cases{
      {{{"shop"}}, {"shop", "t"}, true},
      {{{"shop"}}, {"shop2", "t"}, false},
      {{{"*"}}, {"mysql", "user"}, false},
      {{{"mysql"}}, {"mysql", "user"}, true},
      {{{"*"}, {"a*b*c"}}, {"d", "abbcbc"}, true},
      {{{"*"}, {"a*b*c"}}, {"d", "abbcb"}, false},
      {{{"*"}, {"订?"}}, {"d", "订单"}, true},
      {{{"*"}, {"[t]"}}, {"d", "t"}, false},
      {{{"*"}, {"d*"}}, {"d", "t"}, false},
      {{{"*"}, {"d.*"}}, {"d", "t"}, true},
      {{{"*"}, {"e.*"}}, {"d", "t"}, false},
      {{{"*"}, {"d.1.t.2"}}, {"d.1", "t.2"}, true},
      {{{"*"}, {"t*"}, {"*_old"}}, {"d", "t_old"}, false},
      {{{"Shop"}, {"ÉTÉ"}}, {"shop", "été"}, false},
      {{{"Shop"}, {"ÉTÉ"}, {}, true}, {"shop", "été"}, true},
  };
  for (const Case& each : cases) {
    EXPECT_EQ(each.selection.Contains(each.table), each.selected) << "case " << &each - cases.data();
  }
}

}  // namespace
}  // namespace binlogsync
