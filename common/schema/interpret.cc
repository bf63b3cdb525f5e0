#include <algorithm>
#include <set>

#include "common/schema/catalog.h"
#include "common/schema/classify.h"
#include "common/schema/columns.h"
#include "common/schema/kept_values.h"

namespace binlogsync::schema {
namespace {

using Effects = std::vector<Effect>;

// The server logs a text of its own for CREATE ... SELECT and for a generated primary key, in UTF-8 whatever the event
// says. A dump looks the same, and is taken for such a text: at worst a label or a default is then needlessly unsure.
bool IsPrintedByServer(std::string_view statement, const Dialect& dialect) {
  const std::string_view first_line = statement.substr(0, statement.find('\n'));
  const std::string_view rest = statement.substr(first_line.size());
  return first_line.starts_with("CREATE ") && first_line.ends_with(" (") &&
         (rest.starts_with("\n  `") || rest.starts_with("\n  \"")) &&
         (dialect.client_charset.starts_with("utf8") || !text::ToUtf8("utf8mb4", statement).replaced);
}

UnloggedWrite NamesIn(std::string_view statement, const Dialect& dialect) {
  const auto fold = [&](const std::string& name) { return dialect.ignore_name_case ? LowerName(name) : name; };
  std::set<TableName> names;
  try {
    Lexer lexer(statement, dialect);
    std::string qualifier;
    bool after_dot = false;
    for (Token token = lexer.Next(); token.kind != TokenKind::kEnd; token = lexer.Next()) {
      if (token.IsName()) {
        names.insert({fold(after_dot && !qualifier.empty() ? qualifier : dialect.session.database), fold(token.text)});
      }
      after_dot = token.keyword == ".";
      if (!after_dot) qualifier = token.IsName() ? token.text : "";
    }
  } catch (const Error&) {
    // The names before a quote that does not end are all there is to tell.
  }
  return {{names.begin(), names.end()}};
}

bool KeepsPlaces(const std::vector<ColumnOrigin>& origins) {
  for (std::size_t place = 0; place < origins.size(); ++place) {
    if (origins[place].place_before != place) return false;
  }
  return true;
}

// Reads one statement. Throws if it cannot tell which tables the statement is about.
class Interpreter {
 public:
  Interpreter(std::string_view statement, const Dialect& dialect, const Catalog& catalog)
      : statement_(statement),
        dialect_(dialect),
        catalog_(catalog),
        tokens_(statement, dialect),
        head_(ParseHead(tokens_)) {}

  Effects Run() {
    switch (head_.verb) {
      case Verb::kHarmless: return {};
      case Verb::kWrite: break;
      case Verb::kCreateTable: return CreateTable();
      case Verb::kAlterTable:
      case Verb::kCreateIndex:
      case Verb::kDropIndex: return AlterTable();
      case Verb::kDropTable: return DropTables();
      case Verb::kReplaceWithSequence: return Dropped(tokens_.QualifiedName());
      case Verb::kTruncateTable: return TruncateTable();
      case Verb::kRenameTable: return RenameTables();
      case Verb::kRepairTable: return RepairTables();
      case Verb::kCreateDatabase: return CreateDatabase();
      case Verb::kAlterDatabase: return AlterDatabase();
      case Verb::kDropDatabase: tokens_.Accept("IF EXISTS"); return {DatabaseDropped{tokens_.DatabaseName()}};
    }
    return {NamesIn(statement_, dialect_)};
  }

 private:
  void RequireKnownQuoting() const {
    const bool has_backslash = statement_.find('\\') != std::string_view::npos;
    // The server prints escapes in any mode, and a dump cannot be told from its text.
    if ((head_.mode_overridden && (has_backslash || statement_.find('"') != std::string_view::npos)) ||
        (dialect_.printed && has_backslash && dialect_.Has(SqlMode::kNoBackslashEscapes))) {
      Unreadable("the binlog does not say how its quotes were read");
    }
  }

  [[nodiscard]] Effects Dropped(const TableName& name) const {
    return catalog_.exists(name) ? Effects{TableDropped{name}} : Effects{};
  }

