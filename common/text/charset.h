#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

// The character sets and collations of MySQL and MariaDB. Names may be given in any letter case and with "utf8" for
// "utf8mb3"; those returned are in lower case and say "utf8mb3".
namespace binlogsync::text {

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

// A character set's or a collation's name as this module returns it.
std::string CanonicalName(std::string_view name);

// Empty if no server has the id. Five croatian collations are named differently by MariaDB.
std::string CollationName(std::uint32_t id, bool is_mariadb = false);

// Empty if the name does not start with a known character set, as MariaDB's "uca1400_ai_ci" does not.
std::string CharsetOfCollation(std::string_view collation);

// What a server of that version (80402) gives CHARACTER SET without COLLATE, unless a variable says otherwise.
std::string DefaultCollation(std::string_view charset, bool is_mariadb, std::uint32_t server_version);

bool IsCharset(std::string_view name);

struct CharsetFacts;
class CodeTable;

// Converts as the servers' CONVERT does. "binary" is read as UTF-8. Safe to share between threads.
class Charset {
 public:
  // Lives as long as the program. Throws kSourceUnsuitable for an unknown name.
  static const Charset& Named(std::string_view name);

  explicit Charset(const CharsetFacts& facts);
  ~Charset();

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] std::uint32_t most_bytes_per_character() const;

  // The bytes of a space, which pad a CHAR.
  [[nodiscard]] std::string_view space() const;

  // Whether text of ASCII characters alone is the same bytes in this set.
  [[nodiscard]] bool extends_ascii() const { return extends_ascii_; }

  // The bytes of the first character of `bytes`, which is not empty; of a malformed one, those that are replaced.
  [[nodiscard]] std::size_t FirstCharacterSize(std::string_view bytes) const;

  // Appends valid UTF-8. Returns true if U+FFFD stands in for something malformed or with no mapping. NUL is kept.
  bool AppendUtf8(std::string_view bytes, std::string& out) const;

  // Appends `utf8` in this set. Returns true if '?' stands in for something that the set lacks.
  bool AppendFromUtf8(std::string_view utf8, std::string& out) const;

 private:
  [[nodiscard]] const CodeTable& table() const;
  bool AppendCharacter(std::int32_t code_point, std::string& out) const;

  const CharsetFacts& facts_;
  bool extends_ascii_;
  mutable std::once_flag table_built_;
  mutable std::unique_ptr<const CodeTable> table_;
};

struct Converted {
  std::string text;
  bool replaced = false;
};

// Shorthands for the members of Charset, for code that is not hot.
std::uint32_t MostBytesPerCharacter(std::string_view charset);
Converted ToUtf8(std::string_view charset, std::string_view bytes);
Converted FromUtf8(std::string_view charset, std::string_view utf8);

// Whether every byte is 1 to 127.
inline bool IsAsciiWithoutNul(std::string_view bytes) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  std::uint64_t seen = 0;
  // Subtracting one sets the high bit of a zero byte.
  const auto see_word = [&](std::size_t at) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    seen |= word | (word - kOnes);
  };
  if (bytes.size() < 8) {
    for (const char byte : bytes) seen |= static_cast<std::uint8_t>(byte | (byte - 1));
  } else {
    for (std::size_t at = 0; at + 8 < bytes.size(); at += 8) see_word(at);
    see_word(bytes.size() - 8);
  }
  return (seen & (kOnes << 7)) == 0;
}

}  // namespace binlogsync::text
