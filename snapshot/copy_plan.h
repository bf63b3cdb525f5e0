#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/layout.h"
#include "common/model/position.h"
#include "snapshot/read_view.h"

namespace binlogsync::snapshot {

struct TableCopy {
  Table definition;
  std::vector<std::string> ranges;
  Layout into;  // Set by whoever prepares the target.
};

// How some tables are copied together. The rows that it reads hold every transaction up to `low`. Unless it is exact
// they hold some later ones too, and become right by replay from `low`. It is void if DDL after `low` touches a table.
struct CopyPlan {
  std::vector<TableCopy> tables;  // Those that the source has.
  Position low;
  bool exact = false;

  // Whether replay can make up for ranges read at different positions.
  [[nodiscard]] bool CanConverge() const;

  // As the origin of a row: "the copy at bin.000003:154".
  [[nodiscard]] std::string Describe() const { return "the copy at " + low.file + ":" + std::to_string(low.offset); }
};

struct CopyRequest {
  std::vector<TableName> names;
  Position least;  // For `low`.
  bool must_be_exact = false;
};

// `views` gets the connections to read from if the plan is exact.
CopyPlan PlanCopy(mysql::Connection& source, const CopyRequest& request, std::size_t workers, VisiblePositions& visible,
                  std::vector<mysql::Connection>& views);

}  // namespace binlogsync::snapshot