  Table CopyOf(const TableName& model, const TableName& name) const {
    const Table* known = catalog_.table(model);
    if (known == nullptr) Unreadable("it was created like " + model.ToString() + ", whose definition is not known");
    Table table = *known;
    table.name = name;
    table.foreign_keys.clear();
    return Redefine(table, {.name = name, .is_copy = true}, catalog_, dialect_).table;
  }

  Effects CreateTable() {
    const bool conditional = tokens_.Accept("IF NOT EXISTS");
    const TableName name = tokens_.QualifiedName();
    if (conditional && catalog_.exists(name)) return {};
    try {
      Table table;
      if (tokens_.Accept("LIKE") || tokens_.Accept("( LIKE")) {
        table = CopyOf(tokens_.QualifiedName(), name);
      } else {
        RequireKnownQuoting();
        TableSpec spec{.name = name};
        ParseCreateBody(tokens_, spec);
        if (spec.is_sequence) return Dropped(name);
        table = Define(std::move(spec), catalog_, dialect_);
      }
      if (HoldsOwnRows(table.engine) || table.engine == "blackhole") return {TableCreated{std::move(table)}};
      return {TableUnknown{name, table, "its engine, " + table.engine + ", may show rows that are kept elsewhere"}};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kSchemaMismatch) throw;
      return {TableUnknown{name, std::nullopt, error.what()}};
    }
  }

  TableSpec ParseAlteration() {
    TableSpec spec{.ignore = head_.ignore};
    if (head_.verb == Verb::kCreateIndex) {
      ParseCreateIndex(tokens_, head_.or_replace, spec);
      return spec;
    }
    const bool conditional = tokens_.Accept("IF EXISTS");
    if (head_.verb == Verb::kDropIndex) {
      spec.drops.push_back({DropSpec::Kind::kIndex, tokens_.Name(), conditional});
      tokens_.Expect("ON");
    }
    spec.name = tokens_.QualifiedName();
    if (head_.verb == Verb::kAlterTable) ParseAlterClauses(tokens_, spec);
    return spec;
  }

  // Nothing if the table is as it was.
  [[nodiscard]] std::optional<Effect> Altered(const TableSpec& spec) const {
    try {
      if (!spec.unreadable.empty()) Unreadable(spec.unreadable);
      const Table* before = catalog_.table(spec.name);
      if (before == nullptr) Unreadable("it was altered while its definition was not known");
      RequireKnownQuoting();
      Redefinition after = Redefine(*before, spec, catalog_, dialect_);
      // These servers lose the foreign keys from and to a table if they copy it and rename it at once.
      if (spec.new_name && spec.clauses > 1 && !dialect_.IsMySqlFrom(80000) &&
          (!after.table.foreign_keys.empty() || (catalog_.is_parent && catalog_.is_parent(spec.name)))) {
        Unreadable("it was altered and renamed at once, which may have cost its foreign keys");
      }
      if (std::string why = WhyRowsMayDiffer(*before, after, spec, dialect_); !why.empty()) {
        return TableUnknown{spec.name, std::move(after.table), std::move(why)};
      }
      if (after.table == *before && KeepsPlaces(after.origins)) return std::nullopt;
      return TableAltered{std::move(after.table), std::move(after.origins)};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kSchemaMismatch) throw;
      return TableUnknown{spec.name, std::nullopt, error.what()};
    }
  }

  [[nodiscard]] TableUnknown Refilled(const TableName& name, std::string reason) const {
    const Table* known = catalog_.table(name);
    return {name, known == nullptr ? std::nullopt : std::optional(*known), std::move(reason)};
  }

  Effects AlterTable() {
    const TableSpec spec = ParseAlteration();
    Effects effects = spec.absorbed_table ? Dropped(*spec.absorbed_table) : Effects{};
    if (catalog_.exists(spec.name)) {
      if (auto effect = Altered(spec)) effects.push_back(std::move(*effect));
    }
    // It may be new, so it is reported whether it is followed or not.
    if (spec.filled_table) effects.emplace_back(Refilled(*spec.filled_table, spec.row_doubt));
    if (spec.new_name && *spec.new_name != spec.name)
      effects.emplace_back(TablesRenamed{{{spec.name, *spec.new_name}}});
    return effects;
  }

