#include "target/postgres/bound_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "target/postgres/sql_list.h"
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

std::optional<std::string_view> MergeMark(const LayoutColumn& column, const BoundColumn& bound) {
  using enum ColumnType;
  constexpr std::string_view kAnything;
  constexpr std::string_view kMinusInfinity("\x80\0\0\0", 4);
  constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";
  if (!column.type_override.empty() || bound.actual.type != DeclaredType(column)) return kAnything;
  const std::string& charset = column.actual_charset.empty() ? column.source.charset : column.actual_charset;
  switch (column.source.type) {
    case kDate:
    case kDateTime:
    case kTimestamp: return kMinusInfinity;
    case kChar:
    case kVarchar:
    case kText:
      // Other character sets have several codes for one character.
      return charset.starts_with("utf8") || charset == "latin1" ? kReplacementCharacter : kAnything;
    case kEnum:
    case kSet: return kAnything;
    default: return std::nullopt;
  }
}

// A unique index that does not cover the key is one that rows can swap values in.
bool HasOtherUniqueIndex(Connection& connection, const Layout& layout, const BoundTable& table) {
  const std::string key_numbers = Listed(
      table.key_numbers(), [](int number) { return std::to_string(number); }, ",");
  std::array query{Query{fmt::format("SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = {} "
                                     "AND indisunique AND i.relname NOT LIKE 'binlogsync\\_%' "
                                     "AND NOT string_to_array(indkey::text, ' ') @> string_to_array($3, ',')",
                                     kTableByName),
                         NameOf(layout)}};
  query[0].params.emplace_back(key_numbers.empty() ? "none" : key_numbers);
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
      Query{fmt::format("SELECT attname::text, attnum, format_type(atttypid, NULL), format_type(atttypid, atttypmod), "
                        "attnotnull, attrelid::bigint FROM pg_attribute WHERE attrelid = {} AND attnum > 0 AND NOT "
                        "attisdropped ORDER BY attnum",
                        kTableByName),
            NameOf(layout)}};
  const std::vector<Result> results = connection.RunPipelined(query);
  const Result& rows = results[0];
  ActualTable table{SqlName(layout)};
  for (int row = 0; row < rows.rows(); ++row) {
    table.columns.push_back({rows.Text(row, 0), static_cast<int>(rows.Integer(row, 1)), rows.Text(row, 2),
                             rows.Text(row, 3), rows.Integer(row, 4) != 0});
    table.oid = rows.Integer(row, 5);
  }
  return table;
}

std::vector<Wire> BoundTable::wires() const {
  std::vector<Wire> all;
  for (const BoundColumn& column : columns) all.push_back(column.wire);
  return all;
}

std::vector<int> BoundTable::key_numbers() const {
  std::vector<int> numbers;
  numbers.reserve(key.size());
  for (const std::uint32_t place : key) numbers.push_back(columns[place].actual.number);
  return numbers;
}

bool BoundTable::can_enforce_key() const {
  std::vector<int> plain;
  for (const std::uint32_t place : key) {
    if (!columns[place].digested) plain.push_back(columns[place].actual.number);
  }
  return !placement.append_optimized && !placement.partitioned && placement.KeepsTogether(plain);
}

bool BoundTable::needs_key_check() const {
  return !can_enforce_key() &&
         std::ranges::any_of(key, [this](std::uint32_t place) { return columns[place].merge_mark.has_value(); });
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
    // Where the user's statements have set a zone, the server reads a time that has none in it.
    const bool is_read_in_zone = found->base_type == "timestamp with time zone" &&
                                 column.source.type != ColumnType::kTimestamp &&
                                 connection.ServerParameter("TimeZone") != "UTC";
    BoundColumn& bound = table.columns.emplace_back(
        BoundColumn{QuoteName(found->name), *found, WireFor(column, is_read_in_zone ? "" : found->base_type)});
    if (IsTextual(column, bound)) bound.fold_function = FoldFunctionName(column.source.collation);
    bound.merge_mark = MergeMark(column, bound);
  }
  for (std::size_t place = 0; place < mapped.size(); ++place) {
    if (!mapped[place]) table.extra_columns.push_back(actual.columns[place]);
  }
  if (IsTooLongToIndex(layout, layout.key)) {
    for (const std::uint32_t place : layout.key) table.columns[place].digested = IsLongColumn(layout.columns[place]);
  }
  table.oid = actual.oid;
  table.placement = ReadPlacement(connection, table.sql_name);
  table.has_other_unique_index = HasOtherUniqueIndex(connection, layout, table);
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
