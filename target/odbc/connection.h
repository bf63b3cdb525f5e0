#pragma once

#include <sql.h>
#include <sqlext.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/service/deadlines.h"
#include "target/odbc/diagnostics.h"

// ODBC's handles. All text is UTF-8 and goes through the narrow functions. Failures throw sql::DriverError.
namespace binlogsync::odbc {

class Command;

class Connection {
 public:
  // Gives up after deadlines::Connecting, which not every driver does by itself.
  static std::unique_ptr<Connection> Open(const std::string& connection_string);

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // As SQLGetInfo has them. Empty or zero if the driver does not say.
  [[nodiscard]] std::string InfoText(SQLUSMALLINT what) const;
  [[nodiscard]] std::uint32_t InfoNumber(SQLUSMALLINT what) const;

  void Begin();
  void End(SQLSMALLINT commit_or_rollback);

  // Each marker takes one of `arguments`.
  Target::TextRows Run(const std::string& sql, const std::vector<std::string>& arguments = {});
  // The first field of that, or empty.
  std::string Ask(const std::string& sql, const std::vector<std::string>& arguments = {});

  // Puts later calls under a deadlines::SocketWatch, if the driver's TCP socket can be found. `query` is a harmless
  // one.
  void Watch(const std::string& query, deadlines::SocketWatch::Probe probe);
  [[nodiscard]] bool is_watched() const { return watch_ != nullptr; }

  // From another thread: breaks off the current call, and spends the connection.
  void Interrupt();

  // Whether it ended in a way that the server may not have heard of.
  [[nodiscard]] bool is_lost() const { return is_lost_; }

 private:
  friend class Command;

  explicit Connection(const std::string& connection_string);

  // Makes a call that may wait for the server, and throws unless it succeeded in full.
  SQLRETURN Call(SQLSMALLINT type, SQLHANDLE handle, bool carries_rows, const std::function<SQLRETURN()>& call);
  [[noreturn]] void Fail(const Diagnostic& diagnostic, bool carries_rows);

  SQLHDBC handle_ = nullptr;
  std::string password_;
  bool is_in_transaction_ = false;
  std::unique_ptr<deadlines::SocketWatch> watch_;
  std::atomic<bool> is_lost_ = false;
  std::atomic<bool> is_interrupted_ = false;
  std::mutex running_mutex_;
  SQLHSTMT running_ = nullptr;
};

// A column of parameter values: one for each set, `width` bytes apart.
struct ParameterArray {
  SQLSMALLINT c_type = SQL_C_CHAR;
  SQLSMALLINT sql_type = SQL_VARCHAR;
  SQLULEN size = 0;
  SQLSMALLINT digits = 0;
  const char* values = nullptr;
  SQLLEN width = 0;
  const SQLLEN* lengths = nullptr;  // Or SQL_NULL_DATA.
};

// One statement. A connection has one at a time.
class Command {
 public:
  Command(Connection& connection, bool carries_rows);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  // For drivers that have such a thing.
  void LimitTime(std::chrono::seconds limit);

  // The arrays must outlive the next Execute.
  void Bind(std::span<const ParameterArray> parameters, std::size_t sets);

  // Execute with no text runs what was prepared. Both return how many rows all the sets found or added.
  void Prepare(const std::string& sql);
  std::uint64_t Execute();
  std::uint64_t Execute(const std::string& sql);
  // Whether the driver knew that number.
  [[nodiscard]] bool has_counted() const { return has_counted_; }

  // These give rows, laid out as SQLGetTypeInfo and SQLStatistics do.
  void ListTypes(SQLSMALLINT sql_type);
  void ListIndexes(const sql::Place& table);

  bool Fetch();
  // Read the fields of a row from left to right, counting from zero. False for NULL.
  bool ReadAll(std::size_t field, SQLSMALLINT char_or_binary, std::string& value);
  template <class Fixed>
  bool Read(std::size_t field, SQLSMALLINT c_type, Fixed& value) {
    return ReadPiece(field, c_type, &value, sizeof value) != SQL_NULL_DATA;
  }
  Target::TextRows FetchText();

 private:
  SQLRETURN Call(const std::function<SQLRETURN()>& call);
  std::uint64_t Finish(SQLRETURN executed, bool is_write);
  SQLLEN ReadPiece(std::size_t field, SQLSMALLINT c_type, void* buffer, std::size_t size);

  Connection& connection_;
  bool carries_rows_;
  bool has_counted_ = false;
  SQLHSTMT handle_ = nullptr;
  std::vector<SQLUSMALLINT> statuses_;  // Of the sets, if there are several.
};

}  // namespace binlogsync::odbc
