#include "target/postgres/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "target/postgres/dialect.h"
#include "target/postgres/sql_list.h"
#include "target/postgres/types.h"

namespace binlogsync::postgres {
namespace {

using Storage = GreenplumOptions::Storage;
using Distribution = GreenplumOptions::Distribution;

// The table $1 and its partitions at any depth.
constexpr const char* kFamily =
    "WITH RECURSIVE family(member) AS (SELECT $1::regclass::oid UNION ALL "
    "SELECT inhrelid FROM pg_inherits, family WHERE inhparent = member)";

const LayoutColumn& ColumnInOptions(const Layout& layout, const std::string& name, std::string_view option) {
  const auto found = std::ranges::find_if(
      layout.columns, [&](const LayoutColumn& column) { return SameName(column.source.name, name); });
  if (found != layout.columns.end()) return *found;
  throw Error(ErrorCode::kConfig, fmt::format("{} has no column {} in the target", layout.source.ToString(), name),
              fmt::format("correct tables.{}.greenplum.{}", layout.source.ToString(), option));
}

std::string SqlNameOf(const LayoutColumn& column) { return QuoteName(FittedColumnName(column.name)); }

// A heap is asked for by name too, because a database may have another default.
std::string StorageOptions(const GreenplumOptions& options) {
  if (options.storage.value_or(Storage::kHeap) == Storage::kHeap) return "appendonly = false";
  const std::string compression = options.compression.empty() ? "zlib" : options.compression;
  std::string list = fmt::format("appendonly = true, orientation = {}, compresstype = {}",
                                 options.storage == Storage::kRow ? "row" : "column", compression);
  if (compression != "none") list += fmt::format(", compresslevel = {}", options.compression_level.value_or(1));
  return list;
}

std::string WantedDistribution(const Layout& layout) {
  const GreenplumOptions& options = layout.greenplum;
  if (options.distribution == Distribution::kReplicated) return "DISTRIBUTED REPLICATED";
  std::vector<std::string> columns;
  for (const std::string& name : options.distributed_by) {
    columns.push_back(SqlNameOf(ColumnInOptions(layout, name, "distributed_by")));
  }
  if (columns.empty() && options.distribution != Distribution::kRandom) {
    for (const std::uint32_t place : layout.key) columns.push_back(SqlNameOf(layout.columns[place]));
  }
  return DistributionClause(columns);
}

// The default partition takes what no range does, zero dates and NULL included, so that no row is ever refused.
std::string PartitionClause(const Layout& layout, const GreenplumOptions::Partitions& partitions) {
  const LayoutColumn& column = ColumnInOptions(layout, partitions.column, "partitions.column");
  const std::string type = DeclaredType(column);
  const bool is_time = type == "date" || type.starts_with("timestamp");
  return fmt::format(
      " PARTITION BY RANGE ({0}) (START ({2}::{1}) END ({3}::{1}) EVERY ({4}::{5}), DEFAULT PARTITION other)",
      SqlNameOf(column), type, QuoteText(partitions.start), QuoteText(partitions.end), QuoteText(partitions.every),
      is_time ? "interval" : type);
}

}  // namespace

bool Placement::KeepsTogether(const std::vector<int>& numbers) const {
  const auto is_among = [&](int number) { return std::ranges::count(numbers, number) != 0; };
  return spread != Spread::kRandom && std::ranges::all_of(distribution_key, is_among);
}

Placement ReadPlacement(Connection& connection, const std::string& sql_name) {
  if (!DialectOf(connection).is_greenplum) return {};
  // Greenplum 6 lists append-optimized tables; later releases also give them access methods of their own.
  const std::array query{Query{
      fmt::format(
          "{} SELECT (SELECT policytype::text FROM gp_distribution_policy WHERE localoid = $1::regclass), "
          "(SELECT array_to_string(distkey::int2[], ' ') FROM gp_distribution_policy WHERE localoid = $1::regclass), "
          "bool_or(EXISTS (SELECT FROM pg_appendonly WHERE relid = member) OR EXISTS (SELECT FROM pg_class c "
          "JOIN pg_am a ON a.oid = c.relam WHERE c.oid = member AND amname <> 'heap')), count(*) > 1 FROM family",
          kFamily),
      {sql_name}}};
  const std::vector<Result> results = connection.RunPipelined(query);
  const Result& row = results[0];
  Placement placement{.append_optimized = row.Integer(0, 2) != 0, .partitioned = row.Integer(0, 3) != 0};
  std::istringstream numbers(row.Text(0, 1));
  for (int number = 0; numbers >> number;) placement.distribution_key.push_back(number);
  using enum Placement::Spread;
  placement.spread = row.Bytes(0, 0) == "r" ? kReplicated : placement.distribution_key.empty() ? kRandom : kByColumns;
  return placement;
}

std::string PlacementClauses(const Layout& layout) {
  const GreenplumOptions& options = layout.greenplum;
  return fmt::format("WITH ({}) {}{}", StorageOptions(options), WantedDistribution(layout),
                     options.partitions ? PartitionClause(layout, *options.partitions) : "");
}

std::string DistributionClause(const std::vector<std::string>& columns) {
  return columns.empty() ? "DISTRIBUTED RANDOMLY"
                         : fmt::format("DISTRIBUTED BY ({})", Listed(columns, std::identity()));
}

void MovePartitions(Connection& connection, const std::string& sql_name, const std::string& schema) {
  const Result left =
      connection.Run(fmt::format("{} SELECT member::regclass::text FROM family JOIN pg_class c ON c.oid = member "
                                 "WHERE relnamespace <> (SELECT relnamespace FROM pg_class WHERE oid = $1::regclass)",
                                 kFamily),
                     {sql_name});
  for (int row = 0; row < left.rows(); ++row) {
    connection.Execute(fmt::format("ALTER TABLE {} SET SCHEMA {}", left.Bytes(row, 0), schema));
  }
}

}  // namespace binlogsync::postgres
