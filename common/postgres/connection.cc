#include "common/postgres/connection.h"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include "common/model/bytes.h"
#include "common/postgres/session_state.h"
#include "common/service/vitals.h"

namespace binlogsync::postgres {
namespace {

constexpr int kBinaryFormat = 1;
constexpr std::size_t kMostPreparedStatements = 4096;
constexpr std::size_t kCopyPieceBytes = std::size_t{256} << 10;

// Parameters as the parallel arrays that libpq takes.
struct ParamArrays {
  explicit ParamArrays(const std::vector<Param>& params) : count(static_cast<int>(params.size())) {
    for (const Param& param : params) {
      values.push_back(param.bytes().data());
      sizes.push_back(static_cast<int>(param.bytes().size()));
      formats.push_back(param.is_binary() ? kBinaryFormat : 0);
    }
  }

  int count;
  std::vector<const char*> values;
  std::vector<int> sizes;
  std::vector<int> formats;
};

std::string FieldOf(const pg_result* result, int field) {
  const char* text = PQresultErrorField(result, field);
  return text == nullptr ? "" : text;
}

// Lost connections, rollbacks by the server, exhausted resources, shutdowns, and lock timeouts.
bool MayPass(std::string_view sql_state) {
  return sql_state.empty() || sql_state.starts_with("08") || sql_state.starts_with("40") ||
         sql_state.starts_with("53") || sql_state.starts_with("57") || sql_state.starts_with("58") ||
         sql_state == "55P03";
}

// A data exception quotes the value, in the marks of the server's language. Those left out here quote a setting or the
// name of an encoding.
std::string WithoutValue(std::string message, std::string_view sql_state) {
  if (!sql_state.starts_with("22") || sql_state == "22023" || sql_state == "22021" || sql_state == "22P05")
    return message;
  std::size_t first = std::string::npos;
  for (const char* mark : {"\"", "«", "»", "„", "“", "「"}) first = std::min(first, message.find(mark));
  if (first == std::string::npos) return message;
  const std::string lead = message.substr(0, first);
  if (lead.ends_with(": ")) return lead.substr(0, first - 2);
  const std::size_t last = message.rfind('"');
  return lead + "\"...\"" + (message[first] == '"' && last != first ? message.substr(last + 1) : "");
}

bool Failed(const pg_result* result) {
  const ExecStatusType status = PQresultStatus(result);
  return status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE;
}

std::string Enclosed(std::string_view text, char quote, std::string_view doubled) {
  std::string quoted(1, quote);
  for (const char character : text) quoted.append(doubled.find(character) == std::string_view::npos ? 1 : 2, character);
  return quoted + quote;
}

// A failure to connect comes with no SQL state, so a missing database shows only in the message.
std::string RemedyForConnection(const pg_conn* connection, const std::string& message, std::string_view who) {
  const char* host = PQhost(connection);
  if (who == "staging" && host != nullptr && std::string_view(host).ends_with("/server/data")) {
    return "the private staging is started again by itself; if this lasts, read staging/postgres.log in the state "
           "directory";
  }
  // Not every mention of SSL: a server that goes away is reported in its terms too.
  for (const char* sign : {"certificate", "private key", "does not support SSL"}) {
    if (message.find(sign) == std::string::npos) continue;
    return fmt::format("check the server's TLS set-up against sslmode, sslrootcert and the host's name in {}.url", who);
  }
  const char* database = PQdb(connection);
  if (database != nullptr && message.ends_with(fmt::format("database \"{}\" does not exist", database))) {
    return fmt::format("CREATE DATABASE {} OWNER {}; or correct its name in {}.url", QuoteName(database),
                       QuoteName(PQuser(connection)), who);
  }
  return fmt::format("check that the server is up and that {}.url is right", who);
}

const char* AwaitedName(Role role) { return role == Role::kStaging ? "staging" : "the target"; }

// Around each call that waits for the server.
struct Call {
  Call(Role role, deadlines::SocketWatch& watch) : waiting(AwaitedName(role)), wait(watch) {}