  std::vector<TableName> ParseFollowedTables() {
    std::vector<TableName> names;
    do {
      if (TableName name = tokens_.QualifiedName(); catalog_.exists(name)) names.push_back(std::move(name));
    } while (tokens_.Accept(","));
    return names;
  }

  Effects DropTables() {
    tokens_.Accept("IF EXISTS");
    Effects effects;
    for (TableName& name : ParseFollowedTables()) effects.emplace_back(TableDropped{std::move(name)});
    return effects;
  }

  Effects TruncateTable() {
    const TableName name = tokens_.QualifiedName();
    return catalog_.exists(name) ? Effects{TableTruncated{name}} : Effects{};
  }

  Effects RepairTables() {
    Effects effects;
    for (const TableName& name : ParseFollowedTables()) {
      TableUnknown repaired = Refilled(name, "REPAIR TABLE may have dropped damaged rows");
      if (!repaired.table || repaired.table->engine != "innodb") effects.emplace_back(std::move(repaired));
    }
    return effects;
  }

  Effects RenameTables() {
    tokens_.Accept("IF EXISTS");
    TablesRenamed renamed;
    do {
      TableName from = tokens_.QualifiedName();
      SkipWait(tokens_);
      tokens_.Expect("TO");
      renamed.steps.emplace_back(std::move(from), tokens_.QualifiedName());
    } while (tokens_.Accept(","));
    return {std::move(renamed)};
  }

  CharsetSpec ParseDatabaseOptions() {
    CharsetSpec spec;
    while (!tokens_.AtEnd()) {
      if (!AcceptCharset(tokens_, spec)) tokens_.Skip();
    }
    return spec;
  }

  [[nodiscard]] std::string ServerCollation() const {
    return text::CollationName(dialect_.session.server_collation, dialect_.is_mariadb());
  }

  Effects CreateDatabase() {
    const bool conditional = tokens_.Accept("IF NOT EXISTS");
    const std::string name = tokens_.DatabaseName();
    // It is logged even if the database was there.
    if (conditional && !catalog_.database_collation(name).empty()) return {};
    Effects effects;
    if (head_.or_replace) effects.emplace_back(DatabaseDropped{name});
    effects.emplace_back(DatabaseChanged{name, ResolveCollation(ParseDatabaseOptions(), ServerCollation(), dialect_)});
    return effects;
  }

  Effects AlterDatabase() {
    const bool is_unnamed = tokens_.Sees("DEFAULT|CHARACTER|CHAR|COLLATE|READ");
    const std::string& current = dialect_.session.database;
    const std::string name = !is_unnamed                 ? tokens_.DatabaseName()
                             : dialect_.ignore_name_case ? LowerName(current)
                                                         : current;
    const CharsetSpec spec = ParseDatabaseOptions();
    if (spec.empty()) return {};
    const std::string inherited = spec.charset == "default" ? ServerCollation() : catalog_.database_collation(name);
    return {DatabaseChanged{name, ResolveCollation(spec, inherited, dialect_)}};
  }

  std::string_view statement_;
  const Dialect& dialect_;
  const Catalog& catalog_;
  Tokens tokens_;
  StatementHead head_;
};

}  // namespace

std::vector<Effect> Interpret(const Statement& statement, const Catalog& catalog) {
  Dialect dialect(statement.session);
  dialect.ignore_name_case = catalog.ignore_name_case;
  dialect.convert_zone = catalog.convert_zone;
  if (IsPrintedByServer(statement.text, dialect)) dialect.MarkPrinted();
  try {
    return Interpreter(statement.text, dialect, catalog).Run();
  } catch (const Error& error) {
    // The catalog's own failures, such as a lost connection, are the caller's.
    if (error.code() != ErrorCode::kSchemaMismatch) throw;
    return {NamesIn(statement.text, dialect)};
  }
}

}  // namespace binlogsync::schema
