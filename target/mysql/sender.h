#pragma once

#include <list>

#include "common/mysql/connection.h"
#include "target/mysql/requests.h"

namespace binlogsync::mysql {

// Runs requests on a connection, and keeps the latest prepared statements. Failures throw ServerError.
class Sender {
 public:
  struct Outcome {
    std::uint64_t affected_rows = 0;
    std::vector<std::uint64_t> counts;  // Those in the server's remark, such as "Records: 2  Duplicates: 1".
  };

  explicit Sender(Connection& connection) : connection_(connection) {}

  // With `stores`, a warning that a value was changed is a failure too.
  Outcome Send(const Request& request, bool stores, std::size_t packet_bytes);

 private:
  struct Prepared {
    std::string sql;
    std::shared_ptr<void> statement;
  };

  void* Prepare(const std::string& sql);
  void Execute(const Request& request, std::size_t packet_bytes);
  void RequireStoredAsGiven(std::size_t warnings, std::size_t expected);

  Connection& connection_;
  std::list<Prepared> prepared_;  // The last used comes first.
};

}  // namespace binlogsync::mysql
