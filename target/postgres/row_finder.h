#pragma once

#include "target/postgres/bound_table.h"
#include "target/postgres/session.h"

namespace binlogsync::postgres {

// Decides how the rows of a table with no key are found. A large one that keeps being scanned for a few rows gets an
// index on a hash of its rows, so a table that is only appended to never pays for one.
class RowFinder {
 public:
  RowFinder(Session& session, const BoundTable& table) : session_(session), table_(table) {}

  // Whether that index serves now. It may queue its creation for the next call, unless the table is being read.
  bool HasIndexFor(std::size_t rows, bool is_being_read);

 private:
  Session& session_;
  const BoundTable& table_;
  int wasteful_scans_ = 0;
};

}  // namespace binlogsync::postgres
