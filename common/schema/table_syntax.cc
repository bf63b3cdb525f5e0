#include "common/schema/syntax.h"

namespace binlogsync::schema {
namespace {

// Options that change neither values nor row images. Each has one value.
constexpr std::string_view kIdleOptions =
    "ALGORITHM|AUTOEXTEND_SIZE|AUTO_INCREMENT|AVG_ROW_LENGTH|CHECKSUM|COMMENT|COMPRESSION|CONNECTION|DELAY_KEY_WRITE|"
    "ENCRYPTION|ENGINE_ATTRIBUTE|INSERT_METHOD|KEY_BLOCK_SIZE|LOCK|MAX_ROWS|MIN_ROWS|PACK_KEYS|PAGE_CHECKSUM|PASSWORD|"
    "ROW_FORMAT|SECONDARY_ENGINE|SECONDARY_ENGINE_ATTRIBUTE|STATS_AUTO_RECALC|STATS_PERSISTENT|STATS_SAMPLE_PAGES|"
    "STORAGE|TABLESPACE|TABLE_CHECKSUM|TRANSACTIONAL|UNION";

std::string ParseEngine(Tokens& tokens) {
  tokens.Accept("=");
  const std::string name = tokens.Setting();
  if (name == "heap") return "memory";
  if (name == "merge") return "mrg_myisam";
  if (name == "innobase") return "innodb";
  if (name == "maria") return "aria";
  return name == "ndb" ? "ndbcluster" : name;
}

bool SeesQuery(Tokens& tokens) {
  std::size_t ahead = 0;
  while (tokens.Sees("(", ahead)) ++ahead;
  return tokens.Sees("SELECT|TABLE|VALUES", ahead) || (tokens.Sees("WITH", ahead) && !tokens.Sees("SYSTEM", ahead + 1));
}

}  // namespace

void ParseElements(Tokens& tokens, bool conditional, TableSpec& table) {
  tokens.Expect("(");
  do {
    if (!AcceptConstraint(tokens, table)) ParseColumn(tokens, {.conditional = conditional}, table);
  } while (tokens.Accept(","));
  tokens.Expect(")");
}

bool AcceptTableOption(Tokens& tokens, TableSpec& table) {
  if (tokens.Sees("DEFAULT CHARSET|CHARACTER|CHAR|COLLATE")) tokens.Take();
  if (AcceptCharset(tokens, table.default_charset)) return true;
  if (tokens.Accept("ENGINE")) {
    table.engine = ParseEngine(tokens);
  } else if (tokens.Accept("WITH SYSTEM VERSIONING")) {
    table.versioned = true;
  } else if (tokens.Accept("SEQUENCE")) {
    tokens.Accept("=");
    table.is_sequence = tokens.Take().text == "1";
  } else if (tokens.Accept(kIdleOptions) || tokens.Accept("DATA|INDEX DIRECTORY")) {
    tokens.Accept("=");
    tokens.Skip();
  } else if (tokens.Peek().IsName() && tokens.Sees("=", 1)) {  // One that an engine defines.
    for (int count = 0; count < 3; ++count) tokens.Take();
  } else {
    return false;
  }
  return true;
}

void ParseCreateBody(Tokens& tokens, TableSpec& table) {
  if (tokens.Sees("(") && !SeesQuery(tokens)) ParseElements(tokens, false, table);
  bool partitioned = false;
  while (!tokens.AtEnd()) {
    if (SeesQuery(tokens) || tokens.Sees("AS|IGNORE|REPLACE"))
      Unreadable("it was filled by a query that logged no rows");
    if (tokens.Accept("PARTITION BY")) {
      partitioned = true;
    } else if (partitioned) {
      tokens.Skip();
    } else if (!AcceptTableOption(tokens, table) && !tokens.Accept(",") && !tokens.Accept("START TRANSACTION")) {
      if (!tokens.dialect().printed) Unreadable("it has an unknown option");
      tokens.Skip();
    }
  }
}

void SkipWait(Tokens& tokens) {
  if (!tokens.Accept("NOWAIT") && tokens.Accept("WAIT")) tokens.Take();
}

}  // namespace binlogsync::schema
