#pragma once

#include <string>
#include <string_view>

#include "common/schema/dialect.h"
#include "common/text/charset.h"

namespace binlogsync::schema {

enum class TokenKind : std::uint8_t {
  kEnd,
  kWord,        // A keyword or a bare name, in UTF-8.
  kQuotedName,  // In UTF-8.
  kText,        // In the client's character set, with escapes resolved.
  kNumber,      // As written, with no sign.
  kBits,        // The bytes of a hexadecimal or binary literal, which also stands for a number.
  kBytes,       // The same where it is only a string: MariaDB's x'41'.
  kSymbol,      // One character.
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string text;
  std::string keyword;  // A word in upper case, or a symbol; empty for other kinds.

  [[nodiscard]] bool IsName() const { return kind == TokenKind::kWord || kind == TokenKind::kQuotedName; }
};

inline bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }

// Splits a statement as its server did. Comments are left out, bar the versioned ones that the server ran.
class Lexer {
 public:
  // Borrows both.
  Lexer(std::string_view statement, const Dialect& dialect);

  // Throws for a quote or a comment that does not end.
  Token Next();

 private:
  [[nodiscard]] char At(std::size_t place) const { return place < rest_.size() ? rest_[place] : '\0'; }
  [[nodiscard]] std::size_t CharacterSize(std::size_t place) const;
  [[nodiscard]] std::size_t WordSize() const;
  [[nodiscard]] std::size_t NumberSize() const;
  std::string_view Take(std::size_t size);
  void SkipBlanks();
  bool EnterVersionedComment();
  void SkipComment();
  Token Scan(bool is_qualified);
  Token Name(TokenKind kind, std::string_view bytes) const;
  std::string Quoted(char closer, bool has_escapes);

  std::string_view rest_;
  const Dialect& dialect_;
  const text::Charset& charset_;
  bool in_versioned_comment_ = false;
  bool after_name_ = false;
  bool after_qualifier_ = false;
};

}  // namespace binlogsync::schema
