#include "target/odbc/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <future>

#include "common/config/odbc_string.h"
#include "common/service/vitals.h"
#include "target/odbc/driver_socket.h"

namespace binlogsync::odbc {
namespace {

// ODBC takes text that it only reads, and small numbers, through these types.
SQLCHAR* AsChars(const std::string& text) { return reinterpret_cast<SQLCHAR*>(const_cast<char*>(text.c_str())); }
SQLPOINTER AsPointer(std::uintptr_t number) { return std::bit_cast<SQLPOINTER>(number); }

// Never freed, since a login that was given up may still be using it.
SQLHENV Environment() {
  static SQLHENV environment = [] {
    SQLHENV made = nullptr;
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, nullptr, &made))) throw std::bad_alloc();
    SQLSetEnvAttr(made, SQL_ATTR_ODBC_VERSION, AsPointer(SQL_OV_ODBC3), 0);
    return made;
  }();
  return environment;
}

std::vector<Diagnostic> DiagnosticsOf(SQLSMALLINT type, SQLHANDLE handle) {
  constexpr SQLSMALLINT kMostRecords = 1000;
  std::vector<Diagnostic> records;
  for (SQLSMALLINT number = 1; number <= kMostRecords; ++number) {
    std::array<SQLCHAR, SQL_SQLSTATE_SIZE + 1> state{};
    std::array<SQLCHAR, 1024> message{};
    SQLINTEGER native = 0;
    SQLSMALLINT size = 0;
    if (!SQL_SUCCEEDED(
            SQLGetDiagRec(type, handle, number, state.data(), &native, message.data(), message.size() - 1, &size))) {
      break;
    }
    records.push_back({reinterpret_cast<char*>(state.data()), native, reinterpret_cast<char*>(message.data())});
  }
  return records;
}

bool IsWarning(const Diagnostic& record) { return record.state.starts_with("00") || record.state.starts_with("01"); }

// The record that shows a statement which "succeeded" to have failed.
std::optional<Diagnostic> HiddenFailure(SQLHSTMT statement, bool is_write) {
  std::vector<Diagnostic> records = DiagnosticsOf(SQL_HANDLE_STMT, statement);
  std::erase_if(records,
                [&](const Diagnostic& record) { return is_write ? IsHarmless(record) : !IsServerError(record); });
  if (records.empty()) return std::nullopt;
  const auto error = std::ranges::find_if_not(records, IsWarning);
  return error == records.end() ? records.front() : *error;
}

Diagnostic CauseOfFailure(SQLSMALLINT type, SQLHANDLE handle) {
  const std::vector<Diagnostic> records = DiagnosticsOf(type, handle);
  if (records.empty()) return {"HY000", 0, "the ODBC driver failed and gave no reason"};
  const auto error = std::ranges::find_if_not(records, IsWarning);
  return error == records.end() ? records.front() : *error;
}

}  // namespace

std::unique_ptr<Connection> Connection::Open(const std::string& connection_string) {
  std::packaged_task<std::unique_ptr<Connection>()> connect(
      [connection_string] { return std::unique_ptr<Connection>(new Connection(connection_string)); });
  auto connected = connect.get_future();
  std::thread(std::move(connect)).detach();
  const vitals::Waiting waiting("the target");
  // The driver gets the first word.
  const std::chrono::seconds limit = deadlines::Connecting() + std::chrono::seconds(1);
  if (connected.wait_for(limit) == std::future_status::ready) return connected.get();
  throw ErrorOf({"HYT00", 0, fmt::format("no answer to the login for {} s", limit.count())}, "", false);
}

Connection::Connection(const std::string& connection_string) : password_(OdbcString(connection_string).password()) {
  if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, Environment(), &handle_))) throw std::bad_alloc();
  SQLSetConnectAttr(handle_, SQL_ATTR_LOGIN_TIMEOUT, AsPointer(deadlines::Connecting().count()), 0);
  if (SQL_SUCCEEDED(SQLDriverConnect(handle_, nullptr, AsChars(connection_string), SQL_NTS, nullptr, 0, nullptr,
                                     SQL_DRIVER_NOPROMPT))) {
    return;
  }
  const Diagnostic cause = CauseOfFailure(SQL_HANDLE_DBC, handle_);
  SQLFreeHandle(SQL_HANDLE_DBC, handle_);
  throw ErrorOf(cause, password_, false);
}

