#pragma once

#include <string>
#include <string_view>

#include "common/model/change.h"
#include "miner/binlog/compression.h"
#include "miner/binlog/event.h"

namespace binlogsync::binlog {

// The statements that the server writes itself to frame transactions, and all others.
enum class QueryKind {
  kBegin,
  kCommit,
  kRollback,
  kSavepoint,
  kRollbackTo,
  kXaStart,
  kXaEnd,
  kXaCommit,
  kXaRollback,
  kOther
};

// A query event, compressed or not, or the event that runs a LOAD DATA.
struct QueryEvent {
  QueryKind kind = QueryKind::kOther;
  std::string_view text;
  std::string_view argument;  // What follows the keywords of `kind`.
  std::string_view database;
  std::string_view status_variables;
};

QueryEvent ParseQueryEvent(const Event& event, Inflater& inflater);

SessionContext ParseSession(const Event& event, const QueryEvent& query, const Format& format);

// A savepoint's name without the quotes, which depend on the session's settings.
std::string UnquoteSavepoint(std::string_view argument);

// The two give one XA branch the same name: from the argument of XA COMMIT, and from what follows a prepare event's
// one-phase flag.
std::string XidOfStatement(std::string_view argument);
std::string XidOfPrepare(Cursor& in);

}  // namespace binlogsync::binlog
