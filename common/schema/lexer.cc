#include "common/schema/lexer.h"

#include <algorithm>
#include <utility>

#include "common/model/bytes.h"

namespace binlogsync::schema {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

char UpperLetter(char letter) { return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 0x20) : letter; }
bool IsHighByte(char byte) { return static_cast<unsigned char>(byte) >= 0x80; }
bool IsBlank(char byte) { return static_cast<unsigned char>(byte) <= ' '; }

bool IsWordByte(char byte) {
  const char upper = UpperLetter(byte);
  return (upper >= 'A' && upper <= 'Z') || IsDigit(byte) || byte == '_' || byte == '$' || IsHighByte(byte);
}

bool AreDigitsOf(char base, std::string_view digits) {
  return digits.find_first_not_of(base == 'X' ? kHexDigits : "01") == std::string_view::npos;
}

// `base` is 'X' or 'B'.
std::string BytesOfDigits(char base, std::string_view digits) {
  if (!AreDigitsOf(base, digits)) Unreadable("a binary literal has other digits");
  if (base == 'X') return FromHex(std::string(digits.size() % 2, '0').append(digits));
  std::string bytes((digits.size() + 7) / 8, '\0');
  for (std::size_t bit = 0; bit < digits.size(); ++bit) {
    char& byte = bytes[bytes.size() - 1 - bit / 8];
    if (digits[digits.size() - 1 - bit] == '1') byte = static_cast<char>(byte | 1 << bit % 8);
  }
  return bytes;
}

void AppendEscaped(char letter, std::string& out) {
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::string_view kMeanings{"\0\b\n\r\t\x1A", kLetters.size()};
  if (letter == '%' || letter == '_') out += '\\';  // Kept for LIKE.
  const std::size_t place = kLetters.find(letter);
  out += place == std::string_view::npos ? letter : kMeanings[place];
}

}  // namespace

Lexer::Lexer(std::string_view statement, const Dialect& dialect)
    : rest_(statement), dialect_(dialect), charset_(text::Charset::Named(dialect.client_charset)) {}

Token Lexer::Next() {
  const std::size_t size_before = rest_.size();
  SkipBlanks();
  const bool adjoins = rest_.size() == size_before;
  const bool is_qualified = std::exchange(after_qualifier_, false) && adjoins;
  if (std::exchange(after_name_, false) && adjoins && At(0) == '.') {
    after_qualifier_ = true;
    return {TokenKind::kSymbol, std::string(Take(1)), "."};
  }
  Token token = Scan(is_qualified);
  after_name_ = token.IsName();
  return token;
}

// In GBK, Shift JIS and Big5 the second byte of a character may be that of a backslash or a backtick.
std::size_t Lexer::CharacterSize(std::size_t place) const {
  if (!IsHighByte(rest_[place])) return 1;
  const std::size_t size = charset_.FirstCharacterSize(rest_.substr(place));
  return size > 1 && static_cast<unsigned char>(At(place + 1)) >= '0' ? size : 1;
}

std::size_t Lexer::WordSize() const {
  std::size_t size = 0;
  while (IsWordByte(At(size))) size += CharacterSize(size);
  return size;
}

// Zero if no number starts here. Digits that run into letters are a name.
std::size_t Lexer::NumberSize() const {
  const auto skip_digits = [this](std::size_t place) {
    while (IsDigit(At(place))) ++place;
    return place;
  };
  if (!IsDigit(At(0)) && !(At(0) == '.' && IsDigit(At(1)))) return 0;
  std::size_t size = skip_digits(0);
  const bool has_point = At(size) == '.';
  if (has_point) size = skip_digits(size + 1);
  if (UpperLetter(At(size)) == 'E') {
    const std::size_t exponent = size + (At(size + 1) == '-' || At(size + 1) == '+' ? 2 : 1);
    if (IsDigit(At(exponent))) return skip_digits(exponent);
  }
  return has_point || !IsWordByte(At(size)) ? size : 0;
}

std::string_view Lexer::Take(std::size_t size) {
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(taken.size());
  return taken;
}

void Lexer::SkipBlanks() {
  while (!rest_.empty()) {
    if (IsBlank(At(0))) {
      Take(1);
    } else if (At(0) == '#' || (rest_.starts_with("--") && IsBlank(At(2)))) {
      Take(rest_.find('\n'));
    } else if (rest_.starts_with("/*")) {
      if (!EnterVersionedComment()) SkipComment();
    } else if (in_versioned_comment_ && rest_.starts_with("*/")) {
      in_versioned_comment_ = false;
      Take(2);
    } else {
      return;
    }
  }
}