Connection::~Connection() {
  std::optional<deadlines::SocketWatch::Wait> wait;
  if (watch_) wait.emplace(*watch_);
  // Some drivers commit what is open when they disconnect, and others refuse to disconnect.
  if (is_in_transaction_) SQLEndTran(SQL_HANDLE_DBC, handle_, SQL_ROLLBACK);
  SQLDisconnect(handle_);
  SQLFreeHandle(SQL_HANDLE_DBC, handle_);
}

std::string Connection::InfoText(SQLUSMALLINT what) const {
  std::array<char, 256> text{};
  SQLSMALLINT size = 0;
  SQLGetInfo(handle_, what, text.data(), text.size() - 1, &size);
  return text.data();
}

std::uint32_t Connection::InfoNumber(SQLUSMALLINT what) const {
  std::uint64_t number = 0;  // Room for any of the widths that drivers write.
  SQLGetInfo(handle_, what, &number, sizeof(SQLUINTEGER), nullptr);
  return static_cast<std::uint32_t>(number);
}

void Connection::Begin() {
  Call(SQL_HANDLE_DBC, handle_, false,
       [this] { return SQLSetConnectAttr(handle_, SQL_ATTR_AUTOCOMMIT, AsPointer(SQL_AUTOCOMMIT_OFF), 0); });
  is_in_transaction_ = true;
}

void Connection::End(SQLSMALLINT commit_or_rollback) {
  if (!is_in_transaction_) return;
  // A deferred constraint may fail here, and quote a row.
  Call(SQL_HANDLE_DBC, handle_, true, [&] { return SQLEndTran(SQL_HANDLE_DBC, handle_, commit_or_rollback); });
  is_in_transaction_ = false;
  Call(SQL_HANDLE_DBC, handle_, false,
       [this] { return SQLSetConnectAttr(handle_, SQL_ATTR_AUTOCOMMIT, AsPointer(SQL_AUTOCOMMIT_ON), 0); });
}

Target::TextRows Connection::Run(const std::string& sql, const std::vector<std::string>& arguments) {
  std::vector<SQLLEN> lengths;
  lengths.reserve(arguments.size());
  std::vector<ParameterArray> parameters;
  for (const std::string& argument : arguments) {
    const SQLLEN& length = lengths.emplace_back(argument.size());
    parameters.push_back(
        {.size = argument.size() + 1, .values = argument.c_str(), .width = length + 1, .lengths = &length});
  }
  Command command(*this, false);
  command.Bind(parameters, 1);
  command.Execute(sql);
  return command.FetchText();
}

std::string Connection::Ask(const std::string& sql, const std::vector<std::string>& arguments) {
  const Target::TextRows rows = Run(sql, arguments);
  return rows.empty() ? "" : rows[0].at(0).value_or("");
}

void Connection::Watch(const std::string& query, deadlines::SocketWatch::Probe probe) {
  const std::optional<int> socket =
      FindDriverSocket([&](std::size_t bytes) { Run(query + " WHERE '" + std::string(bytes, 'x') + "' IS NOT NULL"); });
  if (!socket) return;
  watch_ = std::make_unique<deadlines::SocketWatch>(*socket);
  watch_->SetProbe(std::move(probe));
}

void Connection::Interrupt() {
  is_interrupted_ = true;
  if (watch_) {
    is_lost_ = true;
    return watch_->ShutDown();
  }
  const std::lock_guard lock(running_mutex_);
  if (running_ != nullptr) SQLCancel(running_);
}

