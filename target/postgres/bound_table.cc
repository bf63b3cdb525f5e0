#include "target/postgres/bound_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "target/target.h"

namespace binlogsync::postgres {
namespace {

// A B-tree entry takes 2704 bytes, and a MySQL key has at most 32 columns.
constexpr std::uint64_t kMostIndexEntryBytes = 2690;
constexpr std::uint64_t kLongColumnBytes = 80;

// to_regclass would need a cast that differs between server versions.
constexpr const char* kTableByName =
    "(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = $1 AND relname = $2)";

std::vector<Param> NameOf(const Layout& layout) { return {FittedName(layout.schema), FittedName(layout.name)}; }

bool IsTextual(const LayoutColumn& column, const BoundColumn& bound) {
  const ColumnType type = column.source.type;
  return (type == ColumnType::kChar || type == ColumnType::kVarchar || type == ColumnType::kText) &&
         (bound.wire.type == "text" || bound.wire.type.starts_with("character"));
}

// A unique index that does not cover the key is one that rows can swap values in.
bool HasOtherUniqueIndex(Connection& connection, const Layout& layout, const BoundTable& table) {
  std::string key_numbers;
  for (const std::uint32_t place : table.key) {
    key_numbers += fmt::format("{}{}", key_numbers.empty() ? "" : ",", table.columns[place].actual.number);
  }
  std::array query{Query{fmt::format("SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = {} "
                                     "AND indisunique AND i.relname NOT LIKE 'binlogsync\\_%' "
                                     "AND NOT string_to_array(indkey::text, ' ') @> string_to_array($3, ',')",
                                     kTableByName),
                         NameOf(layout)}};
  query[0].params.emplace_back(key_numbers);
  return connection.RunPipelined(query)[0].rows() > 0;
}

}  // namespace

const ActualColumn* ActualTable::Find(const LayoutColumn& column) const {
  const std::string name = FittedColumnName(column.name);
  auto found = std::ranges::find(columns, name, &ActualColumn::name);
  if (found == columns.end()) {
    found = std::ranges::find_if(columns, [&](const ActualColumn& actual) { return SameName(actual.name, name); });
  }
  return found == columns.end() ? nullptr : &*found;
}

ActualTable ReadActualTable(Connection& connection, const Layout& layout) {
  const std::array query{
      Query{fmt::format(
                "SELECT attname::text, attnum, format_type(atttypid, NULL), format_type(atttypid, atttypmod), "
                "attnotnull FROM pg_attribute WHERE attrelid = {} AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                kTableByName),
            NameOf(layout)}};
  const std::vector<Result> results = connection.RunPipelined(query);
  const Result& rows = results[0];
  ActualTable table{SqlName(layout)};
  for (int row = 0; row < rows.rows(); ++row) {
    table.columns.push_back({rows.Text(row, 0), static_cast<int>(rows.Integer(row, 1)), rows.Text(row, 2),
                             rows.Text(row, 3), rows.Integer(row, 4) != 0});
  }
  return table;
}

std::vector<Wire> BoundTable::wires() const {
  std::vector<Wire> all;
  for (const BoundColumn& column : columns) all.push_back(column.wire);
  return all;
}

BoundTable Bind(Connection& connection, const Layout& layout) {
  const ActualTable actual = ReadActualTable(connection, layout);
  BoundTable table{layout.source.ToString(), actual.sql_name, {}, layout.key};
  if (actual.columns.empty()) {
    throw Error(ErrorCode::kTargetConflict, fmt::format("the target table {} is gone", actual.sql_name),
                fmt::format("run binlogsync resync {}", table.source_name));
  }
  std::vector<bool> mapped(actual.columns.size());
  for (const LayoutColumn& column : layout.columns) {
    const ActualColumn* found = actual.Find(column);
    if (found == nullptr) {
      throw Error(ErrorCode::kTargetConflict,
                  fmt::format("the target table {} has no column {}", actual.sql_name, QuoteName(column.name)),
                  fmt::format("add it, or list it under tables.{}.exclude_columns", table.source_name));
    }
    mapped[found - actual.columns.data()] = true;
    BoundColumn& bound = table.columns.emplace_back(QuoteName(found->name), *found, WireFor(column, found->base_type));
    if (IsTextual(column, bound)) bound.fold_function = FoldFunctionName(column.source.collation);
  }
  for (std::size_t place = 0; place < mapped.size(); ++place) {
    if (!mapped[place]) table.extra_columns.push_back(QuoteName(actual.columns[place].name));
  }
  if (IsTooLongToIndex(layout, layout.key)) {
    for (const std::uint32_t place : layout.key) table.columns[place].digested = IsLongColumn(layout.columns[place]);
  }
  table.has_other_unique_index = !layout.key.empty() && HasOtherUniqueIndex(connection, layout, table);
  return table;
}

std::string SqlName(const Layout& layout) {
  return QuoteName(FittedName(layout.schema)) + "." + QuoteName(FittedName(layout.name));
}

std::string FoldFunctionName(const std::string& collation) {
  return fmt::format("{}.{}", kBookkeepingSchema, QuoteName(FittedName("fold_" + collation)));
}

bool IsTooLongToIndex(const Layout& layout, const std::vector<std::uint32_t>& places) {
  std::uint64_t bytes = 0;
  for (const std::uint32_t place : places) bytes += MostIndexBytes(layout.columns[place]);
  return bytes > kMostIndexEntryBytes;
}

bool IsLongColumn(const LayoutColumn& column) { return MostIndexBytes(column) > kLongColumnBytes; }

}  // namespace binlogsync::postgres
