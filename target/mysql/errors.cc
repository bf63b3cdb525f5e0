#include "target/mysql/errors.h"

#include <fmt/core.h>

#include <algorithm>

namespace binlogsync::mysql {
namespace {

using Fault = sql::DriverError::Fault;

constexpr unsigned kSyntaxError = 1064;

bool IsOneOf(unsigned number, std::initializer_list<unsigned> numbers) {
  return std::ranges::find(numbers, number) != numbers.end();
}

// NULL, range, length, defaults, row size, foreign keys, a trigger's SIGNAL, and checks.
bool NamesNoValue(unsigned number) {
  return IsOneOf(number, {1048, 1263, 1264, 1265, 1406, 1364, 1118, 1451, 1452, 1644, 3819, 4025});
}

Fault FaultOf(unsigned number) {
  if (IsOneOf(number, {1022, 1062, 1586})) return Fault::kDuplicate;
  if (IsOneOf(number, {1049, 1054, 1146})) return Fault::kMissing;
  if (number == 1205) return Fault::kLocked;
  return IsFaultOfRow(number) ? Fault::kRow : Fault::kOther;
}

std::string WithoutValues(unsigned number, std::string message) {
  message.erase(std::min(message.rfind(" at row "), message.size()));
  if (NamesNoValue(number)) return message;
  if (number == 1526) return "the table has no partition for the row";
  const std::size_t named = message.rfind(FaultOf(number) == Fault::kDuplicate ? " for key " : " for column ");
  const std::string name = named == std::string::npos || number == kSyntaxError ? "" : message.substr(named);
  message.erase(std::min(message.find_first_of(":;'\""), message.size()));
  return message.erase(message.find_last_not_of(' ') + 1) + name;
}

std::string RemedyOnTarget(unsigned number, std::string remedy) {
  if (IsOneOf(number, {1044, 1142, 1143, 1227})) {
    return "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, TRIGGER ON <database>.* TO <user>, for each "
           "database that is written and for the bookkeeping's: the one in the URL, or else binlogsync";
  }
  if (IsOneOf(number, {1153, 1301})) return "raise max_allowed_packet in the target";
  if (IsOneOf(number, {1290, 1792, 1836})) return "point target.url at a server that takes writes";
  if (number == 1461) return "raise max_prepared_stmt_count in the target";
  if (number == 1665) return "set binlog_format to ROW or MIXED in the target";
  if (number == 3750) return "give the source's table a primary key, or turn sql_require_primary_key off in the target";
  if (number == kSyntaxError) return "see that type overrides and SQL in the config are MySQL's";
  for (std::size_t at = 0; (at = remedy.find("source", at)) != std::string::npos;) remedy.replace(at, 6, "target");
  return remedy;
}

}  // namespace

bool IsFaultOfRow(unsigned number) {
  // Bad dates, strings, numbers, geometries and JSON, and rows that fit no partition.
  return NamesNoValue(number) || IsOneOf(number, {1292, 1299, 1300, 1366, 1367, 1411, 1416, 1441, 1526, 1690,
                                                  3037, 3140, 3141, 3157, 3548, 3616, 3617, 3643, 3854, 3988});
}

sql::DriverError AsTargetError(const ServerError& error) {
  constexpr std::string_view kLead = "source: ";
  const unsigned number = error.number();
  const Fault fault = FaultOf(number);
  std::string message = error.what();
  if (message.starts_with(kLead)) message.erase(0, kLead.size());
  if (fault == Fault::kRow || fault == Fault::kDuplicate || number == kSyntaxError) {
    message = fmt::format("{} (error {})", WithoutValues(number, message.substr(0, message.rfind(" (error "))), number);
  }
  // A table may change under a statement, and a read-only server may be promoted.
  const bool may_pass = IsTransient(error.code()) || IsOneOf(number, {1290, 1412, 1615, 1836});
  return {may_pass ? ErrorCode::kTargetUnavailable : ErrorCode::kTargetRefused, fault, "target: " + message,
          RemedyOnTarget(number, error.remedy())};
}

}  // namespace binlogsync::mysql
