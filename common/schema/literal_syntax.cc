#include "common/schema/syntax.h"

namespace binlogsync::schema {
namespace {

// The character set that a word such as _latin1 gives to the string after it.
std::string AcceptIntroducer(Tokens& tokens) {
  const Token& word = tokens.Peek();
  if (!word.keyword.starts_with('_') || !text::IsCharset(word.text.substr(1))) return "";
  return text::CanonicalName(tokens.Take().text.substr(1));
}

Literal ParseText(Tokens& tokens, const std::string& introduced) {
  const Dialect& dialect = tokens.dialect();
  Literal literal{.kind = Literal::Kind::kText, .charset = introduced, .is_introduced = !introduced.empty()};
  while (tokens.Peek().kind == TokenKind::kText) literal.text += tokens.Take().text;
  if (literal.text.empty() && dialect.EmptyTextIsNull()) return {Literal::Kind::kNull};
  if (!introduced.empty()) {
    // The server prints such strings in the wrong character set.
    return dialect.printed && !text::IsAsciiWithoutNul(literal.text) ? Literal{} : literal;
  }
  literal.charset = dialect.connection_charset;
  if (dialect.client_charset != literal.charset && dialect.client_charset != "binary" && literal.charset != "binary") {
    literal.text = text::FromUtf8(literal.charset, text::ToUtf8(dialect.client_charset, literal.text).text).text;
  }
  return literal;
}

Literal ParseClock(Tokens& tokens, Literal::Kind kind) {
  Literal literal{kind};
  if (tokens.Accept("(")) {
    if (!tokens.Sees(")")) literal.precision = tokens.Count();
    tokens.Expect(")");
  }
  return literal;
}

Literal ParseBareLiteral(Tokens& tokens) {
  using enum Literal::Kind;
  if (tokens.Accept("NULL")) return {kNull};
  if (tokens.Accept("TRUE")) return {kNumber, "1"};
  if (tokens.Accept("FALSE")) return {kNumber, "0"};
  if (tokens.Accept("CURRENT_TIMESTAMP|NOW|LOCALTIME|LOCALTIMESTAMP")) return ParseClock(tokens, kNow);
  if (tokens.Accept("CURRENT_DATE|CURDATE")) return ParseClock(tokens, kToday);
  if (tokens.Accept("JSON_ARRAY ( )")) return {kEmptyJson, "[]"};
  if (tokens.Accept("JSON_OBJECT ( )")) return {kEmptyJson, "{}"};
  const bool is_typed = tokens.Peek(1).kind == TokenKind::kText && tokens.Accept("DATE|TIME|TIMESTAMP");
  const std::string introduced = AcceptIntroducer(tokens);
  if (tokens.Peek().kind == TokenKind::kText) {
    Literal literal = ParseText(tokens, introduced);
    literal.is_typed = is_typed;
    return literal;
  }
  bool negative = false;
  while (tokens.Sees("-|+")) negative = negative != (tokens.Take().text == "-");
  const Token& token = tokens.Peek();
  if (token.kind == TokenKind::kNumber) return {kNumber, (negative ? "-" : "") + tokens.Take().text};
  if (!negative && (token.kind == TokenKind::kBits || token.kind == TokenKind::kBytes)) {
    const bool is_string = token.kind == TokenKind::kBytes || !introduced.empty();
    return {.kind = is_string ? kText : kBits,
            .text = tokens.Take().text,
            .charset = introduced.empty() ? "binary" : introduced,
            .is_introduced = !introduced.empty()};
  }
  // MariaDB needs no brackets around a call, a column, a variable or a sequence's value.
  if (tokens.Accept("CASE")) {
    while (!tokens.Accept("END")) tokens.Skip();
    return {};
  }
  while (tokens.Accept("@") || tokens.Accept("NEXT|PREVIOUS VALUE FOR")) {
  }
  if (!tokens.Sees("(")) tokens.ColumnName();
  if (tokens.Sees("(")) tokens.Skip();
  return {};
}

}  // namespace

Literal ParseLiteral(Tokens& tokens) {
  if (!tokens.Sees("(")) return ParseBareLiteral(tokens);
  const std::size_t start = tokens.place();
  tokens.Skip();
  const std::size_t end = tokens.place();
  tokens.Rewind(start);
  std::size_t depth = 0;
  while (tokens.Accept("(")) ++depth;
  Literal literal;
  if (tokens.Peek().kind != TokenKind::kSymbol || tokens.Sees("-|+")) literal = ParseBareLiteral(tokens);
  if (tokens.place() + depth != end) literal = {};
  tokens.Rewind(end);
  literal.in_brackets = true;
  return literal;
}

}  // namespace binlogsync::schema
