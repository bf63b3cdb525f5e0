#pragma once

#include "target/files/format.h"

// Statements for MySQL and MariaDB.
namespace binlogsync::files {

// Writes one column's values as literals.
class SqlLiteral {
 public:
  SqlLiteral(const LayoutColumn& column, const Style& style)
      : printer_(column, style), style_(style), type_(column.source.type) {}

  void Append(std::string_view cell, std::string& out);

  // A condition that holds for exactly that value in the column of that quoted name.
  void AppendMatch(std::string_view name, std::string_view cell, std::string& out);

 private:
  ValuePrinter printer_;
  const Style& style_;
  ColumnType type_;
  std::string scratch_;
};

// Whether the text can stand between quotes: the encoding has it, and no trail byte looks like a backslash, which a
// client that is unaware of the encoding would take for an escape.
bool CanQuote(std::string_view text, const Style& style, std::string& scratch);
void AppendSqlQuoted(std::string_view text, std::string& out);

std::string SqlName(const Layout& table);

// For any event about a table.
std::string DdlOf(const Event& event, const Style& style);

}  // namespace binlogsync::files
