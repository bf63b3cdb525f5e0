#pragma once

#include <string>
#include <string_view>

#include "miner/binlog/rows_event.h"

namespace binlogsync::binlog {

// What MariaDB says of the statement that rows come from. It may log a REPLACE as an update, and with MINIMAL or NOBLOB
// images leaves out the columns that went back to their defaults. Only the statement tells that from an UPDATE.
class Annotation {
 public:
  enum class Omitted { kKeptValues, kDefaults, kUnknown };

  void OnStatement(std::string_view text);
  void OnTableMap();

  // What became of the columns that these rows leave out, if they are updates.
  Omitted OnRows(const RowsEvent& rows);

 private:
  std::string start_;  // Of the statement. It holds row contents.
  unsigned tables_ = 0;
  bool has_rows_ = false;
};

}  // namespace binlogsync::binlog
