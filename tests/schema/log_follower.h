#pragma once

#include "common/mysql/connection.h"
#include "miner/binlog/query_event.h"
#include "miner/binlog/table_map.h"
#include "tests/schema/tracker.h"

namespace binlogsync::test {

// Feeds a tracker from a server's binlog, from the moment that it is made.
class LogFollower {
 public:
  LogFollower(const mysql::Address& address, const std::string& database);

  // Reads to the end of the binlog. Returns the effects of the statements on the way.
  std::vector<schema::Effect> CatchUp();

  // The table as the server shows it now.
  Table Shown(const TableName& name);

  Tracker tracker;
  std::string shape_mismatches;  // Between the tracked tables and the logged rows.
  int shapes_checked = 0;

 private:
  void CheckShape(const binlog::Event& table_map);

  mysql::Connection questions_;
  mysql::Connection dump_;
  std::uint64_t offset_ = 0;
  binlog::Format format_;
  binlog::Inflater inflater_;
  binlog::TableMaps maps_;
};

}  // namespace binlogsync::test
