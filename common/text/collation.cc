#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "common/text/charset.h"

namespace binlogsync::text {
namespace {

// Each list has a word for every id of a run, "-" where there is none.

constexpr std::string_view kFromId1 =
    "big5_chinese_ci latin2_czech_cs dec8_swedish_ci cp850_general_ci latin1_german1_ci hp8_english_ci "
    "koi8r_general_ci latin1_swedish_ci latin2_general_ci swe7_swedish_ci ascii_general_ci ujis_japanese_ci "
    "sjis_japanese_ci cp1251_bulgarian_ci latin1_danish_ci hebrew_general_ci - tis620_thai_ci euckr_korean_ci "
    "latin7_estonian_cs latin2_hungarian_ci koi8u_general_ci cp1251_ukrainian_ci gb2312_chinese_ci greek_general_ci "
    "cp1250_general_ci latin2_croatian_ci gbk_chinese_ci cp1257_lithuanian_ci latin5_turkish_ci latin1_german2_ci "
    "armscii8_general_ci utf8mb3_general_ci cp1250_czech_cs ucs2_general_ci cp866_general_ci keybcs2_general_ci "
    "macce_general_ci macroman_general_ci cp852_general_ci latin7_general_ci latin7_general_cs macce_bin "
    "cp1250_croatian_ci utf8mb4_general_ci utf8mb4_bin latin1_bin latin1_general_ci latin1_general_cs cp1251_bin "
    "cp1251_general_ci cp1251_general_cs macroman_bin utf16_general_ci utf16_bin utf16le_general_ci cp1256_general_ci "
    "cp1257_bin cp1257_general_ci utf32_general_ci utf32_bin utf16le_bin binary armscii8_bin ascii_bin cp1250_bin "
    "cp1256_bin cp866_bin dec8_bin greek_bin hebrew_bin hp8_bin keybcs2_bin koi8r_bin koi8u_bin utf8mb3_tolower_ci "
    "latin2_bin latin5_bin latin7_bin cp850_bin cp852_bin swe7_bin utf8mb3_bin big5_bin euckr_bin gb2312_bin gbk_bin "
    "sjis_bin tis620_bin ucs2_bin ujis_bin geostd8_general_ci geostd8_bin latin1_spanish_ci cp932_japanese_ci "
    "cp932_bin eucjpms_japanese_ci eucjpms_bin cp1250_polish_ci ";

constexpr std::string_view kUtf8mb4FromId255 =
    "0900_ai_ci de_pb_0900_ai_ci is_0900_ai_ci lv_0900_ai_ci ro_0900_ai_ci sl_0900_ai_ci pl_0900_ai_ci et_0900_ai_ci "
    "es_0900_ai_ci sv_0900_ai_ci tr_0900_ai_ci cs_0900_ai_ci da_0900_ai_ci lt_0900_ai_ci sk_0900_ai_ci "
    "es_trad_0900_ai_ci la_0900_ai_ci - eo_0900_ai_ci hu_0900_ai_ci hr_0900_ai_ci - vi_0900_ai_ci 0900_as_cs "
    "de_pb_0900_as_cs is_0900_as_cs lv_0900_as_cs ro_0900_as_cs sl_0900_as_cs pl_0900_as_cs et_0900_as_cs "
    "es_0900_as_cs sv_0900_as_cs tr_0900_as_cs cs_0900_as_cs da_0900_as_cs lt_0900_as_cs sk_0900_as_cs "
    "es_trad_0900_as_cs la_0900_as_cs - eo_0900_as_cs hu_0900_as_cs hr_0900_as_cs - vi_0900_as_cs - - ja_0900_as_cs "
    "ja_0900_as_cs_ks 0900_as_ci ru_0900_ai_ci ru_0900_as_cs zh_0900_as_cs 0900_bin nb_0900_ai_ci nb_0900_as_cs "
    "nn_0900_ai_ci nn_0900_as_cs sr_latn_0900_ai_ci sr_latn_0900_as_cs bs_0900_ai_ci bs_0900_as_cs bg_0900_ai_ci "
    "bg_0900_as_cs gl_0900_ai_ci gl_0900_as_cs mn_cyrl_0900_ai_ci mn_cyrl_0900_as_cs ";

// The run that each Unicode set has, and the order of MariaDB's uca1400 languages.
constexpr std::string_view kLanguages =
    "unicode icelandic latvian romanian slovenian polish estonian spanish swedish turkish czech danish lithuanian "
    "slovak spanish2 roman persian esperanto hungarian sinhala german2 croatian unicode_520 vietnamese ";

struct UnicodeIds {
  std::string_view charset;
  std::uint32_t languages;
  std::uint32_t mariadb_extras;
  std::uint32_t uca1400;
};

constexpr std::array<UnicodeIds, 5> kUnicodeIds{{{"utf8mb3", 192, 576, 2048},
                                                 {"utf8mb4", 224, 608, 2304},
                                                 {"ucs2", 128, 640, 2560},
                                                 {"utf16", 101, 672, 2816},
                                                 {"utf32", 160, 736, 3072}}};

// MariaDB's NO PAD twin of a collation has this much more for its id.
constexpr std::uint32_t kNoPadIds = 1024;

// Empty if `id` is not in the run.
std::string_view WordFor(std::uint32_t id, std::uint32_t first_id, std::string_view words) {
  if (id < first_id) return "";
  for (; id > first_id && !words.empty(); --id) words.remove_prefix(words.find(' ') + 1);
  const std::string_view word = words.substr(0, words.find(' '));
  return word == "-" ? "" : word;
}

// The low three bits say: NO PAD, accent sensitive, case sensitive.
std::string Uca1400Name(std::string_view charset, std::uint32_t variant) {
  constexpr std::uint32_t kCroatian = 24;
  const std::uint32_t number = variant / 8;
  const std::string_view language = number == kCroatian ? "croatian" : WordFor(number, 0, kLanguages);
  if (language.empty()) return "";
  return fmt::format("{}_uca1400{}{}_{}_{}", charset, number == 0 ? "" : fmt::format("_{}", language),
                     (variant & 4U) != 0 ? "_nopad" : "", (variant & 2U) != 0 ? "as" : "ai",
                     (variant & 1U) != 0 ? "cs" : "ci");
}

std::string UnicodeCollationName(std::uint32_t id, bool is_mariadb) {
  for (const UnicodeIds& ids : kUnicodeIds) {
    if (const auto language = WordFor(id, ids.languages, kLanguages); !language.empty()) {
      return fmt::format("{}_{}{}_ci", ids.charset, language, is_mariadb && language == "croatian" ? "_mysql561" : "");
    }
    if (const auto extra = WordFor(id, ids.mariadb_extras, "croatian_ci myanmar_ci thai_520_w2 "); !extra.empty()) {
      return fmt::format("{}_{}", ids.charset, extra);
    }
    if (id >= ids.uca1400 && id < ids.uca1400 + 256) return Uca1400Name(ids.charset, id - ids.uca1400);
  }
  return "";
}

}  // namespace

std::string CanonicalName(std::string_view name) {
  std::string canonical(name);
  std::ranges::transform(canonical, canonical.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (canonical == "utf8" || canonical.starts_with("utf8_")) canonical.insert(4, "mb3");
  return canonical;
}

std::string CollationName(std::uint32_t id, bool is_mariadb) {
  if (id > kNoPadIds && id < 2 * kNoPadIds) {
    std::string name = CollationName(id - kNoPadIds, is_mariadb);
    const std::size_t last_part = name.rfind('_');
    return last_part == std::string::npos ? "" : name.insert(last_part, "_nopad");
  }
  if (id == 159) return "ucs2_general_mysql500_ci";
  if (id == 223) return "utf8mb3_general_mysql500_ci";
  if (const auto name = WordFor(id, 1, kFromId1); !name.empty()) return std::string(name);
  if (const auto name = WordFor(id, 248, "chinese_ci bin unicode_520_ci "); !name.empty()) {
    return fmt::format("gb18030_{}", name);
  }
  if (const auto name = WordFor(id, 255, kUtf8mb4FromId255); !name.empty()) return fmt::format("utf8mb4_{}", name);
  return UnicodeCollationName(id, is_mariadb);
}

std::string CharsetOfCollation(std::string_view collation) {
  std::string charset = CanonicalName(collation.substr(0, collation.find('_')));
  return IsCharset(charset) ? charset : "";
}

}  // namespace binlogsync::text