SQLRETURN Connection::Call(SQLSMALLINT type, SQLHANDLE handle, bool carries_rows,
                           const std::function<SQLRETURN()>& call) {
  // A driver that connected again by itself would go on without the transaction and the locks.
  if (is_interrupted_ || is_lost_) Fail({"08003", 0, "the connection was given up"}, false);
  const vitals::Waiting waiting("the target");
  std::optional<deadlines::SocketWatch::Wait> wait;
  if (watch_) wait.emplace(*watch_);
  const SQLRETURN result = call();
  if (!SQL_SUCCEEDED(result) && result != SQL_NO_DATA) Fail(CauseOfFailure(type, handle), carries_rows);
  return result;
}

void Connection::Fail(const Diagnostic& diagnostic, bool carries_rows) {
  if (watch_ && watch_->is_shut_down()) {
    is_lost_ = true;
    const std::string verdict = watch_->Verdict();
    throw ErrorOf({"08S01", 0, verdict.empty() ? "the connection was given up" : verdict}, "", false);
  }
  // Drivers have many ways to say that the server is gone.
  SQLUINTEGER is_dead = SQL_CD_FALSE;
  SQLGetConnectAttr(handle_, SQL_ATTR_CONNECTION_DEAD, &is_dead, 0, nullptr);
  Diagnostic cause = diagnostic;
  if (is_dead == SQL_CD_TRUE && cause.state.starts_with("HY")) cause.state = "08S01";
  if (is_dead == SQL_CD_TRUE || cause.state.starts_with("08")) is_lost_ = true;
  throw ErrorOf(cause, password_, carries_rows);
}

Command::Command(Connection& connection, bool carries_rows) : connection_(connection), carries_rows_(carries_rows) {
  connection_.Call(SQL_HANDLE_DBC, connection_.handle_, false,
                   [this] { return SQLAllocHandle(SQL_HANDLE_STMT, connection_.handle_, &handle_); });
  const std::lock_guard lock(connection_.running_mutex_);
  connection_.running_ = handle_;
}

Command::~Command() {
  {
    const std::lock_guard lock(connection_.running_mutex_);
    connection_.running_ = nullptr;
  }
  std::optional<deadlines::SocketWatch::Wait> wait;
  if (connection_.watch_) wait.emplace(*connection_.watch_);
  SQLFreeHandle(SQL_HANDLE_STMT, handle_);
}

SQLRETURN Command::Call(const std::function<SQLRETURN()>& call) {
  return connection_.Call(SQL_HANDLE_STMT, handle_, carries_rows_, call);
}

void Command::LimitTime(std::chrono::seconds limit) {
  SQLSetStmtAttr(handle_, SQL_ATTR_QUERY_TIMEOUT, AsPointer(limit.count()), 0);
}

void Command::Bind(std::span<const ParameterArray> parameters, std::size_t sets) {
  if (sets > 1 || !statuses_.empty()) {
    // A driver that would take fewer sets says so only in a warning.
    if (Call([&] { return SQLSetStmtAttr(handle_, SQL_ATTR_PARAMSET_SIZE, AsPointer(sets), 0); }) != SQL_SUCCESS) {
      connection_.Fail({"HYC00", 0, "the ODBC driver does not take arrays of parameters"}, false);
    }
    // A driver that reports no statuses leaves them so.
    statuses_.assign(sets, SQL_PARAM_SUCCESS);
    SQLSetStmtAttr(handle_, SQL_ATTR_PARAM_STATUS_PTR, statuses_.data(), 0);
  }
  SQLUSMALLINT number = 0;
  for (const ParameterArray& each : parameters) {
    if (!SQL_SUCCEEDED(SQLBindParameter(handle_, ++number, SQL_PARAM_INPUT, each.c_type, each.sql_type, each.size,
                                        each.digits, const_cast<char*>(each.values), each.width,
                                        const_cast<SQLLEN*>(each.lengths)))) {
      connection_.Fail(CauseOfFailure(SQL_HANDLE_STMT, handle_), false);
    }
  }
}

void Command::Prepare(const std::string& sql) {
  Call([&] { return SQLPrepare(handle_, AsChars(sql), SQL_NTS); });
}

