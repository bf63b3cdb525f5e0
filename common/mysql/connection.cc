#include "common/mysql/connection.h"

#include <errmsg.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "common/model/bytes.h"
#include "common/mysql/client_library.h"
#include "common/mysql/hosts.h"
#include "common/mysql/packet_reader.h"
#include "common/mysql/result_column.h"
#include "common/mysql/version.h"
#include "common/service/deadlines.h"
#include "common/service/keep_alive.h"
#include "common/service/vitals.h"

namespace binlogsync::mysql {
namespace {

using Handle = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

bool MayPassByItself(unsigned number) {
  constexpr std::array kPassing{
      1040,
      1203,
      1226,  // Too many connections.
      1053,
      3032,  // Shutting down, offline.
      1152,
      1158,
      1159,
      1160,
      1161,  // Network failures seen by the server.
      1205,
      1213,  // Lock wait timeout, deadlock.
      1317,
      1927,
      3169,
      4031,  // Killed, or idle for too long.
      1969,
      3024,  // Statement timeouts.
      CR_CONNECTION_ERROR,
      CR_CONN_HOST_ERROR,
      CR_UNKNOWN_HOST,
      CR_SERVER_GONE_ERROR,
      CR_SERVER_LOST,
      CR_SERVER_LOST_EXTENDED,
      CR_SERVER_HANDSHAKE_ERR,
      CR_MALFORMED_PACKET,
      CR_SSL_CONNECTION_ERROR,  // How Connector/C reports a TLS session that was cut off.
      5013,
      5014,  // Its failed reads and writes.
  };
  return std::ranges::count(kPassing, static_cast<int>(number)) != 0;
}

std::string RemedyFor(unsigned number) {
  switch (number) {
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case CR_UNKNOWN_HOST: return "check that the server is up and that source.url is right";
    case 1045: return "check the user and password in source.url, and that the account may log in from this host";
    case 1044:
    case 1142:
    case 1143:
    case 1227: return "GRANT SELECT, SHOW VIEW, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* to the user";
    default: return "";
  }
}

[[noreturn]] void ThrowServerError(unsigned number, std::string_view message) {
  throw ServerError(MayPassByItself(number) ? ErrorCode::kSourceUnavailable : ErrorCode::kSourceRefused, number,
                    fmt::format("source: {} (error {})", message, number), RemedyFor(number));
}

[[noreturn]] void ThrowLastError(MYSQL* handle) { ThrowServerError(mysql_errno(handle), mysql_error(handle)); }

[[noreturn]] void ThrowEndOfDump() {
  throw ServerError(ErrorCode::kSourceUnavailable, CR_SERVER_LOST, "source: the server ended the binlog dump");
}

[[noreturn]] void ThrowTlsFailure(std::string_view cause) {
  throw ServerError(ErrorCode::kSourceRefused, CR_SSL_CONNECTION_ERROR, fmt::format("source: {}", cause),
                    "check the server's TLS set-up against ssl-mode and ssl-ca in the URL");
}

// A failure is left in the handle.
Handle TryToConnect(const Address& address, TlsMode tls, std::chrono::seconds read_timeout) {
  static std::once_flag initialized;
  std::call_once(initialized, [] { mysql_library_init(0, nullptr, nullptr); });
  Handle handle(mysql_init(nullptr), mysql_close);
  if (!handle) throw std::bad_alloc();

  const auto set = [&handle](mysql_option option, auto value) { mysql_options(handle.get(), option, &value); };
  set(MYSQL_OPT_CONNECT_TIMEOUT, static_cast<unsigned>(deadlines::Connecting().count()));
  if (read_timeout.count() > 0) set(MYSQL_OPT_READ_TIMEOUT, static_cast<unsigned>(read_timeout.count()));
  set(MYSQL_OPT_LOCAL_INFILE, 0U);
  set(MYSQL_OPT_MAX_ALLOWED_PACKET, std::size_t{1} << 30);
  // Otherwise "localhost" would mean the library's default socket, whatever the port.
  set(MYSQL_OPT_PROTOCOL, address.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
  mysql_options(handle.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
  library::SetSecurity(handle.get(), tls, address.tls_ca);
  const bool is_tried = library::LogInUnlessExposed(tls, [&] {
    mysql_real_connect(handle.get(), address.socket.empty() ? address.host.c_str() : "localhost", address.user.c_str(),
                       address.password.c_str(), nullptr, address.port,
                       address.socket.empty() ? nullptr : address.socket.c_str(), 0);
  });
  if (!is_tried) ThrowTlsFailure("the server does not offer TLS");
  return handle;
}

Handle ConnectSecurely(const Address& address, std::chrono::seconds read_timeout) {
  const vitals::Waiting waiting("the source");
  TlsMode tls = address.tls;
  if (tls == TlsMode::kPreferred && !address.tls_ca.empty()) tls = TlsMode::kRequired;
  if (tls == TlsMode::kPreferred && !address.socket.empty()) tls = TlsMode::kDisabled;
  Handle handle = TryToConnect(address, tls, read_timeout);
  if (mysql_errno(handle.get()) == CR_SSL_CONNECTION_ERROR) {
    if (tls != TlsMode::kPreferred) ThrowTlsFailure(mysql_error(handle.get()));
    // Old servers offer only TLS versions that today's OpenSSL refuses.
    handle = TryToConnect(address, TlsMode::kDisabled, read_timeout);
  }
  if (mysql_errno(handle.get()) != 0) ThrowLastError(handle.get());
  if (tls >= TlsMode::kRequired && mysql_get_ssl_cipher(handle.get()) == nullptr) {
    ThrowTlsFailure("the server does not offer TLS");
  }
  return handle;
}

// Overrides each server default that could change a result or cut off a slow reader.
std::string SessionSettings(const ServerVersion& version) {
  std::string sql =
      "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '', autocommit = 1, sql_quote_show_create = 1,"
      " sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_auto_is_null = 0,"
      " net_write_timeout = 86400, wait_timeout = 604800";
  if (version.is_mariadb) return sql + ", max_statement_time = 0";
  if (version.number >= 50708) sql += ", max_execution_time = 0";
  if (version.number >= 80030) sql += ", show_gipk_in_create_table_and_information_schema = 1";
  return sql;
}

// Tells servers, and the runs of one, apart: UUID_SHORT holds the time of the start above a counter of 24 bits.
constexpr std::string_view kServerRun = "CONCAT(@@hostname, ' ', @@server_id, ' ', UUID_SHORT() >> 24)";

struct LostSession {
  std::string id;
  std::string server_run;
};

// Threads that were left to finish connecting may use it while the process ends, so it is never destroyed.
deadlines::LostSessions<LostSession>& Lost() {
  static auto* const kOnly = new deadlines::LostSessions<LostSession>;
  return *kOnly;
}

std::string AccountOn(const Address& address) { return address.user + '@' + address.Place(); }

bool IsOfClient(unsigned number) { return (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) || number / 1000 == 5; }

// An account sees its own sessions with no further privilege.
bool IsAtWork(Connection& server, const std::string& id) {
  return !server
              .Query("SELECT 1 FROM information_schema.processlist WHERE id = " + id +
                     " AND command <> 'Sleep' AND COALESCE(state, '') NOT IN"
                     " ('Sending to client', 'Receiving from client', 'Writing to net', 'Reading from net')")
              .empty();
}

}  // namespace

struct Connection::State {
  State(const Address& to, std::chrono::seconds read_timeout)
      : address(to), handle(ConnectSecurely(to, read_timeout)), watch(library::SocketOf(handle.get())) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (session && (watch.is_shut_down() || is_cut_off || IsOfClient(mysql_errno(handle.get()))))
      Lost().Add(AccountOn(address), *session);
  }

  [[noreturn]] void Throw(unsigned number, std::string_view message) const {
    const std::string verdict = watch.Verdict();
    if (verdict.empty()) ThrowServerError(number, message);
    ThrowServerError(CR_SERVER_LOST, verdict);
  }
  [[noreturn]] void ThrowLast() const { Throw(mysql_errno(handle.get()), mysql_error(handle.get())); }

  Address address;
  Handle handle;
  deadlines::SocketWatch watch;
  ServerVersion version = ServerVersion::Parse(mysql_get_server_info(handle.get()));
  std::optional<LostSession> session;
  std::optional<PacketReader> packets;  // Of a dump that is read past the library.
  bool is_cut_off = false;
};

Connection::Connection(std::unique_ptr<State> state) : state_(std::move(state)) {}

Connection::Connection(const Address& address, std::chrono::seconds read_timeout) {
  if (!address.more_hosts.empty()) {
    *this = ConnectToBest(address, {}, read_timeout);
    return;
  }
  state_ = std::make_unique<State>(address, read_timeout);
  KeepAlive(state_->watch.socket());
  Query(SessionSettings(state_->version));
  const Row facts =
      Query(fmt::format("SELECT CONCAT(@@character_set_client, ' ', @@character_set_results), CONNECTION_ID(), {}",
                        kServerRun))
          .at(0);
  if (const std::string charsets = facts.at(0).value_or(""); charsets != "utf8mb4 utf8mb4") {
    throw ServerError(ErrorCode::kSourceRefused, 0, fmt::format("source: SET NAMES utf8mb4 gave '{}'", charsets),
                      "connect to the server itself, with no proxy in between");
  }
  WatchSession(std::to_string(std::strtoull(facts.at(1).value_or("").c_str(), nullptr, 10)), facts.at(2).value_or(""));
}

void Connection::WatchSession(const std::string& id, const std::string& server_run) {
  state_->session = {id, server_run};
  // A server that refuses the question, as it does at its limit of connections, gets the benefit of the doubt.
  state_->watch.SetProbe([address = state_->address, id] {
    try {
      Connection aside(std::make_unique<State>(address, std::chrono::seconds()));
      return IsAtWork(aside, id);
    } catch (const ServerError& error) {
      return !IsOfClient(error.number());
    }
  });
  // Their read views and table locks would be in the way of the server's other users.
  Lost().EndEach(AccountOn(state_->address), [&](const LostSession& lost) {
    try {
      if (lost.server_run == server_run && lost.id != id) Query("KILL " + lost.id);
    } catch (const ServerError& error) {
      if (IsOfClient(error.number())) throw;  // Otherwise it is gone already.
    }
  });
}

Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

std::vector<Row> Connection::Query(std::string_view sql) {
  std::vector<Row> rows;
  Stream(sql, [&rows](RowView fields) {
    Row& row = rows.emplace_back(fields.size());
    for (std::size_t place = 0; place < fields.size(); ++place) {
      if (fields[place].data() != nullptr) row[place] = fields[place];
    }
  });
  return rows;
}

std::string Connection::QueryValue(std::string_view sql) {
  const std::vector<Row> rows = Query(sql);
  return rows.empty() ? "" : rows[0][0].value_or("");
}

void Connection::Stream(std::string_view sql, const std::function<void(RowView)>& visit) {
  MYSQL* const handle = state_->handle.get();
  const vitals::Waiting waiting("the source");
  std::optional<deadlines::SocketWatch::Wait> wait(std::in_place, state_->watch);
  if (mysql_real_query(handle, sql.data(), sql.size()) != 0) state_->ThrowLast();
  if (mysql_field_count(handle) == 0) return;
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_use_result(handle), mysql_free_result);
  if (!result) state_->ThrowLast();