  vitals::Waiting waiting;
  deadlines::SocketWatch::Wait wait;
};

}  // namespace

Result::Result(pg_result* result) : result_(result, PQclear) {}

int Result::rows() const { return PQntuples(result_.get()); }

int Result::columns() const { return PQnfields(result_.get()); }

std::uint64_t Result::affected_rows() const { return std::strtoull(PQcmdTuples(result_.get()), nullptr, 10); }

bool Result::IsNull(int row, int column) const { return PQgetisnull(result_.get(), row, column) != 0; }

std::string_view Result::Bytes(int row, int column) const {
  return {PQgetvalue(result_.get(), row, column), static_cast<std::size_t>(PQgetlength(result_.get(), row, column))};
}

std::int64_t Result::Integer(int row, int column) const {
  const std::string_view bytes = Bytes(row, column).substr(0, 8);
  if (bytes.empty()) return 0;
  const std::size_t unused_bits = 64 - 8 * bytes.size();
  return static_cast<std::int64_t>(Cursor(bytes).BigEndian(bytes.size()) << unused_bits) >> unused_bits;
}

Connection::Connection(const ServerPlace& place, Role role) : role_(role) {
  const vitals::Waiting waiting(AwaitedName(role));
  state_ = std::make_unique<State>(place, place.Connect());
  if (PQstatus(state_->handle) != CONNECTION_OK) throw ErrorOf(nullptr);
  PQsetNoticeProcessor(
      state_->handle, [](void*, const char*) {}, nullptr);
}

Connection::Connection(const std::string& connection, Role role) : Connection(ServerPlace{connection}, role) {
  StartSession(
      "SET timezone = 'UTC'; SET datestyle = 'ISO'; SET extra_float_digits = 3; SET statement_timeout = 0;"
      "SET default_transaction_isolation = 'read committed';"
      "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3");
}

Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

ServerError Connection::ErrorOf(const pg_result* result) const {
  const std::string sql_state = FieldOf(result, PG_DIAG_SQLSTATE);
  last_sql_state_ = sql_state;
  std::string message = WithoutValue(FieldOf(result, PG_DIAG_MESSAGE_PRIMARY), sql_state);
  if (message.empty() && state_->watch) message = state_->watch->Verdict();
  if (message.empty()) message = PQerrorMessage(state_->handle);
  message = message.substr(0, message.find('\n'));

  const bool is_staging = role_ == Role::kStaging;
  const std::string_view who = is_staging ? "staging" : "target";
  const std::string cause = fmt::format("{}: {}", who, message);
  const bool lost_segment = message.starts_with("gang was lost");  // Greenplum gives that no state of its own.
  const Error error = MayPass(sql_state) || lost_segment || PQstatus(state_->handle) != CONNECTION_OK
                          ? Error(is_staging ? ErrorCode::kStagingUnavailable : ErrorCode::kTargetUnavailable, cause,
                                  sql_state.empty() ? RemedyForConnection(state_->handle, message, who) : "")
                          : Error(is_staging ? ErrorCode::kStagingRefused : ErrorCode::kTargetRefused, cause,
                                  sql_state == "42501" ? fmt::format("grant that to the user in {}.url", who) : "");
  return {error, sql_state, FieldOf(result, PG_DIAG_MESSAGE_DETAIL)};
}

Result Connection::Checked(pg_result* result) const {
  Result owned(result);
  if (Failed(result)) throw ErrorOf(result);
  return owned;
}

Result Connection::Execute(const std::string& sql) {
  const Call call(role_, *state_->watch);
  return Checked(PQexec(state_->handle, sql.c_str()));
}

Result Connection::Run(const std::string& sql, const std::vector<Param>& params) {
  const Call call(role_, *state_->watch);
  const ParamArrays arrays(params);
  return Checked(PQexecParams(state_->handle, sql.c_str(), arrays.count, nullptr, arrays.values.data(),
                              arrays.sizes.data(), arrays.formats.data(), kBinaryFormat));
}

std::vector<Result> Connection::RunPipelined(std::span<const Query> queries, std::size_t* failed) {
  const Call call(role_, *state_->watch);
  if (prepared_.size() > kMostPreparedStatements) ForgetPrepared();
  pg_conn* const handle = state_->handle;
  const auto require = [this](int succeeded) {
    if (succeeded == 0) throw ErrorOf(nullptr);
  };

  require(PQenterPipelineMode(handle));
  std::vector<bool> is_new;
  for (const Query& query : queries) {
    const auto [statement, inserted] = prepared_.try_emplace(query.sql);
    is_new.push_back(inserted);
    if (inserted) {
      statement->second = fmt::format("s{}", ++statements_named_);
      require(PQsendPrepare(handle, statement->second.c_str(), query.sql.c_str(), 0, nullptr));
    }
    const ParamArrays arrays(query.params);
    require(PQsendQueryPrepared(handle, statement->second.c_str(), arrays.count, arrays.values.data(),
                                arrays.sizes.data(), arrays.formats.data(), kBinaryFormat));
  }
  require(PQpipelineSync(handle));

  std::optional<ServerError> first_error;
  const auto next_result = [&](std::size_t place) {
    pg_result* const raw = PQgetResult(handle);
    Result result(raw);
    if (!first_error && Failed(raw)) {
      first_error = ErrorOf(raw);
      if (failed != nullptr) *failed = place;
    }
    if (place < queries.size()) PQclear(PQgetResult(handle));  // A null ends each statement's results.
    return result;
  };
  std::vector<Result> results;
  for (std::size_t place = 0; place < queries.size(); ++place) {
    if (is_new[place]) next_result(place);
    if (is_new[place] && first_error) prepared_.erase(queries[place].sql);
    results.push_back(next_result(place));
  }
  next_result(queries.size());
  const int left_pipeline = PQexitPipelineMode(handle);
  if (first_error) throw ServerError(*first_error);
  require(left_pipeline);
  return results;
}

void Connection::ForgetPrepared() {
  if (!prepared_.empty()) Execute("DEALLOCATE ALL");
  prepared_.clear();
}

void Connection::StartCopy(const std::string& sql) { Execute(sql); }

void Connection::PutCopyData(std::string_view data) {
  const Call call(role_, *state_->watch);
  // In pieces, because libpq's buffer grows to the largest one and never shrinks.
  for (std::size_t at = 0; at < data.size(); at += kCopyPieceBytes) {
    const std::string_view piece = data.substr(at, kCopyPieceBytes);
    if (PQputCopyData(state_->handle, piece.data(), static_cast<int>(piece.size())) != 1) {
      Checked(PQgetResult(state_->handle));
      throw ErrorOf(nullptr);
    }
  }
}

void Connection::EndCopy() {
  const Call call(role_, *state_->watch);
  if (PQputCopyEnd(state_->handle, nullptr) != 1) throw ErrorOf(nullptr);
  pg_result* const outcome = PQgetResult(state_->handle);
  PQclear(PQgetResult(state_->handle));
  Checked(outcome);
}

void Connection::CopyOut(const std::string& sql, const std::function<void(std::string_view)>& visit) {
  Execute(sql);
  char* data = nullptr;
  const auto next_message = [&] {
    const deadlines::SocketWatch::Wait wait(*state_->watch);
    return PQgetCopyData(state_->handle, &data, /*async=*/0);
  };
  for (int size = 0; (size = next_message()) != -1;) {
    if (size < 0) throw ErrorOf(nullptr);
    const std::unique_ptr<char, void (*)(void*)> owned(data, PQfreemem);
    visit({data, static_cast<std::size_t>(size)});
  }
  const Call call(role_, *state_->watch);
  pg_result* const outcome = PQgetResult(state_->handle);
  PQclear(PQgetResult(state_->handle));
  Checked(outcome);
}

bool Connection::WaitForNotification(std::chrono::milliseconds timeout) {
  const auto take_notifications = [this] {
    bool any = false;
    for (; PGnotify* notification = PQnotifies(state_->handle); any = true) PQfreemem(notification);
    return any;
  };
  if (take_notifications()) return true;
  pollfd readable{PQsocket(state_->handle), POLLIN, 0};
  poll(&readable, 1, static_cast<int>(timeout.count()));
  if (PQconsumeInput(state_->handle) == 0) throw ErrorOf(nullptr);
  return take_notifications();
}

void Connection::Interrupt() { state_->watch->ShutDown(); }

std::string Connection::ServerParameter(const char* name) const {
  const char* value = PQparameterStatus(state_->handle, name);
  return value == nullptr ? "" : value;
}

std::string QuoteName(std::string_view name) { return Enclosed(name, '"', "\""); }

std::string QuoteText(std::string_view text) { return "E" + Enclosed(text, '\'', "'\\"); }

}  // namespace binlogsync::postgres
