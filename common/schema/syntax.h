#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "common/model/table.h"
#include "common/schema/tokens.h"

// What CREATE TABLE and ALTER TABLE say, before it is held against a table. The parsers throw for unknown syntax.
namespace binlogsync::schema {

// Column::generation of the columns that bound a row's life.
inline constexpr std::string_view kRowStart = "ROW START";
inline constexpr std::string_view kRowEnd = "ROW END";

// How a column stands in Column::generation.
std::string GenerationTerm(std::string_view column);

struct Literal {
  enum class Kind : std::uint8_t { kNull, kNumber, kText, kBits, kNow, kToday, kEmptyJson, kExpression };

  Kind kind = Kind::kExpression;
  std::string text;             // A number with its sign, a string's bytes, or "[]" or "{}".
  std::string charset;          // Of `text`, for a string.
  std::uint32_t precision = 0;  // Of NOW().
  bool is_typed = false;        // As in DATE '2020-01-02'.
  bool is_introduced = false;   // As in _latin1'a'.
  bool in_brackets = false;
};

// Either may be "default".
struct CharsetSpec {
  std::string charset;
  std::string collation;
  bool binary_collation = false;

  [[nodiscard]] bool empty() const { return charset.empty() && collation.empty() && !binary_collation; }
};

struct ColumnSpec {
  Column column;  // What needs no resolving: all but the character set, labels, nullability and default.
  CharsetSpec charset;
  std::optional<std::uint32_t> least_length;  // Of TEXT(n) and BLOB(n).
  std::vector<Literal> labels;
  std::optional<bool> nullable;
  std::optional<Literal> default_value;
  bool on_update = false;
  std::string replaces;      // The column that CHANGE or MODIFY names.
  bool conditional = false;  // IF EXISTS or IF NOT EXISTS.
  bool first = false;
  std::string after;
};

// RENAME COLUMN, or ALTER COLUMN that sets the visibility or else sets or drops a default.
struct ColumnEdit {
  std::string column;
  std::string new_name;
  std::optional<Literal> default_value;
  bool conditional = false;
  std::optional<bool> invisible;
};

struct IndexSpec {
  Index index;  // Its name is empty if the server is to make one.
  bool using_hash = false;
  bool conditional = false;
  std::string period;  // Of WITHOUT OVERLAPS.
};

struct ForeignKeySpec {
  ForeignKey key;  // Its name is empty if the server is to make one.
  bool conditional = false;
};

struct DropSpec {
  enum class Kind : std::uint8_t { kColumn, kIndex, kForeignKey, kConstraint };

  Kind kind = Kind::kColumn;
  std::string name;
  bool conditional = false;
};

struct IndexRename {
  std::string from;
  std::string to;
  bool conditional = false;
};

struct PeriodSpec {
  std::string name;
  std::vector<std::string> columns;
};

// CREATE TABLE is a change to a table that has nothing yet.
struct TableSpec {
  TableName name;
  std::vector<ColumnSpec> columns;
  std::vector<ColumnEdit> column_edits;
  std::vector<IndexSpec> indexes;
  std::vector<IndexRename> index_renames;
  std::vector<ForeignKeySpec> foreign_keys;
  std::vector<PeriodSpec> periods;
  std::vector<DropSpec> drops;
  CharsetSpec default_charset;
  CharsetSpec convert_to;
  std::string engine;
  std::optional<bool> versioned;
  bool is_sequence = false;
  bool is_copy = false;                     // CREATE TABLE LIKE.
  bool ignore = false;                      // ALTER IGNORE.
  bool restricts_rows = false;              // It has a check or a partitioning, which a row may fail.
  std::optional<TableName> new_name;        // RENAME TO.
  std::size_t clauses = 0;                  // Of an ALTER.
  std::string row_doubt;                    // Why rows may have come or gone.
  std::string unreadable;                   // Why a clause was not understood.
  std::optional<TableName> filled_table;    // It got a partition's rows.
  std::optional<TableName> absorbed_table;  // It became a partition.

  [[nodiscard]] bool Drops(DropSpec::Kind kind, std::string_view dropped) const {
    return std::ranges::any_of(drops,
                               [&](const DropSpec& drop) { return drop.kind == kind && SameName(drop.name, dropped); });
  }
};

Literal ParseLiteral(Tokens& tokens);

// CHARACTER SET or COLLATE with its name, if one is next.
bool AcceptCharset(Tokens& tokens, CharsetSpec& spec);

void ParseType(Tokens& tokens, ColumnSpec& spec);

// A column's name, type, attributes and place. `spec` has what the clause said before them.
void ParseColumn(Tokens& tokens, ColumnSpec spec, TableSpec& table);

// From REFERENCES on. Also adds the index that the key implies, under `index_name`.
void ParseReference(Tokens& tokens, ForeignKeySpec spec, const std::string& index_name, TableSpec& table);

// An index, a constraint or a period, if one is next.
bool AcceptConstraint(Tokens& tokens, TableSpec& table);

// A bracketed list of columns and constraints.
void ParseElements(Tokens& tokens, bool conditional, TableSpec& table);

bool AcceptTableOption(Tokens& tokens, TableSpec& table);

// What follows the name in CREATE TABLE.
void ParseCreateBody(Tokens& tokens, TableSpec& table);

// What follows the name in ALTER TABLE. A clause that is not understood sets `unreadable`, and the rest is still read.
void ParseAlterClauses(Tokens& tokens, TableSpec& table);

// From the word after CREATE [OR REPLACE] on. Sets the table's name first.
void ParseCreateIndex(Tokens& tokens, bool or_replace, TableSpec& table);

// MariaDB's WAIT n and NOWAIT.
void SkipWait(Tokens& tokens);

}  // namespace binlogsync::schema
