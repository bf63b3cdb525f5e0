#pragma once

#include "common/config/config.h"
#include "target/odbc/connection.h"
#include "target/odbc/dialect.h"

namespace binlogsync::odbc {

struct Product;

// A connection that is set up for its server, with the dialect that suits what the server was found to do.
class Session {
 public:
  // Throws kConfig for a server or a driver that would spoil values.
  explicit Session(const Config& config);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  [[nodiscard]] Connection& connection() { return *connection_; }
  [[nodiscard]] const Dialect& dialect() const { return *dialect_; }
  [[nodiscard]] const std::string& dialect_name() const { return dialect_name_; }
  [[nodiscard]] const ServerFacts& facts() const { return facts_; }

  // Whether a statement that is stuck is found out by other means than a time limit.
  [[nodiscard]] bool sees_server_at_work() const;

  // Named locks, for the dialects with no row_lock_clause.
  // As sql::Driver::Triggers.
  std::vector<std::string> Triggers(const sql::Place& place);

  bool TryLock(const std::string& name);
  void Unlock(const std::string& name);
  bool IsLocked(const std::string& name);

 private:
  void Watch(const std::string& one_row);
  void Probe(const Manners& manners);
  std::string ListedType(SQLSMALLINT sql_type);

  std::string connection_string_;
  const Product* product_;
  std::string token_;  // Tells this session from all others on the server.
  std::unique_ptr<Connection> connection_;
  std::string dialect_name_;
  ServerFacts facts_;
  std::unique_ptr<Dialect> dialect_;
};

}  // namespace binlogsync::odbc
