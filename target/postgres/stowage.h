#pragma once

#include <string>

#include "target/postgres/row_buffers.h"
#include "target/postgres/session.h"

namespace binlogsync::postgres {

// A temporary table that holds a statement's rows in place of its array parameters. It is for rows so large that libpq
// should not hold them once more, and for more rows than one round has.
class Stowage {
 public:
  // Queues its creation, with the columns of `like`.
  Stowage(Session& session, const BoundTable& table, const ColumnArrays& like);

  // Queues the rows, and empties `arrays`.
  void Add(ColumnArrays& arrays);

  // For building the statements that read it.
  [[nodiscard]] const BoundTable& table() const { return table_; }

  // Must follow those statements.
  [[nodiscard]] Step ClearStep() const;

 private:
  Session& session_;
  BoundTable table_;
};

}  // namespace binlogsync::postgres
