#include "common/schema/syntax.h"

namespace binlogsync::schema {
namespace {

// VECTOR is no reserved word, so it may be a column's name.
bool SeesVectorIndex(Tokens& tokens) {
  return tokens.Sees("VECTOR INDEX|KEY|(") ||
         (tokens.Sees("VECTOR") && tokens.Sees("(", 2) && tokens.Peek(3).IsName() && !tokens.Sees("AS", 1));
}

std::optional<IndexKind> AcceptIndexKind(Tokens& tokens) {
  if (tokens.Accept("PRIMARY KEY")) return IndexKind::kPrimary;
  std::optional<IndexKind> kind;
  if (tokens.Accept("UNIQUE")) {
    kind = IndexKind::kUnique;
  } else if (tokens.Accept("FULLTEXT")) {
    kind = IndexKind::kFullText;
  } else if (tokens.Accept("SPATIAL")) {
    kind = IndexKind::kSpatial;
  } else if (tokens.dialect().is_mariadb() && SeesVectorIndex(tokens)) {
    tokens.Take();
    kind = IndexKind::kVector;
  }
  if (tokens.Accept("INDEX|KEY") && !kind) kind = IndexKind::kPlain;
  return kind;
}

bool AcceptAlgorithm(Tokens& tokens, IndexSpec& spec) {
  if (!tokens.Sees("USING|TYPE BTREE|HASH|RTREE")) return false;
  tokens.Take();
  spec.using_hash = tokens.Take().keyword == "HASH";
  return true;
}

void ParseIndexParts(Tokens& tokens, IndexSpec& spec) {
  tokens.Expect("(");
  do {
    IndexPart part;
    if (!tokens.Sees("(")) {
      part.column = tokens.Name();
      if (tokens.Accept("(")) {
        part.prefix = tokens.Count();
        tokens.Expect(")");
      }
    }
    // Older servers read DESC and ignore it.
    const Dialect& dialect = tokens.dialect();
    part.descending =
        tokens.Accept("DESC") && dialect.session.server_version >= (dialect.is_mariadb() ? 100800U : 80000U);
    if (tokens.Accept("WITHOUT OVERLAPS")) {
      spec.period = part.column;
    } else {
      spec.index.parts.push_back(part);
    }
    tokens.SkipItem();
  } while (tokens.Accept(","));
  tokens.Expect(")");
  // ALTER has no comma before a change of partitioning.
  while (!tokens.AtItemEnd() && !tokens.Sees("PARTITION BY") && !tokens.Sees("REMOVE PARTITIONING")) {
    if (!AcceptAlgorithm(tokens, spec)) tokens.Skip();
  }
}

void ParseIndexName(Tokens& tokens, IndexSpec& spec) {
  spec.conditional = tokens.Accept("IF NOT EXISTS") || spec.conditional;
  if (!tokens.Sees("(|USING")) spec.index.name = tokens.ColumnName();
  AcceptAlgorithm(tokens, spec);
}

ForeignKeyAction ParseAction(Tokens& tokens) {
  if (tokens.Accept("CASCADE")) return ForeignKeyAction::kCascade;
  if (tokens.Accept("SET NULL")) return ForeignKeyAction::kSetNull;
  // InnoDB takes SET DEFAULT for RESTRICT.
  if (!tokens.Accept("NO ACTION") && !tokens.Accept("SET DEFAULT")) tokens.Expect("RESTRICT");
  return ForeignKeyAction::kNone;
}

void ParseForeignKey(Tokens& tokens, const std::string& constraint, bool conditional, TableSpec& table) {
  ForeignKeySpec spec{.conditional = tokens.Accept("IF NOT EXISTS") || conditional};
  std::string index_name = tokens.Sees("(") ? "" : tokens.Name();
  const Dialect& dialect = tokens.dialect();
  const bool has_two_names = !index_name.empty() && (!constraint.empty() || !dialect.is_mariadb());
  if (has_two_names && !dialect.IsMySqlFrom(80000) && !dialect.session.foreign_key_checks) {
    table.unreadable = "the server names a new foreign key after its index only if it alters the table in place";
  }
  if (!constraint.empty()) index_name = constraint;
  spec.key.name = dialect.is_mariadb() ? index_name : constraint;
  spec.key.columns = tokens.NameList();
  ParseReference(tokens, std::move(spec), index_name, table);
}

bool AcceptPeriod(Tokens& tokens, TableSpec& table) {
  if (!tokens.Accept("PERIOD FOR") && !tokens.Accept("PERIOD IF NOT EXISTS FOR")) return false;
  table.periods.push_back({tokens.Name(), tokens.NameList()});
  table.restricts_rows = true;
  return true;
}

}  // namespace

void ParseReference(Tokens& tokens, ForeignKeySpec spec, const std::string& index_name, TableSpec& table) {
  ForeignKey& key = spec.key;
  tokens.Expect("REFERENCES");
  key.parent = tokens.QualifiedName(table.name.database);
  if (tokens.Sees("(")) key.parent_columns = tokens.NameList();
  for (;;) {
    if (tokens.Accept("ON DELETE")) {
      key.on_delete = ParseAction(tokens);
    } else if (tokens.Accept("ON UPDATE")) {
      key.on_update = ParseAction(tokens);
    } else if (!tokens.Accept("MATCH FULL|PARTIAL|SIMPLE")) {
      break;
    }
  }
  IndexSpec implied{.index = {.name = index_name, .implied = true}, .conditional = spec.conditional};
  for (const std::string& column : key.columns) implied.index.parts.push_back({column});
  if (!tokens.dialect().printed) table.indexes.push_back(std::move(implied));
  table.foreign_keys.push_back(std::move(spec));
  table.restricts_rows = true;
}

bool AcceptConstraint(Tokens& tokens, TableSpec& table) {
  if (AcceptPeriod(tokens, table)) return true;
  IndexSpec spec;
  if (tokens.Accept("CONSTRAINT")) {
    spec.conditional = tokens.Accept("IF NOT EXISTS");
    if (!tokens.Sees("PRIMARY|UNIQUE|FOREIGN|CHECK")) spec.index.name = tokens.Name();
  }
  if (tokens.Accept("CHECK")) {
    tokens.Skip();
    if (!tokens.Accept("NOT ENFORCED")) tokens.Accept("ENFORCED");
    table.restricts_rows = true;
  } else if (tokens.Accept("FOREIGN KEY")) {
    ParseForeignKey(tokens, spec.index.name, spec.conditional, table);
  } else if (const auto kind = AcceptIndexKind(tokens)) {
    spec.index.kind = *kind;
    ParseIndexName(tokens, spec);
    ParseIndexParts(tokens, spec);
    table.indexes.push_back(std::move(spec));
  } else {
    return false;
  }
  return true;
}

void ParseCreateIndex(Tokens& tokens, bool or_replace, TableSpec& table) {
  IndexSpec spec;
  spec.index.kind = AcceptIndexKind(tokens).value_or(IndexKind::kPlain);
  ParseIndexName(tokens, spec);
  tokens.Expect("ON");
  table.name = tokens.QualifiedName();
  ParseIndexParts(tokens, spec);
  if (or_replace) table.drops.push_back({DropSpec::Kind::kIndex, spec.index.name, true});
  table.indexes.push_back(std::move(spec));
}

}  // namespace binlogsync::schema
