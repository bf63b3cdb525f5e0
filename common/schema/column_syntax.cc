#include <algorithm>
#include <span>

#include "common/model/bytes.h"
#include "common/schema/catalog.h"
#include "common/schema/syntax.h"

namespace binlogsync::schema {
namespace {

struct InlineKeys {
  bool primary = false;
  bool unique = false;
};

// Without the brackets that enclose all of it.
std::span<const Token* const> Unbracketed(std::span<const Token* const> expression) {
  std::size_t opening = 0;
  while (opening < expression.size() && expression[opening]->keyword == "(") ++opening;
  std::size_t end = expression.size();
  while (end > opening && expression[end - 1]->keyword == ")") --end;
  std::size_t depth = opening;
  std::size_t enclosing = opening;
  for (const Token* token : expression.subspan(opening, end - opening)) {
    if (token->keyword == "(") ++depth;
    if (token->keyword == ")") enclosing = std::min(enclosing, --depth);
  }
  return expression.subspan(enclosing, expression.size() - 2 * enclosing);
}

// Evens out what a user's spelling and the server's most often differ in.
std::string ParseGeneration(Tokens& tokens) {
  const std::size_t start = tokens.place();
  tokens.Skip();
  const std::size_t end = tokens.place();
  std::vector<const Token*> all;
  for (tokens.Rewind(start); tokens.place() < end;) all.push_back(&tokens.Take());
  const std::span<const Token* const> expression = Unbracketed(all);
  std::string form;
  const Token none;
  for (std::size_t at = 0; at < expression.size(); ++at) {
    const Token& token = *expression[at];
    const Token& next = at + 1 < expression.size() ? *expression[at + 1] : none;
    if (token.keyword.starts_with("_UTF8") && next.kind == TokenKind::kText) continue;
    if (token.IsName() && next.keyword != "(") {
      form += GenerationTerm(token.text);
    } else if (token.IsName() || token.kind == TokenKind::kSymbol || token.kind == TokenKind::kNumber) {
      form += LowerName(token.text);
    } else {
      form += (token.kind == TokenKind::kText ? "'" : "x'") + ToHex(token.text);
    }
    form += ' ';
  }
  return form;
}

bool AcceptGeneration(Tokens& tokens, ColumnSpec& spec) {
  Column& column = spec.column;
  if (tokens.Accept("STORED|PERSISTENT")) {
    column.is_virtual = false;
    return true;
  }
  if (!tokens.Accept("GENERATED ALWAYS AS") && !tokens.Accept("AS")) return tokens.Accept("VIRTUAL");
  column.generated = true;
  if (tokens.Sees("ROW START|END")) {
    tokens.Take();
    column.generation = tokens.Take().keyword == "END" ? kRowEnd : kRowStart;
    spec.nullable = false;
  } else {
    column.is_virtual = true;
    column.generation = ParseGeneration(tokens);
  }
  return true;
}

bool AcceptTypeAttribute(Tokens& tokens, ColumnSpec& spec) {
  if (tokens.Accept("UNSIGNED|ZEROFILL")) {
    spec.column.is_unsigned = spec.column.type != ColumnType::kYear;
  } else if (tokens.Accept("BINARY")) {
    spec.charset.binary_collation = true;
  } else if (tokens.Accept("ASCII")) {
    spec.charset.charset = "latin1";
  } else if (tokens.Accept("UNICODE")) {
    spec.charset.charset = "ucs2";
  } else if (tokens.Accept("BYTE")) {
    spec.charset.charset = "binary";
  } else {
    return AcceptCharset(tokens, spec.charset);
  }
  return true;
}

void MakeSerial(ColumnSpec& spec, InlineKeys& keys) {
  spec.column.auto_increment = true;
  spec.nullable = false;
  keys.unique = true;
}

bool AcceptValueAttribute(Tokens& tokens, ColumnSpec& spec, InlineKeys& keys) {
  if (tokens.Accept("NOT NULL")) {
    spec.nullable = false;
  } else if (tokens.Accept("NULL")) {
    spec.nullable = true;
  } else if (tokens.Accept("DEFAULT")) {
    spec.default_value = ParseLiteral(tokens);
  } else if (tokens.Accept("ON UPDATE")) {
    ParseLiteral(tokens);
    spec.on_update = true;
  } else if (tokens.Accept("AUTO_INCREMENT")) {
    spec.column.auto_increment = true;
    spec.nullable = false;
  } else if (tokens.Sees("VISIBLE|INVISIBLE")) {
    spec.column.invisible = tokens.Take().keyword == "INVISIBLE";
  } else if (tokens.Accept("SERIAL DEFAULT VALUE")) {
    MakeSerial(spec, keys);
  } else if (tokens.Accept("UNIQUE KEY") || tokens.Accept("UNIQUE")) {
    keys.unique = true;
  } else if (tokens.Accept("PRIMARY KEY") || tokens.Accept("KEY")) {
    keys.primary = true;
    spec.nullable = false;
  } else {
    return false;
  }
  return true;
}

// Attributes that change neither values nor row images.
bool SkipIdleAttribute(Tokens& tokens) {
  if (tokens.Accept("COMMENT|COLUMN_FORMAT|STORAGE|SRID|ENGINE_ATTRIBUTE|SECONDARY_ENGINE_ATTRIBUTE") ||
      tokens.Accept("WITH COMPRESSION_DICTIONARY")) {
    tokens.Accept("=");
    tokens.Take();
    return true;
  }
  // COMPRESSED=zlib, REF_SYSTEM_ID=4326 and what an engine defines. ALTER has a comma before a table's options.
  if (tokens.Peek().IsName() && tokens.Sees("=", 1)) {
    for (int count = 0; count < 3; ++count) tokens.Take();
    return true;
  }
  return tokens.Accept("SIGNED|COMPRESSED|ENFORCED|ENABLE") || tokens.Accept("NOT SECONDARY|ENFORCED") ||
         tokens.Accept("WITHOUT SYSTEM VERSIONING");
}

bool AcceptColumnConstraint(Tokens& tokens, const ColumnSpec& spec, TableSpec& table) {
  const bool is_named = tokens.Accept("CONSTRAINT") && !tokens.Sees("CHECK|REFERENCES");
  const std::string name = is_named ? tokens.Name() : "";
  if (tokens.Accept("CHECK")) {
    tokens.Skip();
    table.restricts_rows = true;
  } else if (tokens.Sees("REFERENCES")) {
    // MySQL before 9 reads the clause and ignores it.
    const Dialect& dialect = tokens.dialect();
    const bool counts = dialect.is_mariadb() ? dialect.session.server_version >= 100500 : dialect.IsMySqlFrom(90000);
    TableSpec ignored;
    ParseReference(tokens, {{name, {spec.column.name}}, spec.conditional}, name, counts ? table : ignored);
  } else if (tokens.Accept("WITH SYSTEM VERSIONING")) {
    table.versioned = true;
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::string GenerationTerm(std::string_view column) { return "`" + ToHex(LowerName(column)) + "`"; }

bool IsComputedFrom(const Column& column, std::string_view name) {
  return column.generation.find(GenerationTerm(name)) != std::string::npos;
}

bool AcceptCharset(Tokens& tokens, CharsetSpec& spec) {
  const bool is_charset = tokens.Accept("CHARSET") || tokens.Accept("CHARACTER|CHAR SET");
  if (!is_charset && !tokens.Accept("COLLATE")) return false;
  tokens.Accept("=");
  // MySQL 5.7 forgets a COLLATE that comes before CHARACTER SET.
  if (is_charset && !tokens.dialect().is_mariadb() && !tokens.dialect().IsMySqlFrom(80000)) spec.collation.clear();
  (is_charset ? spec.charset : spec.collation) = tokens.Setting();
  return true;
}

void ParseColumn(Tokens& tokens, ColumnSpec spec, TableSpec& table) {
  InlineKeys keys;
  spec.column.name = tokens.ColumnName();
  if (tokens.Accept("SERIAL")) {
    spec.column.length = 8;
    spec.column.is_unsigned = true;
    MakeSerial(spec, keys);
  } else {
    ParseType(tokens, spec);
  }
  const std::size_t indexes_before = table.indexes.size();
  while (!tokens.AtItemEnd()) {
    if (AcceptTypeAttribute(tokens, spec) || AcceptValueAttribute(tokens, spec, keys) ||
        AcceptGeneration(tokens, spec) || AcceptColumnConstraint(tokens, spec, table) || SkipIdleAttribute(tokens)) {
      continue;
    }
    // The server prints all that bears on values in the known forms, so the rest is some vendor's decoration.
    if (!tokens.dialect().printed) break;
    tokens.Skip();
  }
  spec.first = tokens.Accept("FIRST");
  if (tokens.Accept("AFTER")) spec.after = tokens.Name();
  const auto add_key = [&](IndexKind kind) {
    table.indexes.insert(table.indexes.begin() + static_cast<std::ptrdiff_t>(indexes_before),
                         {.index = {"", kind, {{spec.column.name}}}, .conditional = spec.conditional});
  };
  if (keys.unique && !(keys.primary && tokens.dialect().is_mariadb())) add_key(IndexKind::kUnique);
  if (keys.primary) add_key(IndexKind::kPrimary);
  table.columns.push_back(std::move(spec));
}

}  // namespace binlogsync::schema
