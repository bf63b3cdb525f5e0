#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/model/error.h"

struct pg_conn;
struct pg_result;

namespace binlogsync::postgres {

// Decides which codes a connection's errors carry.
enum class Role { kStaging, kTarget };

class ServerError : public Error {
 public:
  ServerError(const Error& error, std::string sql_state, std::string detail)
      : Error(error), sql_state_(std::move(sql_state)), detail_(std::move(detail)) {}

  // Empty if the server did not answer.
  [[nodiscard]] const std::string& sql_state() const { return sql_state_; }
  // May hold row contents.
  [[nodiscard]] const std::string& detail() const { return detail_; }

 private:
  std::string sql_state_;
  std::string detail_;
};

// A statement parameter. Binary ones are borrowed.
class Param {
 public:
  // NOLINTBEGIN(google-explicit-constructor): parameter lists read best without conversions.
  Param(std::string text) : text_(std::move(text)) {}
  Param(std::string_view text) : text_(text) {}
  Param(const char* text) : text_(text) {}
  template <std::integral Number>
  Param(Number number) : text_(std::to_string(number)) {}
  // NOLINTEND(google-explicit-constructor)

  // In the binary form of the parameter's type, which for bytea is the bytes themselves.
  static Param Binary(std::string_view bytes) {
    Param param("");
    param.binary_ = bytes.empty() ? std::string_view("") : bytes;
    return param;
  }

  [[nodiscard]] bool is_binary() const { return binary_.has_value(); }
  [[nodiscard]] std::string_view bytes() const { return binary_.value_or(text_); }

 private:
  std::string text_;
  std::optional<std::string_view> binary_;
};

// Rows in binary form: text types are their characters, bytea its bytes.
class Result {
 public:
  explicit Result(pg_result* result);

  [[nodiscard]] int rows() const;
  [[nodiscard]] int columns() const;
  [[nodiscard]] std::uint64_t affected_rows() const;
  [[nodiscard]] bool IsNull(int row, int column) const;
  [[nodiscard]] std::string_view Bytes(int row, int column) const;
  [[nodiscard]] std::string Text(int row, int column) const { return std::string(Bytes(row, column)); }
  // Of a boolean, smallint, integer or bigint.
  [[nodiscard]] std::int64_t Integer(int row, int column) const;

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

struct Query {
  std::string sql;
  std::vector<Param> params;
};

struct ServerPlace;

// One session, in UTF-8 and UTC. Failures throw ServerError; after one, drop the connection or roll back. A call waits
// for as long as the server is at work on it, and otherwise for deadlines::Silence.
class Connection {
 public:
  // `connection` is a libpq URL or keyword string.
  Connection(const std::string& connection, Role role);
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  ~Connection();

  // Any number of statements, with no parameters. The rows are the last one's, as text.
  Result Execute(const std::string& sql);

  // One statement, planned afresh.
  Result Run(const std::string& sql, const std::vector<Param>& params = {});

  // Statements that recur, prepared on first use and sent in one round trip. Outside a transaction they form one.
  // On a failure, `failed` is set to the place of the statement.
  std::vector<Result> RunPipelined(std::span<const Query> queries, std::size_t* failed = nullptr);

  // Needed after DDL on tables that prepared statements name.
  void ForgetPrepared();

  // COPY ... FROM STDIN: start, any number of pieces, end.
  void StartCopy(const std::string& sql);
  void PutCopyData(std::string_view data);
  void EndCopy();

  // COPY ... TO STDOUT. Each message, which is a row, dies with the call. If `visit` throws, the connection is spent.
  void CopyOut(const std::string& sql, const std::function<void(std::string_view)>& visit);

  // Whether a NOTIFY on a channel that this session listens to arrived since the last call, or does within `timeout`.
  bool WaitForNotification(std::chrono::milliseconds timeout);

  // Takes a lock that lasts as long as the session, if no other session of the database holds it. A holder whose
  // process has been silent for deadlines::Takeover is ended, so that a later call gets the lock.
  bool TryLock(std::string_view name);

  // If this process holds that lock, has whoever takes it next end this session first. Throws if it has been lost.
  void Assist(std::string_view name);

  // Whether another session holds that lock.
  bool IsLocked(std::string_view name);

  // Of the latest ServerError, for those who get it only as explained by others.
  [[nodiscard]] const std::string& last_sql_state() const { return last_sql_state_; }

  // Breaks off whatever another thread is waiting for on this connection, and spends it.
  void Interrupt();

  // A setting that the server reports by itself, or empty.
  [[nodiscard]] std::string ServerParameter(const char* name) const;

 private:
  struct State;

  // A bare session, for asking about others.
  Connection(const ServerPlace& place, Role role);

  void StartSession(const std::string& settings);
  static void ShowLife(const std::stop_token& stop, const ServerPlace& place, Role role, const std::string& name,
                       const std::string& holder_tag);
  [[nodiscard]] ServerError ErrorOf(const pg_result* result) const;
  Result Checked(pg_result* result) const;

  std::unique_ptr<State> state_;
  Role role_;
  std::unordered_map<std::string, std::string> prepared_;  // From SQL to statement name.
  std::uint64_t statements_named_ = 0;
  mutable std::string last_sql_state_;
};

std::string QuoteName(std::string_view name);
std::string QuoteText(std::string_view text);

}  // namespace binlogsync::postgres
