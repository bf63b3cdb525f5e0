#include "target/mysql/sender.h"

#include <mysql.h>

#include <algorithm>
#include <array>

#include "target/mysql/errors.h"

namespace binlogsync::mysql {
namespace {

// Each takes the server up to a few megabytes.
constexpr std::size_t kMostPrepared = 48;
constexpr unsigned kDataTruncated = 1265;

std::vector<std::uint64_t> NumbersIn(const char* remark) {
  std::vector<std::uint64_t> numbers;
  while (remark != nullptr && (remark = std::strpbrk(remark, "0123456789")) != nullptr) {
    char* end = nullptr;
    numbers.push_back(std::strtoull(remark, &end, 10));
    remark = end;
  }
  return numbers;
}

void Require(Connection& connection, MYSQL_STMT* statement, const std::function<bool()>& succeeds) {
  if (!connection.Await(succeeds)) connection.Throw(mysql_stmt_errno(statement), mysql_stmt_error(statement));
}

}  // namespace

void* Sender::Prepare(const std::string& sql) {
  const auto found = std::ranges::find(prepared_, sql, &Prepared::sql);
  if (found != prepared_.end()) {
    prepared_.splice(prepared_.begin(), prepared_, found);
    return found->statement.get();
  }
  if (prepared_.size() == kMostPrepared) prepared_.pop_back();
  const std::shared_ptr<MYSQL_STMT> statement(mysql_stmt_init(static_cast<MYSQL*>(connection_.handle())),
                                              mysql_stmt_close);
  if (!statement) throw std::bad_alloc();
  Require(connection_, statement.get(),
          [&] { return mysql_stmt_prepare(statement.get(), sql.data(), sql.size()) == 0; });
  return prepared_.emplace_front(Prepared{sql, statement}).statement.get();
}

void Sender::Execute(const Request& request, std::size_t packet_bytes) {
  using Type = Request::Argument::Type;
  constexpr std::array kTypes{MYSQL_TYPE_NULL,   MYSQL_TYPE_LONGLONG, MYSQL_TYPE_LONGLONG,
                              MYSQL_TYPE_DOUBLE, MYSQL_TYPE_STRING,   MYSQL_TYPE_BLOB};
  auto* const statement = static_cast<MYSQL_STMT*>(Prepare(request.sql));
  std::vector<MYSQL_BIND> binds(request.arguments.size());
  const char* bytes = request.bytes.data();
  for (std::size_t at = 0; at < binds.size(); bytes += request.arguments[at++].size) {
    const Request::Argument& argument = request.arguments[at];
    binds[at].buffer_type = kTypes.at(static_cast<std::size_t>(argument.type));
    binds[at].is_unsigned = static_cast<decltype(MYSQL_BIND::is_unsigned)>(argument.type == Type::kUnsigned);
    binds[at].buffer = const_cast<char*>(bytes);  // NOLINT(cppcoreguidelines-pro-type-const-cast): it is only read.
    binds[at].buffer_length = argument.size;
  }
  Require(connection_, statement, [&] { return !static_cast<bool>(mysql_stmt_bind_param(statement, binds.data())); });
  // A row that is larger than a packet has its long values sent ahead.
  const std::size_t piece = packet_bytes / 2;
  for (unsigned at = 0; request.bytes.size() > piece && at < binds.size(); ++at) {
    std::string_view rest(static_cast<const char*>(binds[at].buffer), binds[at].buffer_length);
    if (request.arguments[at].type < Type::kUtf8 || rest.size() <= piece / binds.size()) continue;
    for (; !rest.empty(); rest.remove_prefix(std::min(piece, rest.size()))) {
      Require(connection_, statement, [&] {
        return !static_cast<bool>(mysql_stmt_send_long_data(statement, at, rest.data(), std::min(piece, rest.size())));
      });
    }
  }
  Require(connection_, statement, [&] { return mysql_stmt_execute(statement) == 0; });
}

Sender::Outcome Sender::Send(const Request& request, bool stores, std::size_t packet_bytes) {
  auto* const handle = static_cast<MYSQL*>(connection_.handle());
  const auto send = [&] {
    request.arguments.empty() ? static_cast<void>(connection_.Query(request.sql)) : Execute(request, packet_bytes);
    Outcome outcome{mysql_affected_rows(handle), NumbersIn(mysql_info(handle))};
    if (stores) RequireStoredAsGiven(mysql_warning_count(handle), request.invalid_enums);
    return outcome;
  };
  if (request.invalid_enums == 0) return send();
  const std::string restore = "SET sql_mode = " + QuoteText(connection_.QueryValue("SELECT @@sql_mode"));
  connection_.Query("SET sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'");
  try {
    Outcome outcome = send();
    connection_.Query(restore);
    return outcome;
  } catch (const ServerError& error) {
    if (!IsTransient(error.code())) connection_.Query(restore);
    throw;
  }
}

// Even strict mode rounds a decimal, and cuts trailing spaces, with only a note.
void Sender::RequireStoredAsGiven(std::size_t warnings, std::size_t expected) {
  if (warnings <= expected) return;
  for (const Row& warning : connection_.Query("SHOW WARNINGS")) {
    const auto number = static_cast<unsigned>(std::stoul(warning.at(1).value_or("0")));
    if (number == kDataTruncated && expected > 0) {
      --expected;
    } else if (IsFaultOfRow(number)) {
      connection_.Throw(number, warning.at(2).value_or(""));
    }
  }
}

}  // namespace binlogsync::mysql
