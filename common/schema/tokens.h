#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "common/schema/lexer.h"

namespace binlogsync::schema {

// A parser's place in a statement, which is split only as far as it is read.
//
// A pattern is keywords and symbols in upper case, with spaces between those in a row and `|` between alternatives for
// one token: "DROP INDEX|KEY". Whatever expects something throws if it is not there.
class Tokens {
 public:
  // Borrows both.
  Tokens(std::string_view statement, const Dialect& dialect) : dialect_(dialect), lexer_(statement, dialect) {}

  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] std::size_t place() const { return place_; }
  void Rewind(std::size_t place) { place_ = place; }

  // Tokens live as long as this object.
  const Token& Peek(std::size_t ahead = 0);
  const Token& Take();
  bool AtEnd() { return Peek().kind == TokenKind::kEnd || Sees(";"); }
  // At the end of an item of a list.
  bool AtItemEnd() { return AtEnd() || Sees(",|)"); }

  bool Sees(std::string_view pattern, std::size_t ahead = 0) { return Match(pattern, ahead) > 0; }
  bool Accept(std::string_view pattern);
  void Expect(std::string_view pattern);

  // Passes a token, or a bracket with all that it holds.
  void Skip();
  void SkipItem();

  std::string Name();
  // A name or a string that names a character set, a collation or an engine, in canonical form.
  std::string Setting();
  std::string DatabaseName();
  TableName QualifiedName(const std::string& default_database);
  TableName QualifiedName() { return QualifiedName(dialect_.session.database); }
  // The last part of a column's name, which may be led by its table's.
  std::string ColumnName();
  // In brackets.
  std::vector<std::string> NameList();
  std::uint32_t Count();

 private:
  // How many tokens the pattern takes; zero if it does not match.
  std::size_t Match(std::string_view pattern, std::size_t ahead);

  const Dialect& dialect_;
  Lexer lexer_;
  std::deque<Token> read_;
  std::size_t place_ = 0;
};

}  // namespace binlogsync::schema