  std::vector<std::string_view> fields(mysql_num_fields(result.get()));
  try {
    while (MYSQL_ROW row = mysql_fetch_row(result.get())) {
      const auto* const sizes = mysql_fetch_lengths(result.get());
      for (std::size_t place = 0; place < fields.size(); ++place) {
        fields[place] = row[place] == nullptr ? std::string_view() : std::string_view(row[place], sizes[place]);
      }
      wait.reset();
      visit(fields);
      wait.emplace(state_->watch);
    }
  } catch (...) {
    Interrupt();  // Freeing the result would otherwise read all the remaining rows.
    throw;
  }
  if (mysql_errno(handle) != 0) state_->ThrowLast();
}

std::vector<Column> Connection::Describe(std::string_view sql) {
  const deadlines::SocketWatch::Wait wait(state_->watch);
  const std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement(mysql_stmt_init(state_->handle.get()),
                                                                           mysql_stmt_close);
  if (!statement) throw std::bad_alloc();
  if (mysql_stmt_prepare(statement.get(), sql.data(), sql.size()) != 0) {
    state_->Throw(mysql_stmt_errno(statement.get()), mysql_stmt_error(statement.get()));
  }
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_stmt_result_metadata(statement.get()),
                                                                        mysql_free_result);
  std::vector<Column> columns;
  while (const MYSQL_FIELD* field = result ? mysql_fetch_field(result.get()) : nullptr) {
    columns.push_back(ColumnOf(*field));
  }
  return columns;
}

