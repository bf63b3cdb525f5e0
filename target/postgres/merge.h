#pragma once

#include <span>
#include <string>
#include <vector>

#include "target/postgres/bound_table.h"
#include "target/target.h"

namespace binlogsync::postgres {

// Writes rows whose keys the table may have already, in the connection's open transaction.
class Merge {
 public:
  // Goes by a unique index whose columns are all written, or else by the layout's key. Throws kTargetConflict if there
  // is neither.
  Merge(Connection& connection, BoundTable table, WriteMode mode);

  void Write(std::span<const std::string_view> rows);

 private:
  bool TakeOwnKey();

  Connection& connection_;
  BoundTable table_;
  std::string key_statement_;                // Runs first, if there is one.
  std::vector<std::string> row_statements_;  // Each takes all columns.
};

}  // namespace binlogsync::postgres