bool Lexer::EnterVersionedComment() {
  const bool for_mariadb = dialect_.is_mariadb() && rest_.starts_with("/*M!");
  if (!for_mariadb && At(2) != '!') return false;
  const std::size_t start = for_mariadb ? 4 : 3;
  std::size_t digits = 0;
  while (digits < 6 && IsDigit(At(start + digits))) ++digits;
  if (digits == 6 && !dialect_.is_mariadb() && !(dialect_.IsMySqlFrom(80034) && IsBlank(At(start + 6)))) digits = 5;
  if (digits < 5) digits = 0;
  const unsigned long version = digits == 0 ? 0 : std::stoul(std::string(rest_.substr(start, digits)));
  const bool for_mysql_only = !for_mariadb && version >= 50700 && version <= 99999;
  if (version > dialect_.session.server_version || (dialect_.is_mariadb() && for_mysql_only)) return false;
  Take(start + digits);
  in_versioned_comment_ = true;
  return true;
}

void Lexer::SkipComment() {
  // A versioned comment that is not run may hold a plain one.
  const bool may_nest = At(2) == '!' || (dialect_.is_mariadb() && rest_.starts_with("/*M!"));
  Take(2);
  for (int depth = 1; depth > 0;) {
    if (rest_.empty()) Unreadable("a comment does not end");
    const int step = rest_.starts_with("*/") ? -1 : may_nest && depth == 1 && rest_.starts_with("/*") ? 1 : 0;
    depth += step;
    Take(step == 0 ? 1 : 2);
  }
}

Token Lexer::Scan(bool is_qualified) {
  if (rest_.empty()) return {};
  const char first = UpperLetter(At(0));
  if (first == '`' || (first == '"' && dialect_.Has(SqlMode::kAnsiQuotes))) {
    return Name(TokenKind::kQuotedName, Quoted(first, false));
  }
  if (first == '[' && dialect_.is_mariadb() && dialect_.Has(SqlMode::kMsSql)) {
    return Name(TokenKind::kQuotedName, Quoted(']', false));
  }
  if (first == '\'' || first == '"')
    return {TokenKind::kText, Quoted(first, !dialect_.Has(SqlMode::kNoBackslashEscapes))};
  // After a dot, digits are a name.
  if (is_qualified && IsWordByte(first)) return Name(TokenKind::kWord, Take(WordSize()));
  if ((first == 'X' || first == 'B') && At(1) == '\'') {
    Take(1);
    const bool is_string = first == 'X' && dialect_.is_mariadb();
    return {is_string ? TokenKind::kBytes : TokenKind::kBits, BytesOfDigits(first, Quoted('\'', false))};
  }
  if (first == 'N' && At(1) == '\'') {
    Take(1);
    return Name(TokenKind::kWord, "_utf8mb3");
  }
  if (const std::size_t size = NumberSize(); size > 0) return {TokenKind::kNumber, std::string(Take(size))};
  if (!IsWordByte(first)) return {TokenKind::kSymbol, std::string(Take(1)), std::string(1, first)};
  const std::string_view word = Take(WordSize());
  if (word.size() > 2 && (word.starts_with("0x") || word.starts_with("0b"))) {
    const char base = UpperLetter(word[1]);
    if (AreDigitsOf(base, word.substr(2))) return {TokenKind::kBits, BytesOfDigits(base, word.substr(2))};
  }
  return Name(TokenKind::kWord, word);
}

Token Lexer::Name(TokenKind kind, std::string_view bytes) const {
  Token token{kind};
  charset_.AppendUtf8(bytes, token.text);
  if (kind == TokenKind::kWord) std::ranges::transform(token.text, std::back_inserter(token.keyword), UpperLetter);
  return token;
}

std::string Lexer::Quoted(char closer, bool has_escapes) {
  std::string content;
  Take(1);
  while (!rest_.empty()) {
    if (At(0) == closer) {
      Take(1);
      if (At(0) != closer) return content;
      content += Take(1);
    } else if (At(0) == '\\' && has_escapes && rest_.size() > 1) {
      AppendEscaped(Take(2)[1], content);
    } else {
      content += Take(CharacterSize(0));
    }
  }
  Unreadable("a quote does not end");
}

}  // namespace binlogsync::schema
