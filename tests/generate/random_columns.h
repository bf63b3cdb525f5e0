#pragma once

#include <string>

#include "common/model/table.h"
#include "tests/generate/dice.h"

namespace binlogsync::test {

// The server that statements are made for.
struct ServerKind {
  bool is_mariadb = false;
  std::uint32_t version = 0;

  [[nodiscard]] bool IsMySql8() const { return !is_mariadb && version >= 80000; }
};

// Any of the types that the server has, the common ones more often.
ColumnType RandomType(Dice& dice, ServerKind server);

// The same type or one that holds similar values, so that a change to it may well widen the column.
ColumnType RelatedType(Dice& dice, ColumnType type);

// A type with its sizes and character set, in one of its spellings, and perhaps NULL, NOT NULL and a default.
std::string RandomDefinition(Dice& dice, ColumnType type, ServerKind server);

// A literal that most columns of the type can hold.
std::string RandomLiteral(Dice& dice, ColumnType type);

// A character set, a collation or both, as for a column or a table.
std::string RandomCharset(Dice& dice);

}  // namespace binlogsync::test
