#include "common/model/json_patch.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "common/mysql/connection.h"
#include "tests/support/servers.h"

namespace binlogsync {
namespace {

using enum JsonEdit;

std::string Patched(std::string_view document, JsonEdit edit, std::string_view path, std::string_view json = "") {
  std::string patch;
  AppendJsonEdit(patch, edit, path, json);
  return ApplyJsonPatch(document, patch);
}

TEST(JsonPatch, KeepsWhatItDoesNotTouch) {
  EXPECT_EQ(Patched(R"({"a": 1.10, "b": [1e308, 18446744073709551615.000, "]\"}"]})", kReplace, "$.b[0]", "0.50"),
            R"({"a": 1.10, "b": [0.50, 18446744073709551615.000, "]\"}"]})");
  EXPECT_EQ(Patched(" { \"a\" : [ 1 , 2 ] }\n", kRemove, "$.a[last-1]"), " { \"a\" : [ 2 ] }\n");
}

TEST(JsonPatch, MatchesNamesHoweverTheyAreEscaped) {
  EXPECT_EQ(Patched(R"({"\u00e9\n": 1})", kReplace, R"($."é\u000a")", "2"), R"({"\u00e9\n": 2})");
  EXPECT_EQ(Patched("{\"a\uFFFD\": 1}", kRemove, R"($."a\u0000")"), "{}");
}

TEST(JsonPatch, AppliesEditsInOrder) {
  std::string patch;
  AppendJsonEdit(patch, kInsert, "$.a", "[]");
  AppendJsonEdit(patch, kInsert, "$.a[7]", "1");
  AppendJsonEdit(patch, kInsert, "$.a[0]", "0");
  AppendJsonEdit(patch, kRemove, "$.bb", "");
  EXPECT_EQ(ApplyJsonPatch(R"({"bb": null})", patch), R"({"a": [0, 1]})");
}

TEST(JsonPatch, RefusesEditsThatDoNotFit) {
  const std::string document = R"({"a": [1]})";
  EXPECT_THROW(Patched(document, kInsert, "$.a", "1"), Error);
  EXPECT_THROW(Patched(document, kRemove, "$"), Error);
  for (const char* path : {"$.b", "$.a[1]", "$.a.b", "$[1]", "a", "$.", "$.a[", "$.a[x]", "$.\"a", "$.a[*]"}) {
    EXPECT_THROW(Patched(document, kReplace, path, "1"), Error) << path;
    EXPECT_THROW(Patched(document, kRemove, path), Error) << path;
  }
  for (std::size_t size = 0; size < document.size(); ++size) {
    EXPECT_THROW(Patched(document.substr(0, size), kRemove, "$.a[0]"), Error) << size;
  }
}

TEST(JsonPatch, RandomEditsGiveTheTextThatMySqlPrints) {
  SKIP_UNLESS_INSTALLED(test::Flavour::kMySql84);
  mysql::Connection source(test::SharedMySql(test::Flavour::kMySql84).cdc());
  const std::array legs{".a", ".bb", ".é", R"(."x y")", R"(."q\"[.")", "[0]", "[1]", "[2]", "[last]"};
  const std::array values{"1.5", "null", R"("}\\")", "[]", "{}", R"([1, {"a": []}])", R"({"a": {}, "bb": [2, 3]})"};
  std::mt19937 random(2);
  std::string document = "{}";
  int edits = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string parent = "$";
    for (auto depth = random() % 3; depth > 0; --depth) parent += legs[random() % legs.size()];
    const std::string leg = legs[random() % legs.size()];
    const std::string value = values[random() % values.size()];
    const auto edit = static_cast<JsonEdit>(random() % 3);
    const char* insert = leg[0] == '[' ? "JSON_ARRAY_INSERT" : "JSON_INSERT";
    const mysql::Row row = source.Query(fmt::format(
        "SELECT JSON_TYPE(JSON_EXTRACT({0}, {1})), {2}({0}, {3}{4})", mysql::QuoteText(document),
        mysql::QuoteText(parent),
        edit == kReplace  ? "JSON_REPLACE"
        : edit == kRemove ? "JSON_REMOVE"
                          : insert,
        mysql::QuoteText(parent + leg), edit == kRemove ? "" : ", CAST(" + mysql::QuoteText(value) + " AS JSON)"))[0];
    if (row[0] != (leg[0] == '[' ? "ARRAY" : "OBJECT") || row[1] == document) continue;
    ASSERT_EQ(Patched(document, edit, parent + leg, edit == kRemove ? "" : value), row[1]) << document << parent << leg;
    document = *row[1];
    ++edits;
  }
  EXPECT_GT(edits, 300);
}

}  // namespace
}  // namespace binlogsync
