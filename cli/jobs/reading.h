#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/jobs/job.h"
#include "common/model/layout.h"
#include "common/model/value.h"
#include "common/mysql/connection.h"

namespace binlogsync::jobs {

// Both conditions, either of which may be empty.
std::string BothConditions(const std::string& first, const std::string& second);

// One source of a task as it is now: what its rows are, and how any share of them is read. Its methods take any
// connection to that source's server, and spend it if they throw. Conditions are in the server's own time zone.
class Reading {
 public:
  // Borrows `task` and `source`.
  Reading(const Config& config, const Task& task, const Source& source, mysql::Connection& server);

  [[nodiscard]] const Source& source() const { return source_; }

  // As the config and the task's key map it. The caller may rename it and its columns.
  [[nodiscard]] const Layout& layout() const { return layout_; }
  Layout& layout() { return layout_; }

  // Of a column that the source has, selected or not.
  Column DescribeColumn(mysql::Connection& server, const std::string& name) const;

  // The first row of `SELECT expressions` over the rows that meet the condition. Empty if there is none.
  mysql::Row Ask(mysql::Connection& server, const std::string& expressions, const std::string& condition) const;

  // Conditions that share out the rows which meet `condition`, present or future, so that each meets exactly one.
  std::vector<std::string> Split(mysql::Connection& server, const std::string& condition, unsigned workers) const;

  // `visit` gets rows for the layout.
  void Read(mysql::Connection& server, const std::string& condition,
            const std::function<void(std::span<const Value>)>& visit) const;

 private:
  void DescribeRows(mysql::Connection& server);
  void UseDatabase(mysql::Connection& server) const;
  [[nodiscard]] std::string Select(const std::string& expressions, const std::string& condition) const;
  [[nodiscard]] std::string Query(const std::string& condition) const;
  [[nodiscard]] bool FindsFewRows(mysql::Connection& server, const std::string& condition) const;
  std::vector<std::string> SplitByColumn(mysql::Connection& server, const std::string& condition,
                                         unsigned workers) const;

  const Task& task_;
  const Source& source_;
  std::string where_;
  std::optional<Table> whole_;  // If the source is a base table.
  bool is_query_ = true;        // Unless plain columns of a base table are read.
  Table selected_;
  Layout layout_;
};

}  // namespace binlogsync::jobs
