#include "common/schema/classify.h"

namespace binlogsync::schema {
namespace {

// After CREATE, ALTER, DROP or RENAME: objects that hold no followed rows, and words that lead only to those.
constexpr std::string_view kHarmlessObjects =
    "AGGREGATE|ALGORITHM|DEFINER|EVENT|FUNCTION|INSTANCE|JSON|LIBRARY|LOGFILE|MASKING|PACKAGE|PROCEDURE|RESOURCE|ROLE|"
    "SEQUENCE|SERVER|SQL|TABLESPACE|TEMPORARY|TRIGGER|UNDO|USER|VIEW|COMPRESSION_DICTIONARY";

constexpr std::string_view kHarmlessVerbs =
    "CACHE|CHECK|CHECKSUM|COMMIT|FLUSH|GRANT|INSTALL|OPTIMIZE|RELEASE|REVOKE|ROLLBACK|SAVEPOINT|UNINSTALL|XA";

Verb ParseObject(Tokens& tokens, Verb for_table, Verb for_database) {
  if (tokens.Accept("TABLE|TABLES")) return for_table;
  if (tokens.Accept("DATABASE|SCHEMA")) return for_database;
  return tokens.Sees(kHarmlessObjects) || tokens.Sees("SPATIAL REFERENCE") ? Verb::kHarmless : Verb::kWrite;
}

bool SeesHarmless(Tokens& tokens) {
  // MariaDB's ANALYZE UPDATE and BEGIN NOT ATOMIC write.
  return tokens.AtEnd() || tokens.Sees(kHarmlessVerbs) || tokens.Sees("SET PASSWORD|ROLE") ||
         tokens.Sees("SET DEFAULT ROLE") || tokens.Sees("ANALYZE TABLE|TABLES|LOCAL|NO_WRITE_TO_BINLOG") ||
         tokens.Sees("START TRANSACTION") || tokens.Sees("DELETE HISTORY FROM") ||
         (tokens.Sees("BEGIN") && tokens.Peek(1).kind == TokenKind::kEnd);
}

Verb ParseVerb(Tokens& tokens, StatementHead& head) {
  if (tokens.Accept("CREATE")) {
    head.or_replace = tokens.Accept("OR REPLACE");
    if (head.or_replace && tokens.Accept("SEQUENCE")) return Verb::kReplaceWithSequence;
    if (tokens.Sees("INDEX") || tokens.Sees("UNIQUE|FULLTEXT|SPATIAL|VECTOR INDEX")) return Verb::kCreateIndex;
    return ParseObject(tokens, Verb::kCreateTable, Verb::kCreateDatabase);
  }
  if (tokens.Accept("ALTER")) {
    while (tokens.Sees("ONLINE|IGNORE")) head.ignore = tokens.Take().keyword == "IGNORE" || head.ignore;
    return ParseObject(tokens, Verb::kAlterTable, Verb::kAlterDatabase);
  }
  if (tokens.Accept("DROP INDEX")) return Verb::kDropIndex;
  if (tokens.Accept("DROP")) return ParseObject(tokens, Verb::kDropTable, Verb::kDropDatabase);
  if (tokens.Accept("RENAME")) return ParseObject(tokens, Verb::kRenameTable, Verb::kWrite);
  if (tokens.Accept("REPAIR")) return ParseObject(tokens, Verb::kRepairTable, Verb::kWrite);
  if (tokens.Accept("TRUNCATE TABLE") || tokens.Accept("TRUNCATE")) return Verb::kTruncateTable;
  return SeesHarmless(tokens) ? Verb::kHarmless : Verb::kWrite;
}

}  // namespace

StatementHead ParseHead(Tokens& tokens) {
  StatementHead head;
  while (tokens.Accept("SET STATEMENT")) {
    for (; !tokens.Accept("FOR"); tokens.Skip()) {
      head.mode_overridden = head.mode_overridden || SameName(tokens.Peek().text, "sql_mode");
    }
  }
  head.verb = ParseVerb(tokens, head);
  return head;
}

bool MayHaveEffects(const Statement& statement) {
  try {
    const Dialect dialect(statement.session);
    Tokens tokens(statement.text, dialect);
    return ParseHead(tokens).verb != Verb::kHarmless;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace binlogsync::schema
