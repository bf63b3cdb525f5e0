#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "common/model/table.h"
#include "common/mysql/address.h"

namespace binlogsync::mysql {

// An error with the server's or the client library's number: kSourceUnavailable or kSourceRefused.
class ServerError : public Error {
 public:
  ServerError(ErrorCode code, unsigned number, const std::string& cause, std::string remedy = "")
      : Error(code, cause, std::move(remedy)), number_(number) {}

  [[nodiscard]] unsigned number() const { return number_; }

 private:
  unsigned number_;
};

using Row = std::vector<std::optional<std::string>>;

// Fields of a row that is being streamed. A field's data() is null for NULL.
using RowView = std::span<const std::string_view>;

// Where a binlog dump starts: after `encoded_gtids` if there are any, or else at `file` and `offset`.
struct DumpRequest {
  std::uint32_t server_id = 0;
  std::string file;
  std::uint32_t offset = 4;
  std::optional<std::string> encoded_gtids;  // In MySQL's binary form.
};

// All of a message, or a part of a long one.
struct Piece {
  std::string_view bytes;
  bool is_first = true;
  bool is_last = true;
};

// One session, set to utf8mb4, UTC, an empty sql_mode and autocommit. Failures throw ServerError.
class Connection {
 public:
  // A call waits for as long as the server is at work on it, and otherwise for deadlines::Silence. With a
  // `read_timeout`, a server that stays silent for that long counts as lost even if it is at work. Of a list of hosts
  // it takes the best: see hosts.h.
  explicit Connection(const Address& address, std::chrono::seconds read_timeout = {});
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  ~Connection();

  std::vector<Row> Query(std::string_view sql);

  // The first field of the first row; empty for NULL or no row.
  std::string QueryValue(std::string_view sql);

  // Hands over each row as it arrives; the view dies with the call. If `visit` throws, the connection is spent.
  void Stream(std::string_view sql, const std::function<void(RowView)>& visit);

  // The columns of a query's result, without running it. None for a statement that has no result.
  std::vector<Column> Describe(std::string_view sql);

  // Turns the session into a binlog dump, after which only NextEvent is of use.
  void StartDump(const DumpRequest& request);

  // Waits for the dump's next event. The view dies at the next call.
  std::string_view NextEvent();

  // In place of NextEvent, for the whole dump: a long event comes in pieces, where the client library allows that.
  Piece NextEventPiece();

  // For further calls of the client library: its MYSQL, a call under the deadlines, and the error for a failed one.
  [[nodiscard]] void* handle() const;
  bool Await(const std::function<bool()>& call);
  [[noreturn]] void Throw(unsigned number, std::string_view message) const;

  // Breaks off whatever another thread is waiting for on this connection, and spends it.
  void Interrupt();

  // Of the one host that it reached.
  [[nodiscard]] const Address& address() const;
  [[nodiscard]] bool is_mariadb() const;
  [[nodiscard]] std::uint32_t server_version() const;  // 80402, 101114.

 private:
  struct State;

  // A bare session, for asking about others.
  explicit Connection(std::unique_ptr<State> state);

  void WatchSession(const std::string& id, const std::string& server_run);

  std::unique_ptr<State> state_;
};

std::string QuoteName(std::string_view name);
std::string QuoteName(const TableName& name);
// For sessions of Connection, whose sql_mode and character set it relies on.
std::string QuoteText(std::string_view text);

}  // namespace binlogsync::mysql
