#include "target/odbc/diagnostics.h"

#include <fmt/core.h>

#include <array>

namespace binlogsync::odbc {
namespace {

enum class Failure {
  kOther,
  kConnection,  // Lost or not made.
  kTransient,   // A deadlock, a timeout, a cancel, a server that is short of something.
  kLocked,
  kLogin,
  kNoDriver,
  kDenied,
  kNoDatabase,
  kNoTable,
  kNoColumn,
  kDependents,  // Something of the user's depends on the table.
  kDuplicateKey,
  kConstraint,
  kBadValue,
};

struct StateRule {
  std::string_view start;
  Failure failure;
};

// The first that matches counts.
constexpr std::array<StateRule, 28> kStateRules{{
    {"08", Failure::kConnection},    {"57P", Failure::kConnection},   {"HYT01", Failure::kConnection},
    {"40", Failure::kTransient},     {"53", Failure::kTransient},     {"55P03", Failure::kLocked},
    {"57014", Failure::kTransient},  {"70100", Failure::kTransient},  {"25006", Failure::kTransient},
    {"HYT00", Failure::kTransient},  {"HY008", Failure::kTransient},  {"28", Failure::kLogin},
    {"IM00", Failure::kNoDriver},    {"42501", Failure::kDenied},     {"42S02", Failure::kNoTable},
    {"42P01", Failure::kNoTable},    {"3F000", Failure::kNoTable},    {"42S22", Failure::kNoColumn},
    {"42703", Failure::kNoColumn},   {"2BP01", Failure::kDependents}, {"23505", Failure::kDuplicateKey},
    {"23", Failure::kConstraint},    {"44", Failure::kConstraint},    {"22", Failure::kBadValue},
    {"01004", Failure::kBadValue},   {"01S07", Failure::kBadValue},   {"54000", Failure::kBadValue},
    {"P0001", Failure::kConstraint},
}};

// Dameng's numbers are negative, so they cannot be taken for another server's.
Failure ClassifyDameng(int native) {
  switch (native) {
    case -6602:
    case -6612: return Failure::kDuplicateKey;
    case -6169: return Failure::kBadValue;
    case -6407: return Failure::kLocked;
    case -6001:
    case -70019:
    case -70028: return Failure::kConnection;
    case -2501: return Failure::kLogin;
    case -2103:
    case -2106: return Failure::kNoTable;
    case -2111: return Failure::kNoColumn;
    default: return Failure::kOther;
  }
}

Failure ClassifyMariaDb(int native) {
  switch (native) {
    case 1062: return Failure::kDuplicateKey;
    case 1364:
    case 1644:
    case 4025: return Failure::kConstraint;
    case 1265:
    case 1366: return Failure::kBadValue;
    case 1205: return Failure::kLocked;
    case 1040:
    case 1290:
    case 1317: return Failure::kTransient;
    case 1053:
    case 1927:
    case 2002:
    case 2003:
    case 2005:
    case 2006:
    case 2013: return Failure::kConnection;
    case 1044:
    case 1142: return Failure::kDenied;
    case 1049: return Failure::kNoDatabase;
    default: return Failure::kOther;
  }
}

Failure ClassifyYashan(int native) {
  switch (native) {
    case 2030: return Failure::kDuplicateKey;
    case 4006: return Failure::kConstraint;
    case 4008: return Failure::kBadValue;
    case 2023: return Failure::kTransient;
    case 2024: return Failure::kLocked;
    case 402:
    case 406:
    case 8012: return Failure::kConnection;
    case 2143: return Failure::kLogin;
    case 2012: return Failure::kNoTable;
    default: return Failure::kOther;
  }
}

bool IsFromMariaDb(const Diagnostic& diagnostic) { return diagnostic.message.find("[ma-") != std::string::npos; }

// PostgreSQL's driver reports any failure to connect alike.
Failure ClassifyFailedLogin(const std::string& message) {
  const auto says = [&message](std::string_view words) { return message.find(words) != std::string::npos; };
  if (says("authentication failed") || says("no password supplied") || says(" role \"") || says("pg_hba.conf")) {
    return Failure::kLogin;
  }
  if (says("permission denied for database")) return Failure::kDenied;
  return says(" database \"") && says("does not exist") ? Failure::kNoDatabase : Failure::kConnection;
}

Failure ClassifyByNumber(const Diagnostic& diagnostic) {
  const std::string& message = diagnostic.message;
  if (const std::size_t at = message.find("YAS-"); at != std::string::npos) {
    return ClassifyYashan(static_cast<int>(std::strtol(message.c_str() + at + 4, nullptr, 10)));
  }
  if (IsFromMariaDb(diagnostic)) return ClassifyMariaDb(diagnostic.native);
  if (message.find("password authentication failed") != std::string::npos) return Failure::kLogin;
  if (diagnostic.state == "08001" && diagnostic.native >= 0) return ClassifyFailedLogin(message);
  // unixODBC reports this as a warning.
  if (message.find("Can't open lib") != std::string::npos) return Failure::kNoDriver;
  return ClassifyDameng(diagnostic.native);
}

ErrorCode CodeOf(Failure failure) {
  switch (failure) {
    case Failure::kConnection:
    case Failure::kLocked:
    case Failure::kTransient: return ErrorCode::kTargetUnavailable;
    case Failure::kDependents: return ErrorCode::kTargetConflict;
    case Failure::kNoDriver: return ErrorCode::kConfig;
    default: return ErrorCode::kTargetRefused;
  }
}

sql::DriverError::Fault FaultOf(Failure failure) {
  using Fault = sql::DriverError::Fault;
  switch (failure) {
    case Failure::kLocked: return Fault::kLocked;
    case Failure::kNoDatabase:
    case Failure::kNoTable:
    case Failure::kNoColumn: return Fault::kMissing;
    case Failure::kDuplicateKey: return Fault::kDuplicate;
    case Failure::kConstraint:
    case Failure::kBadValue: return Fault::kRow;
    default: return Fault::kOther;
  }
}

std::string RemedyOf(Failure failure) {
  switch (failure) {
    case Failure::kLogin: return "check the user and the password in target.url";
    case Failure::kNoDatabase: return "create the database that target.url or its DSN names, or name another";
    case Failure::kDenied: return "grant that to the user in target.url";
    case Failure::kDependents:
      return "drop the object that depends on the table, and make it again once the change is applied";
    case Failure::kNoDriver:
      return "name a DSN or a DRIVER in target.url that unixODBC knows: see odbcinst -q -s and odbcinst -q -d";
    default: return "";
  }
}

// The number comes first, since some drivers give HY000 for nearly everything.
Failure Classify(const Diagnostic& diagnostic) {
  if (const Failure failure = ClassifyByNumber(diagnostic); failure != Failure::kOther) return failure;
  if (diagnostic.state == "0A000" && diagnostic.message.find("depends on") != std::string::npos) {
    return Failure::kDependents;
  }
  for (const StateRule& rule : kStateRules) {
    if (diagnostic.state.starts_with(rule.start)) return rule.failure;
  }
  return Failure::kOther;
}

// A value may hold quotes, or be cut short, so nothing is safe from the first quote that does not open a name.
std::size_t EndOfSafeText(std::string_view message) {
  for (std::size_t at = 0; (at = message.find_first_of("'\"([", at)) != std::string_view::npos; ++at) {
    const std::string lead = LowerName(message.substr(0, at));
    const bool opens_name = lead.ends_with("column ") || lead.ends_with("relation ") || lead.ends_with("constraint ");
    const std::size_t close = message.find(message[at], at + 1);
    if (!opens_name || close == std::string_view::npos) return at;
    at = close;
  }
  return message.size();
}

std::string Cleaned(const Diagnostic& diagnostic, const std::string& password, bool carried_rows) {
  std::string message = diagnostic.message;
  for (std::size_t at = 0; !password.empty() && (at = message.find(password, at)) != std::string::npos; at += 3) {
    message.replace(at, password.size(), "***");
  }
  while (message.starts_with('[') && message.find(']') != std::string::npos) message.erase(0, message.find(']') + 1);
  if (message.starts_with("ERROR: ")) message.erase(0, 7);
  const Failure failure = Classify(diagnostic);
  if (failure == Failure::kDependents && !carried_rows) {
    // The next line names what depends on the table.
    if (const std::size_t end = message.find('\n'); end != std::string::npos) message[end] = ' ';
  }
  message.erase(std::min(message.find('\n'), message.size()));
  const bool is_about_rows = failure == Failure::kBadValue || failure == Failure::kDuplicateKey ||
                             failure == Failure::kConstraint || (carried_rows && failure == Failure::kOther);
  if (is_about_rows) message.erase(EndOfSafeText(message));
  message.erase(message.find_last_not_of(" :;") + 1);
  return fmt::format("{} (SQLSTATE {}, error {})", message, diagnostic.state, diagnostic.native);
}

}  // namespace

// MariaDB's driver passes on no warnings, and goes by the SQLSTATE of an error: 1265 has 01000, and so "succeeds".
bool IsServerError(const Diagnostic& diagnostic) { return IsFromMariaDb(diagnostic) && diagnostic.native != 0; }

bool IsHarmless(const Diagnostic& diagnostic) {
  if (IsServerError(diagnostic)) return false;
  // A notice, an option that the driver changed, a NULL in an aggregate, and what a PostgreSQL trigger raises.
  return diagnostic.state.starts_with("00") || diagnostic.state == "01S02" || diagnostic.state == "01003" ||
         (diagnostic.state == "01000" && diagnostic.message.starts_with("WARNING: "));
}

sql::DriverError ErrorOf(const Diagnostic& diagnostic, const std::string& password, bool carried_rows) {
  const Failure failure = Classify(diagnostic);
  return {CodeOf(failure), FaultOf(failure), "target: " + Cleaned(diagnostic, password, carried_rows),
          RemedyOf(failure)};
}

}  // namespace binlogsync::odbc