void Connection::StartDump(const DumpRequest& request) {
  constexpr unsigned kStopAtTheEnd = 1;
  constexpr unsigned kSendAnnotations = 2;
  // MySQL takes a dump with no server id that way by itself. MariaDB would keep its thread until the next event.
  const unsigned flags = (request.server_id == 0 ? kStopAtTheEnd : 0) | (is_mariadb() ? kSendAnnotations : 0);
  state_->watch.SetProbe({});  // A dump has heartbeats.
  const deadlines::SocketWatch::Wait wait(state_->watch);
  if (!library::StartDump(state_->handle.get(), request, flags)) state_->ThrowLast();
}

std::string_view Connection::NextEvent() {
  const deadlines::SocketWatch::Wait wait(state_->watch);
  const std::string_view packet = library::ReadDumpPacket(state_->handle.get());
  if (packet.starts_with('\0')) return packet.substr(1);
  if (mysql_errno(state_->handle.get()) != 0) state_->ThrowLast();
  ThrowEndOfDump();
}

Piece Connection::NextEventPiece() {
  if (!state_->packets) {
    if (!library::CanReceive(state_->handle.get())) return {NextEvent()};
    state_->packets.emplace([state = state_.get()](std::span<char> room) {
      const deadlines::SocketWatch::Wait wait(state->watch);
      return library::Receive(state->handle.get(), room);
    });
  }
  std::optional<Piece> piece = state_->packets->Next();
  state_->is_cut_off = !piece;
  if (!piece) state_->Throw(CR_SERVER_LOST, "Lost connection to server during the binlog dump");
  if (!piece->is_first) return *piece;
  Cursor in(piece->bytes);
  constexpr std::uint8_t kError = 0xFF;
  const std::uint8_t status = in.empty() ? 1 : in.Byte();
  if (status == 0) return {in.rest(), true, piece->is_last};
  if (status != kError || in.rest().size() < 2) ThrowEndOfDump();
  const auto number = static_cast<unsigned>(in.LittleEndian(2));
  constexpr std::size_t kSqlStateSize = 6;
  state_->Throw(number, in.rest().substr(in.rest().starts_with('#') ? std::min(kSqlStateSize, in.rest().size()) : 0));
}

void* Connection::handle() const { return state_->handle.get(); }

bool Connection::Await(const std::function<bool()>& call) {
  const deadlines::SocketWatch::Wait wait(state_->watch);
  return call();
}

void Connection::Throw(unsigned number, std::string_view message) const { state_->Throw(number, message); }

void Connection::Interrupt() {
  // Without a reset at the close, a server that is stuck on a full socket keeps its query and locks for minutes.
  const linger reset{1, 0};
  setsockopt(state_->watch.socket(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  state_->watch.ShutDown();
}

const Address& Connection::address() const { return state_->address; }

bool Connection::is_mariadb() const { return state_->version.is_mariadb; }

std::uint32_t Connection::server_version() const { return state_->version.number; }

std::string QuoteName(std::string_view name) {
  std::string quoted = "`";
  for (const char character : name) quoted.append(character == '`' ? 2 : 1, character);
  return quoted + '`';
}

std::string QuoteName(const TableName& name) { return QuoteName(name.database) + '.' + QuoteName(name.table); }

std::string QuoteText(std::string_view text) {
  std::string quoted = "'";
  for (const char character : text) quoted.append(character == '\'' || character == '\\' ? 2 : 1, character);
  return quoted + '\'';
}

}  // namespace binlogsync::mysql
