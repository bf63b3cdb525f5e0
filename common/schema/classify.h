#pragma once

#include "common/schema/tokens.h"

namespace binlogsync::schema {

enum class Verb : std::uint8_t {
  kHarmless,
  kWrite,  // And whatever is not known.
  kCreateTable,
  kAlterTable,
  kDropTable,
  kTruncateTable,
  kRenameTable,
  kRepairTable,
  kCreateIndex,
  kDropIndex,
  kCreateDatabase,
  kAlterDatabase,
  kDropDatabase,
  kReplaceWithSequence,
};

struct StatementHead {
  Verb verb = Verb::kWrite;
  bool or_replace = false;
  bool ignore = false;
  // SET STATEMENT sql_mode: the event has that mode, but the text was read in the session's, which is not logged.
  bool mode_overridden = false;
};

// Reads a statement's first words, up to what it acts on.
StatementHead ParseHead(Tokens& tokens);

}  // namespace binlogsync::schema