std::uint64_t Command::Execute() {
  return Finish(Call([this] { return SQLExecute(handle_); }), carries_rows_);
}

std::uint64_t Command::Execute(const std::string& sql) {
  const bool is_write = carries_rows_ || sql.starts_with("INSERT") || sql.starts_with("UPDATE");
  return Finish(Call([&] { return SQLExecDirect(handle_, AsChars(sql), SQL_NTS); }), is_write);
}

std::uint64_t Command::Finish(SQLRETURN executed, bool is_write) {
  const bool counts_each_set =
      statuses_.size() > 1 && connection_.InfoNumber(SQL_PARAM_ARRAY_ROW_COUNTS) == SQL_PARC_BATCH;
  std::uint64_t rows = 0;
  has_counted_ = true;
  while (executed != SQL_NO_DATA) {
    if (executed == SQL_SUCCESS_WITH_INFO) {
      if (const auto failure = HiddenFailure(handle_, is_write)) connection_.Fail(*failure, true);
    }
    SQLLEN count = -1;
    if (!SQL_SUCCEEDED(SQLRowCount(handle_, &count)) || count < 0) has_counted_ = false;
    if (count > 0) rows += count;
    if (!counts_each_set) break;
    executed = Call([this] { return SQLMoreResults(handle_); });
  }
  const auto has_failed = [](SQLUSMALLINT status) { return status == SQL_PARAM_ERROR || status == SQL_PARAM_UNUSED; };
  const bool may_hide_failure =
      executed == SQL_SUCCESS_WITH_INFO && std::ranges::count(statuses_, SQL_PARAM_DIAG_UNAVAILABLE) > 0;
  if (may_hide_failure || std::ranges::any_of(statuses_, has_failed)) {
    connection_.Fail({"22000", 0, "the ODBC driver did not write a row and gave no reason"}, false);
  }
  return rows;
}

void Command::ListTypes(SQLSMALLINT sql_type) {
  Call([&] { return SQLGetTypeInfo(handle_, sql_type); });
}

void Command::ListIndexes(const sql::Place& table) {
  Call([&] {
    return SQLStatistics(handle_, nullptr, 0, AsChars(table.schema), SQL_NTS, AsChars(table.name), SQL_NTS,
                         SQL_INDEX_ALL, SQL_QUICK);
  });
}

bool Command::Fetch() {
  return Call([this] { return SQLFetch(handle_); }) != SQL_NO_DATA;
}

SQLLEN Command::ReadPiece(std::size_t field, SQLSMALLINT c_type, void* buffer, std::size_t size) {
  SQLLEN left = 0;
  const auto read = [&] { return SQLGetData(handle_, field + 1, c_type, buffer, static_cast<SQLLEN>(size), &left); };
  return Call(std::ref(read)) == SQL_NO_DATA ? 0 : left;
}

bool Command::ReadAll(std::size_t field, SQLSMALLINT char_or_binary, std::string& value) {
  const std::size_t terminator = char_or_binary == SQL_C_CHAR ? 1 : 0;
  std::size_t have = 0;
  for (std::size_t room = 256;;) {
    value.resize(have + room + terminator);
    const SQLLEN left = ReadPiece(field, char_or_binary, value.data() + have, room + terminator);
    if (left == SQL_NULL_DATA) return false;
    if (left != SQL_NO_TOTAL && static_cast<std::size_t>(left) <= room) {
      value.resize(have + left);
      return true;
    }
    have += room;
    room = left == SQL_NO_TOTAL ? have : left - room;
  }
}

Target::TextRows Command::FetchText() {
  SQLSMALLINT fields = 0;
  Call([&] { return SQLNumResultCols(handle_, &fields); });
  Target::TextRows rows;
  std::string value;
  while (fields > 0 && Fetch()) {
    auto& row = rows.emplace_back(fields);
    for (std::size_t field = 0; field < row.size(); ++field) {
      if (ReadAll(field, SQL_C_CHAR, value)) row[field] = value;
    }
  }
  return rows;
}

}  // namespace binlogsync::odbc
