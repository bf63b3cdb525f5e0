#include "common/schema/tokens.h"

#include <algorithm>
#include <charconv>

namespace binlogsync::schema {
namespace {

std::string_view TakeUntil(char separator, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

bool IsAmong(std::string_view keyword, std::string_view alternatives) {
  while (!alternatives.empty()) {
    if (TakeUntil('|', alternatives) == keyword) return true;
  }
  return false;
}

}  // namespace

const Token& Tokens::Peek(std::size_t ahead) {
  while (read_.size() <= place_ + ahead) read_.push_back(lexer_.Next());
  return read_[place_ + ahead];
}

const Token& Tokens::Take() {
  if (Peek().kind == TokenKind::kEnd) Unreadable("the statement ends early");
  return read_[place_++];
}

std::size_t Tokens::Match(std::string_view pattern, std::size_t ahead) {
  std::size_t count = 0;
  for (; !pattern.empty(); ++count) {
    if (!IsAmong(Peek(ahead + count).keyword, TakeUntil(' ', pattern))) return 0;
  }
  return count;
}

bool Tokens::Accept(std::string_view pattern) {
  const std::size_t count = Match(pattern, 0);
  place_ += count;
  return count > 0;
}

void Tokens::Expect(std::string_view pattern) {
  if (!Accept(pattern)) Unreadable("unknown syntax stands in place of " + std::string(pattern));
}

void Tokens::Skip() {
  int depth = 0;
  do {
    const std::string& keyword = Take().keyword;
    depth += keyword == "(" ? 1 : keyword == ")" ? -1 : 0;
  } while (depth > 0);
}

void Tokens::SkipItem() {
  while (!AtItemEnd()) Skip();
}

std::string Tokens::Name() {
  if (!Peek().IsName()) Unreadable("unknown syntax stands in place of a name");
  return Take().text;
}

std::string Tokens::Setting() { return text::CanonicalName(Peek().kind == TokenKind::kText ? Take().text : Name()); }

std::string Tokens::DatabaseName() { return dialect_.ignore_name_case ? LowerName(Name()) : Name(); }

TableName Tokens::QualifiedName(const std::string& default_database) {
  Accept(".");
  TableName name{default_database, Name()};
  if (Accept(".")) name = {name.table, Name()};
  return dialect_.ignore_name_case ? TableName{LowerName(name.database), LowerName(name.table)} : name;
}

std::string Tokens::ColumnName() {
  Accept(".");
  std::string name = Name();
  while (Accept(".")) name = Name();
  return name;
}

std::vector<std::string> Tokens::NameList() {
  std::vector<std::string> names;
  Expect("(");
  do {
    names.push_back(Name());
    SkipItem();
  } while (Accept(","));
  Expect(")");
  return names;
}

std::uint32_t Tokens::Count() {
  const Token& token = Take();
  std::uint32_t count = 0;
  const auto read = std::from_chars(token.text.data(), token.text.data() + token.text.size(), count);
  if (token.kind != TokenKind::kNumber || read.ec != std::errc{})
    Unreadable("unknown syntax stands in place of a size");
  return count;
}

}  // namespace binlogsync::schema
