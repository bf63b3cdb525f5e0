#include "miner/binlog/annotation.h"

#include <bit>
#include <utility>

#include "common/schema/lexer.h"

namespace binlogsync::binlog {
namespace {

// Enough for the comments that come before a statement's verb.
constexpr std::size_t kAnnotationBytes = 16384;

bool OmitsColumns(const RowsEvent& rows) {
  std::size_t logged = 0;
  for (const char bits : rows.logged_after) logged += std::popcount(static_cast<unsigned char>(bits));
  return logged < rows.columns;
}

// REPLACE may come late, as in LOAD DATA and after SET STATEMENT. Before a bracket it is the function.
bool ReplacesRows(std::string_view statement) {
  static const SessionContext kSession{.is_mariadb = true, .server_version = UINT32_MAX};
  static const schema::Dialect kDialect(kSession);
  try {
    schema::Lexer lexer(statement, kDialect);
    for (schema::Token token = lexer.Next(); token.kind != schema::TokenKind::kEnd; token = lexer.Next()) {
      if (token.keyword == "UPDATE" || token.keyword == "INSERT") return false;
      if (token.keyword == "REPLACE" && lexer.Next().keyword != "(") return true;
    }
  } catch (const Error&) {
    // It was cut within a quote.
  }
  return false;
}

}  // namespace

void Annotation::OnStatement(std::string_view text) {
  start_ = text.substr(0, kAnnotationBytes);
  tables_ = 0;
  has_rows_ = false;
}

void Annotation::OnTableMap() {
  if (has_rows_) OnStatement("");  // Of a session that has annotations turned off.
  ++tables_;
}

Annotation::Omitted Annotation::OnRows(const RowsEvent& rows) {
  has_rows_ = true;
  if (start_.empty() || rows.operation != RowOperation::kUpdate || !OmitsColumns(rows) || !ReplacesRows(start_)) {
    return Omitted::kKeptValues;
  }
  // With more tables, these may be the rows of a trigger's UPDATE.
  return tables_ == 1 ? Omitted::kDefaults : Omitted::kUnknown;
}

}  // namespace binlogsync::binlog
