#include "common/text/charset.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "common/model/bytes.h"
#include "common/mysql/connection.h"
#include "common/text/charset_list.h"
#include "tests/support/servers.h"

namespace binlogsync::text {
namespace {

TEST(Charset, NamesAreCanonical) {
  EXPECT_EQ(CanonicalName("UTF8_General_CI"), "utf8mb3_general_ci");
  EXPECT_EQ(CharsetOfCollation("utf8_bin"), "utf8mb3");
  EXPECT_EQ(CharsetOfCollation("binary"), "binary");
  EXPECT_EQ(CharsetOfCollation("uca1400_ai_ci"), "");
  EXPECT_TRUE(IsCharset("GBK"));
  EXPECT_FALSE(IsCharset("utf7"));
  EXPECT_THROW(Charset::Named("utf7"), Error);
  for (const std::uint32_t unused : {0, 17, 100, 500, 1024, 9999}) EXPECT_EQ(CollationName(unused), "") << unused;
}

TEST(Charset, ReplacesWhatIsMalformed) {
  const struct {
    const char* charset;
    const char* hex;
    const char* utf8;
  } cases[] = {
      {"utf8mb4", "61ff62", "a\uFFFDb"},      {"utf8mb4", "61e282", "a\uFFFD"}, {"utf8mb3", "eda08061", "\uFFFDa"},
      {"ascii", "618062", "a\uFFFDb"},        {"gbk", "b0a18120", "啊\uFFFD "}, {"gbk", "b0", "\uFFFD"},
      {"gb18030", "813081", "\uFFFD0\uFFFD"}, {"ujis", "8fa1", "\uFFFD\uFFFD"}, {"ucs2", "d83d0061", "\uFFFDa"},
      {"utf16", "006100", "a\uFFFD"},         {"utf32", "00110000", "\uFFFD"},
  };
  for (const auto& each : cases) {
    const Converted converted = ToUtf8(each.charset, FromHex(each.hex));
    EXPECT_EQ(converted.text, each.utf8) << each.charset << " " << each.hex;
    EXPECT_TRUE(converted.replaced) << each.charset << " " << each.hex;
  }
  EXPECT_FALSE(ToUtf8("utf8mb4", "\uFFFD").replaced);
  EXPECT_EQ(FromUtf8("latin1", "é数").text, "\xE9?");
  EXPECT_TRUE(FromUtf8("utf8mb3", "😀").replaced);
}

TEST(Charset, AnyBytesBecomeValidUtf8CharacterByCharacter) {
  std::mt19937 random(1);
  for (const CharsetFacts& facts : AllCharsets()) {
    if (facts.form == Form::kBinary) continue;
    const Charset& charset = Charset::Named(facts.name);
    for (int round = 0; round < 100; ++round) {
      std::string bytes(random() % (round == 0 ? 5000 : 40), '\0');
      for (char& byte : bytes) byte = static_cast<char>(random() % (round % 2 == 0 ? 256 : 130));
      std::string by_character;
      for (Cursor in(bytes); !in.empty();) {
        charset.AppendUtf8(in.Take(charset.FirstCharacterSize(in.rest())), by_character);
      }
      ASSERT_EQ(ToUtf8(facts.name, bytes).text, by_character) << facts.name << " " << ToHex(bytes);
      ASSERT_FALSE(ToUtf8("utf8mb4", by_character).replaced) << facts.name << " " << ToHex(bytes);
    }
  }
}

class CharsetOnServer : public testing::TestWithParam<test::Flavour> {};
INSTANTIATE_FOR_EACH_FLAVOUR(CharsetOnServer);

TEST_P(CharsetOnServer, KnowsEveryCollation) {
  SKIP_UNLESS_INSTALLED(GetParam());
  mysql::Connection source(test::SharedMySql(GetParam()).cdc());
  const auto collations = source.Query(
      fmt::format("SELECT ID, {}, CHARACTER_SET_NAME, MAXLEN, DEFAULT_COLLATE_NAME"
                  " FROM information_schema.CHARACTER_SETS JOIN information_schema.{} USING (CHARACTER_SET_NAME)",
                  source.is_mariadb() ? "FULL_COLLATION_NAME" : "COLLATION_NAME",
                  source.is_mariadb() ? "COLLATION_CHARACTER_SET_APPLICABILITY" : "COLLATIONS"));
  EXPECT_GT(collations.size(), 200U);
  for (const mysql::Row& row : collations) {
    EXPECT_EQ(CollationName(std::stoul(*row[0]), source.is_mariadb()), CanonicalName(*row[1]));
    EXPECT_EQ(CharsetOfCollation(*row[1]), CanonicalName(*row[2]));
    EXPECT_EQ(MostBytesPerCharacter(*row[2]), std::stoul(*row[3]));
    EXPECT_EQ(DefaultCollation(*row[2], source.is_mariadb(), source.server_version()), CanonicalName(*row[4]));
  }
}

// A query for byte strings `b` that include each character of the set. Past the basic plane, where the mapping is
// arithmetic, it takes the first and the last stretch.
std::string CandidatesOf(const std::string& charset, int most_bytes) {
  if (charset.starts_with("utf") || charset == "ucs2") {
    return fmt::format(
        "SELECT CAST(CONVERT(CHAR(p.i * 65536 + a.i * 256 + b.i USING utf32) USING {}) AS BINARY) b FROM n p, n a, n b"
        " WHERE p.i = 0 AND a.i NOT BETWEEN 216 AND 223 OR p.i IN (1, 16) AND a.i IN (0, 255)",
        charset);
  }
  std::string sql = "SELECT CHAR(i) b FROM n";
  if (most_bytes > 1) sql += " UNION ALL SELECT CHAR(a.i, b.i) FROM n a, n b WHERE a.i > 127";
  if (most_bytes == 3) sql += " UNION ALL SELECT CHAR(143, a.i, b.i) FROM n a, n b WHERE a.i > 127 AND b.i > 127";
  if (most_bytes == 4) {
    sql +=
        " UNION ALL SELECT CHAR(a.i, b.i, c.i, d.i) FROM n a, n b, n c, n d WHERE a.i IN (129, 130, 131, 132, 144, 227)"
        " AND b.i BETWEEN 48 AND 57 AND c.i > 127 AND d.i BETWEEN 48 AND 57";
  }
  return sql;
}

// Returns what differs, in the syntax of the corrections.
std::string Difference(const Charset& charset, std::string_view bytes, std::string_view utf8, bool check_way_back) {
  const bool is_question_mark = ToUtf8(charset.name(), bytes).text == "?" && bytes.find('?') != std::string_view::npos;
  const bool unmapped = utf8.empty() || (utf8 == "?" && !is_question_mark);
  const Converted converted = ToUtf8(charset.name(), bytes);
  if (unmapped) return converted.text == kReplacementCharacter && converted.replaced ? "" : ToHex(bytes) + "! ";
  bool right = converted.text == utf8 && (!converted.replaced || utf8 == kReplacementCharacter);
  if (right && check_way_back && !converted.replaced) {
    right = ToUtf8(charset.name(), FromUtf8(charset.name(), utf8).text).text == utf8;
  }
  return right ? "" : fmt::format("{}={} ", ToHex(bytes), ToHex(FromUtf8("utf32", utf8).text));
}

TEST_P(CharsetOnServer, ConvertsEveryCharacterAsTheServerDoes) {
  SKIP_UNLESS_INSTALLED(GetParam());
  test::MySqlServer& server = test::SharedMySql(GetParam());
  const std::string database = server.CreateDatabase();
  std::string numbers = "(0)";
  for (int number = 1; number < 256; ++number) numbers += fmt::format(", ({})", number);
  server.Run("CREATE TABLE n (i INT PRIMARY KEY); INSERT INTO n VALUES " + numbers, database);
  mysql::Connection source(server.cdc());
  source.Query("USE " + database);
  const auto charsets = source.Query(
      "SELECT CHARACTER_SET_NAME, MAXLEN FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME <> 'binary'");
  EXPECT_GE(charsets.size(), 39U);
  for (const mysql::Row& row : charsets) {
    const Charset& charset = Charset::Named(*row[0]);
    std::size_t characters = 0;
    std::string differences;
    source.Stream(fmt::format("SELECT b, CAST(CONVERT(CONVERT(b USING {0}) USING utf8mb4) AS BINARY) FROM ({1}) t"
                              " WHERE CHAR_LENGTH(CONVERT(b USING {0})) = 1 AND HEX(CONVERT(b USING {0})) = HEX(b)",
                              *row[0], CandidatesOf(*row[0], std::stoi(*row[1]))),
                  [&](mysql::RowView fields) {
                    ++characters;
                    differences += Difference(charset, fields[0], fields[1], characters < 256 || characters % 61 == 0);
                  });
    EXPECT_GE(characters, *row[1] == "1" ? 128U : 8000U) << *row[0];
    EXPECT_EQ(differences.substr(0, 2000), "") << *row[0];
  }
}

}  // namespace
}  // namespace binlogsync::text
