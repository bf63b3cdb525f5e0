#include "miner/binlog/query_event.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace binlogsync::binlog {
namespace {

enum class StatusVariable : std::uint8_t {
  kOptions = 0,
  kSqlMode = 1,
  kOldCatalog = 2,
  kAutoIncrement = 3,
  kCharsets = 4,
  kTimeZone = 5,
  kCatalog = 6,
  kTimeNames = 7,
  kDatabaseCharset = 8,
  kTablesForUpdate = 9,
  kDataWritten = 10,
  kInvoker = 11,
  kUpdatedDatabases = 12,
  kMicroseconds = 13,
  kExplicitDefaults = 16,
  kDdlXid = 17,
  kUtf8mb4Collation = 18,
  kRequirePrimaryKey = 19,
  kTableEncryption = 20,
  kMariadbMicroseconds = 128,
  kMariadbXid = 129,
  kCharacterSetCollations = 131,
};

void Classify(QueryEvent& query) {
  struct Form {
    std::string_view words;  // An argument follows those that end with a space.
    QueryKind kind;
  };
  static constexpr std::array<Form, 9> kForms{{{"BEGIN", QueryKind::kBegin},
                                               {"COMMIT", QueryKind::kCommit},
                                               {"ROLLBACK", QueryKind::kRollback},
                                               {"SAVEPOINT ", QueryKind::kSavepoint},
                                               {"ROLLBACK TO ", QueryKind::kRollbackTo},
                                               {"XA START ", QueryKind::kXaStart},
                                               {"XA END ", QueryKind::kXaEnd},
                                               {"XA COMMIT ", QueryKind::kXaCommit},
                                               {"XA ROLLBACK ", QueryKind::kXaRollback}}};
  for (const auto& [words, kind] : kForms) {
    if (words.ends_with(' ') ? query.text.starts_with(words) : query.text == words) {
      query.kind = kind;
      query.argument = query.text.substr(words.size());
      return;
    }
  }
}

void ReadOptions(std::uint64_t options, SessionContext& session) {
  constexpr std::uint64_t kNoForeignKeyChecks = 1 << 26;
  constexpr std::uint64_t kMariadbExplicitDefaults = 1 << 24;
  session.foreign_key_checks = (options & kNoForeignKeyChecks) == 0;
  // Only some earlier releases log the bit, so there its absence says nothing.
  const bool is_set = (options & kMariadbExplicitDefaults) != 0;
  if (session.is_mariadb && (is_set || session.server_version >= 101000))
    session.explicit_defaults_for_timestamp = is_set;
}

void SkipUpdatedDatabases(Cursor& in) {
  constexpr std::uint8_t kMostListed = 16;
  const std::uint8_t count = in.Byte();
  for (int left = count > kMostListed ? 0 : count; left > 0;) left -= in.Byte() == 0 ? 1 : 0;
}

// False for a variable of unknown size, after which nothing can be read. Servers write new ones last for that reason.
bool ReadStatusVariable(Cursor& in, SessionContext& session) {
  const auto collation = [&in] { return static_cast<std::uint32_t>(in.LittleEndian(2)); };
  using enum StatusVariable;
  switch (static_cast<StatusVariable>(in.Byte())) {
    case kOptions: ReadOptions(in.LittleEndian(4), session); break;
    case kSqlMode: session.sql_mode = in.LittleEndian(8); break;
    case kCharsets:
      session.client_collation = collation();
      session.connection_collation = collation();
      session.server_collation = collation();
      break;
    case kTimeZone: session.time_zone = in.Take(in.Byte()); break;
    case kMicroseconds:
    case kMariadbMicroseconds: session.time += static_cast<std::int64_t>(in.LittleEndian(3)); break;
    case kExplicitDefaults: session.explicit_defaults_for_timestamp = in.Byte() != 0; break;
    case kUtf8mb4Collation: session.utf8mb4_collation = collation(); break;
    case kCharacterSetCollations:
      for (int left = in.Byte(); left > 0; --left) {
        const std::uint32_t charset = collation();
        session.character_set_collations += fmt::format("{}={}{}", charset, collation(), left > 1 ? "," : "");
      }
      break;
    case kOldCatalog: in.Take(in.Byte() + 1); break;
    case kInvoker: in.Take(in.Byte()); [[fallthrough]];
    case kCatalog: in.Take(in.Byte()); break;
    case kUpdatedDatabases: SkipUpdatedDatabases(in); break;
    case kRequirePrimaryKey:
    case kTableEncryption: in.Take(1); break;
    case kTimeNames:
    case kDatabaseCharset: in.Take(2); break;
    case kAutoIncrement:
    case kDataWritten: in.Take(4); break;
    case kTablesForUpdate:
    case kDdlXid:
    case kMariadbXid: in.Take(8); break;
    default: return false;
  }
  return true;
}

}  // namespace

QueryEvent ParseQueryEvent(const Event& event, Inflater& inflater) {
  constexpr std::size_t kLoadFieldsSize = 13;
  Cursor in(event.body);
  in.Take(8);  // Thread and duration.
  const std::size_t database_size = in.Byte();
  in.Take(2);  // Error code.
  const std::size_t status_size = in.LittleEndian(2);
  if (event.type == EventType::kExecuteLoadQuery) in.Take(kLoadFieldsSize);
  QueryEvent query;
  query.status_variables = in.Take(status_size);
  query.database = in.Take(database_size);
  in.Byte();
  query.text = event.type == EventType::kCompressedQuery ? inflater.EventPart(in.rest()) : in.rest();
  Classify(query);
  return query;
}

SessionContext ParseSession(const Event& event, const QueryEvent& query, const Format& format) {
  SessionContext session{.database = std::string(query.database),
                         .time = event.time * kMicrosecondsPerSecond,
                         .is_mariadb = format.version.is_mariadb,
                         .server_version = format.version.number};
  for (Cursor in(query.status_variables); !in.empty() && ReadStatusVariable(in, session);) {
  }
  return session;
}

std::string UnquoteSavepoint(std::string_view argument) {
  if (argument.size() < 2 || (argument[0] != '`' && argument[0] != '"')) return std::string(argument);
  std::string name;
  for (std::size_t at = 1; at + 1 < argument.size(); at += argument[at] == argument[0] ? 2 : 1) name += argument[at];
  return name;
}

// The servers print X'gtrid',X'bqual',format.
std::string XidOfStatement(std::string_view argument) {
  const auto take_hex = [&argument] {
    const std::size_t end = argument.find("',");
    if (!argument.starts_with("X'") || end == std::string_view::npos || end < 2)
      ThrowCorrupt("an XA id does not parse");
    std::string digits = ToHex(FromHex(argument.substr(2, end - 2)));
    argument.remove_prefix(end + 2);
    return digits;
  };
  const std::string global = take_hex();
  const std::string branch = take_hex();
  std::int64_t format = 0;
  std::from_chars(argument.begin(), argument.end(), format);
  return fmt::format("{},{},{}", global, branch, static_cast<std::uint32_t>(format));
}

std::string XidOfPrepare(Cursor& in) {
  const std::uint64_t format = in.LittleEndian(4);
  const std::size_t global_size = in.LittleEndian(4);
  const std::size_t branch_size = in.LittleEndian(4);
  const std::string global = ToHex(in.Take(global_size));
  return fmt::format("{},{},{}", global, ToHex(in.Take(branch_size)), format);
}

}  // namespace binlogsync::binlog
