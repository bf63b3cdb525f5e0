#pragma once

#include <string>
#include <vector>

#include "common/model/layout.h"
#include "common/postgres/connection.h"

// How Greenplum stores a table and spreads it over its segments.
namespace binlogsync::postgres {

// As the catalogue has it, whoever made the table.
struct Placement {
  enum class Spread { kNone, kByColumns, kRandom, kReplicated };  // kNone is PostgreSQL.

  Spread spread = Spread::kNone;
  std::vector<int> distribution_key;  // Column numbers.
  bool append_optimized = false;      // The table, or a partition of it.
  bool partitioned = false;

  [[nodiscard]] bool on_greenplum() const { return spread != Spread::kNone; }

  // Whether rows that agree in these columns are always on one segment.
  [[nodiscard]] bool KeepsTogether(const std::vector<int>& numbers) const;
};

Placement ReadPlacement(Connection& connection, const std::string& sql_name);

// What follows the columns in Greenplum's CREATE TABLE. Throws kConfig if the options name a column that is not there.
std::string PlacementClauses(const Layout& layout);

// Random if there are no columns, which are quoted.
std::string DistributionClause(const std::vector<std::string>& columns);

// Greenplum leaves them behind when their table moves to another schema, which is quoted.
void MovePartitions(Connection& connection, const std::string& sql_name, const std::string& schema);

}  // namespace binlogsync::postgres
