#include "common/schema/syntax.h"

namespace binlogsync::schema {
namespace {

// Returns whether `pattern` was passed, within brackets or not.
bool SkipToEnd(Tokens& tokens, std::string_view pattern = "") {
  bool seen = false;
  for (; !tokens.AtEnd(); tokens.Take()) seen = seen || tokens.Sees(pattern);
  return seen;
}

// These clauses end a statement.
bool AcceptPartitionClause(Tokens& tokens, TableSpec& table) {
  if (tokens.Accept("DROP|TRUNCATE PARTITION")) {
    table.row_doubt = "a partition's rows were removed";
  } else if (tokens.Accept("DISCARD|IMPORT PARTITION|TABLESPACE")) {
    table.row_doubt = "a tablespace was discarded or imported";
  } else if (tokens.Accept("EXCHANGE|CONVERT PARTITION")) {
    table.row_doubt = "a partition's rows moved between tables";
    tokens.Name();
    tokens.Expect("WITH|TO TABLE");
    table.filled_table = tokens.QualifiedName();
  } else if (tokens.Accept("CONVERT TABLE")) {
    table.row_doubt = "another table became a partition";
    table.absorbed_table = tokens.QualifiedName();
  } else if (tokens.Accept("REORGANIZE PARTITION")) {
    // The server silently deletes the rows whose values the new lists leave out.
    if (SkipToEnd(tokens, "VALUES IN")) table.row_doubt = "list partitions were reorganized";
  } else if (tokens.Accept("PARTITION BY")) {
    table.restricts_rows = true;
  } else if (!tokens.Accept("ADD|COALESCE|ANALYZE|CHECK|OPTIMIZE|REBUILD|REPAIR PARTITION") &&
             !tokens.Accept("REMOVE|UPGRADE PARTITIONING")) {
    return false;
  }
  SkipToEnd(tokens);
  return true;
}

void ParseAdd(Tokens& tokens, TableSpec& table) {
  if (tokens.Accept("SYSTEM VERSIONING")) {
    table.versioned = true;
    return;
  }
  if (!tokens.Accept("COLUMN") && AcceptConstraint(tokens, table)) return;
  const bool conditional = tokens.Accept("IF NOT EXISTS");
  if (tokens.Sees("(")) {
    ParseElements(tokens, conditional, table);
  } else {
    ParseColumn(tokens, {.conditional = conditional}, table);
  }
}

void ParseChange(Tokens& tokens, bool renames, TableSpec& table) {
  tokens.Accept("COLUMN");
  ColumnSpec spec{.conditional = tokens.Accept("IF EXISTS")};
  const std::size_t start = tokens.place();
  spec.replaces = tokens.ColumnName();
  if (!renames) tokens.Rewind(start);
  ParseColumn(tokens, std::move(spec), table);
}

void ParseDrop(Tokens& tokens, TableSpec& table) {
  using enum DropSpec::Kind;
  const auto drop = [&](DropSpec::Kind kind) {
    const bool conditional = tokens.Accept("IF EXISTS");
    table.drops.push_back({kind, tokens.ColumnName(), conditional});
  };
  if (tokens.Accept("SYSTEM VERSIONING")) {
    table.versioned = false;
  } else if (tokens.Accept("PRIMARY KEY")) {
    table.drops.push_back({kIndex, "PRIMARY"});
  } else if (tokens.Accept("FOREIGN KEY")) {
    drop(kForeignKey);
  } else if (tokens.Accept("INDEX|KEY")) {
    drop(kIndex);
  } else if (tokens.Accept("CONSTRAINT")) {
    drop(kConstraint);
  } else if (tokens.Accept("CHECK") || tokens.Accept("PERIOD FOR") || tokens.Accept("PERIOD IF EXISTS FOR")) {
    tokens.Name();
  } else {
    tokens.Accept("COLUMN");
    drop(kColumn);
    tokens.Accept("RESTRICT|CASCADE");
  }
}

void ParseAlterItem(Tokens& tokens, TableSpec& table) {
  if (tokens.Accept("INDEX|KEY|CHECK|CONSTRAINT")) {
    tokens.SkipItem();
    return;
  }
  tokens.Accept("COLUMN");
  ColumnEdit edit{.conditional = tokens.Accept("IF EXISTS")};
  edit.column = tokens.ColumnName();
  if (tokens.Accept("SET VISIBLE")) {
    edit.invisible = false;
  } else if (tokens.Accept("SET INVISIBLE")) {
    edit.invisible = true;
  } else if (!tokens.Accept("DROP DEFAULT")) {
    tokens.Expect("SET DEFAULT");
    edit.default_value = ParseLiteral(tokens);
  }
  table.column_edits.push_back(std::move(edit));
}

void ParseRename(Tokens& tokens, TableSpec& table) {
  const bool of_column = tokens.Accept("COLUMN");
  if (!of_column && !tokens.Accept("INDEX|KEY")) {
    tokens.Accept("TO|AS|=");
    table.new_name = tokens.QualifiedName();
    return;
  }
  const bool conditional = tokens.Accept("IF EXISTS");
  const std::string from = tokens.Name();
  tokens.Expect("TO");
  if (of_column) {
    table.column_edits.push_back({from, tokens.Name(), std::nullopt, conditional});
  } else {
    table.index_renames.push_back({from, tokens.Name(), conditional});
  }
}

void ParseClause(Tokens& tokens, TableSpec& table) {
  if (AcceptPartitionClause(tokens, table)) return;
  if (tokens.Accept("ADD")) {
    ParseAdd(tokens, table);
  } else if (tokens.Sees("CHANGE|MODIFY")) {
    ParseChange(tokens, tokens.Take().keyword == "CHANGE", table);
  } else if (tokens.Accept("DROP")) {
    ParseDrop(tokens, table);
  } else if (tokens.Accept("ALTER")) {
    ParseAlterItem(tokens, table);
  } else if (tokens.Accept("RENAME")) {
    ParseRename(tokens, table);
  } else if (tokens.Accept("CONVERT TO")) {
    table.convert_to = {};
    while (AcceptCharset(tokens, table.convert_to)) {
    }
  } else if (tokens.Accept("ORDER BY")) {
    do {
      tokens.ColumnName();
      tokens.Accept("ASC|DESC");
    } while (tokens.Accept(","));
  } else if (!tokens.Accept("FORCE|SECONDARY_LOAD|SECONDARY_UNLOAD") && !tokens.Accept("ENABLE|DISABLE KEYS") &&
             !tokens.Accept("WITH|WITHOUT VALIDATION") && !AcceptTableOption(tokens, table)) {
    Unreadable("ALTER TABLE has an unknown clause");
  }
}

}  // namespace

void ParseAlterClauses(Tokens& tokens, TableSpec& table) {
  SkipWait(tokens);
  for (; !tokens.AtEnd(); tokens.Accept(",")) {
    const std::size_t start = tokens.place();
    ++table.clauses;
    try {
      ParseClause(tokens, table);
    } catch (const Error& error) {
      // A later clause may rename the table.
      table.unreadable = error.what();
      tokens.Rewind(start);
      tokens.Skip();
      tokens.SkipItem();
    }
  }
}

}  // namespace binlogsync::schema
