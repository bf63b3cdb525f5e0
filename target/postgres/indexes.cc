#include "target/postgres/indexes.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

#include "common/model/random_name.h"
#include "target/postgres/bound_table.h"
#include "target/postgres/dialect.h"
#include "target/postgres/errors.h"
#include "target/postgres/row_sql.h"
#include "target/postgres/sql_list.h"

namespace binlogsync::postgres {
namespace {

struct StandingIndex {
  std::string name;
  bool is_primary = false;
  bool is_unique = false;
  std::string numbers;  // Of its columns, as in WantedIndex.

  [[nodiscard]] bool is_ours() const { return name.starts_with("binlogsync_"); }
};

struct WantedIndex {
  enum class Use { kKey, kUnenforcedKey, kLookup, kSecondary } use;
  std::string expressions;
  std::string numbers;  // Ascending and comma-separated; empty if it holds more than plain columns.
  std::string prefix;
};

std::vector<StandingIndex> ReadIndexes(Connection& connection, const Layout& layout) {
  const Result rows = connection.Run(
      "SELECT relname::text, indisprimary, indisunique, CASE WHEN indpred IS NULL AND indisvalid THEN "
      "array_to_string(ARRAY(SELECT unnest(indkey::int2[]) ORDER BY 1), ',') END "
      "FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = $1::regclass",
      {SqlName(layout)});
  std::vector<StandingIndex> indexes;
  indexes.reserve(rows.rows());
  for (int row = 0; row < rows.rows(); ++row) {
    indexes.push_back({rows.Text(row, 0), rows.Integer(row, 1) != 0, rows.Integer(row, 2) != 0, rows.Text(row, 3)});
  }
  return indexes;
}

constexpr std::string_view kRowHashLead = "binlogsync_rows_";

std::string PrefixFor(std::string_view lead, const std::string& identity) {
  return fmt::format("{}{:08x}_", lead, crc32_z(0, reinterpret_cast<const Bytef*>(identity.data()), identity.size()));
}

WantedIndex Wanted(WantedIndex::Use use, const BoundTable& table, const Places& places) {
  const auto expression = [use](const BoundColumn& column) {
    if (use == WantedIndex::Use::kLookup && !column.fold_function.empty()) return LookupExpression(column, "");
    return column.digested && use != WantedIndex::Use::kSecondary ? Digest(column.sql_name) : column.sql_name;
  };
  WantedIndex index{use, Listed(places, [&](std::uint32_t place) { return expression(table.columns[place]); })};

  // Told by column numbers, which a rename does not change.
  std::string identity = use == WantedIndex::Use::kKey ? "key" : "";
  std::vector<int> numbers;
  bool is_plain = true;
  for (const std::uint32_t place : places) {
    BoundColumn numbered = table.columns[place];
    numbered.sql_name = std::to_string(numbered.actual.number);
    identity += " " + expression(numbered);
    is_plain = is_plain && expression(numbered) == numbered.sql_name;
    numbers.push_back(numbered.actual.number);
  }
  std::ranges::sort(numbers);
  if (is_plain)
    index.numbers = Listed(
        numbers, [](int number) { return std::to_string(number); }, ",");
  index.prefix = PrefixFor("binlogsync_", identity);
  return index;
}

bool CanBeIndexed(const Layout& layout, const BoundTable& table, const Places& places) {
  return !IsTooLongToIndex(layout, places) &&
         std::ranges::none_of(places, [&](std::uint32_t place) { return table.columns[place].needs_cast(); });
}

std::vector<WantedIndex> WantedIndexes(const Layout& layout, const BoundTable& table) {
  std::vector<WantedIndex> wanted;
  const auto add = [&](WantedIndex::Use use, const Places& places) {
    WantedIndex index = Wanted(use, table, places);
    const bool key_serves = !wanted.empty() && wanted[0].use <= WantedIndex::Use::kUnenforcedKey &&
                            (wanted[0].expressions + ", ").starts_with(index.expressions + ", ");
    if (!key_serves && std::ranges::count(wanted, index.prefix, &WantedIndex::prefix) == 0) {
      wanted.push_back(std::move(index));
    }
  };
  // Append-optimized tables are scanned: to fetch a row by an index there is to decompress its whole block.
  if (!table.placement.append_optimized) {
    if (!layout.key.empty()) {
      add(table.can_enforce_key() ? WantedIndex::Use::kKey : WantedIndex::Use::kUnenforcedKey, layout.key);
    }
    for (const Places& places : layout.lookups) add(WantedIndex::Use::kLookup, places);
  }
  for (const Places& places : layout.indexes) {
    if (CanBeIndexed(layout, table, places)) add(WantedIndex::Use::kSecondary, places);
  }
  return wanted;
}

bool Serves(const StandingIndex& standing, const WantedIndex& wanted) {
  if (standing.is_ours()) return standing.name.starts_with(wanted.prefix);
  return !wanted.numbers.empty() && standing.numbers == wanted.numbers &&
         (standing.is_unique || wanted.use != WantedIndex::Use::kKey);
}

void DropIndex(Connection& connection, const Layout& layout, const StandingIndex& index) {
  connection.Execute(
      index.is_primary ? fmt::format("ALTER TABLE {} DROP CONSTRAINT {}", SqlName(layout), QuoteName(index.name))
                       : fmt::format("DROP INDEX {}.{}", QuoteName(FittedName(layout.schema)), QuoteName(index.name)));
}

}  // namespace

void CreateMissingIndexes(Connection& connection, const Layout& layout) {
  const std::vector<StandingIndex> standing = ReadIndexes(connection, layout);
  const BoundTable table = Bind(connection, layout);
  for (const WantedIndex& wanted : WantedIndexes(layout, table)) {
    if (std::ranges::any_of(standing, [&](const StandingIndex& index) { return Serves(index, wanted); })) continue;
    const std::string name = wanted.prefix + RandomName();
    const bool is_key = wanted.use == WantedIndex::Use::kKey;
    if (is_key && !wanted.numbers.empty() && std::ranges::none_of(standing, &StandingIndex::is_primary)) {
      connection.Execute(
          fmt::format("ALTER TABLE {} ADD CONSTRAINT {} PRIMARY KEY ({})", table.sql_name, name, wanted.expressions));
    } else {
      // A secondary index is never unique: the source has checked the values, and rows may swap them within a batch.
      connection.Execute(fmt::format("CREATE {}INDEX {} ON {} ({})", is_key ? "UNIQUE " : "", name, table.sql_name,
                                     wanted.expressions));
    }
  }
  if (table.needs_key_check()) RequireNoSharedKey(connection.Run(AnySharedKeySql(table)), table.source_name);
}

void FinishFilling(Connection& connection, const Layout& layout) {
  CreateMissingIndexes(connection, layout);
  if (DialectOf(connection).is_greenplum) connection.Execute("ANALYZE " + SqlName(layout));
}

std::vector<std::string> DropIndexesOn(Connection& connection, const Layout& layout, int column_number) {
  const Result rows = connection.Run(
      "SELECT relname::text, conname::text, coalesce(pg_get_constraintdef(k.oid), pg_get_indexdef(indexrelid)) "
      "FROM pg_index JOIN pg_class i ON i.oid = indexrelid "
      "LEFT JOIN pg_constraint k ON conindid = indexrelid AND conrelid = indrelid AND contype <> 'f' "
      "WHERE indrelid = $1::regclass AND ($2::int = ANY(indkey::int2[]) OR indexrelid IN (SELECT objid FROM pg_depend "
      "WHERE classid = 'pg_class'::regclass AND refobjid = $1::regclass AND refobjsubid = $2::int))",
      {SqlName(layout), column_number});
  std::vector<std::string> rebuilds;
  for (int row = 0; row < rows.rows(); ++row) {
    const bool is_constraint = !rows.IsNull(row, 1);
    const StandingIndex index{.name = rows.Text(row, is_constraint ? 1 : 0), .is_primary = is_constraint};
    DropIndex(connection, layout, index);
    if (index.is_ours()) continue;
    const std::string add = fmt::format("ALTER TABLE {} ADD CONSTRAINT {} ", SqlName(layout), QuoteName(index.name));
    rebuilds.push_back((is_constraint ? add : "") + rows.Text(row, 2));
  }
  return rebuilds;
}

std::string RowHashIndexPrefix(const BoundTable& table) {
  const std::string columns = Listed(table.columns, [](const BoundColumn& column) {
    return fmt::format("{} {}", column.actual.number, column.actual.type);
  });
  return PrefixFor(kRowHashLead, StoredRowHash(table) + columns);
}

void DropRowHashIndex(Connection& connection, const Layout& layout) {
  if (!layout.key.empty()) return;
  for (const StandingIndex& index : ReadIndexes(connection, layout)) {
    if (index.name.starts_with(kRowHashLead)) DropIndex(connection, layout, index);
  }
}

bool HasUsersUniqueIndex(Connection& connection, const Layout& layout) {
  return std::ranges::any_of(ReadIndexes(connection, layout),
                             [](const StandingIndex& index) { return index.is_unique && !index.is_ours(); });
}

void DropUnwantedIndexes(Connection& connection, const Layout& layout) {
  const std::vector<WantedIndex> wanted = WantedIndexes(layout, Bind(connection, layout));
  for (const StandingIndex& index : ReadIndexes(connection, layout)) {
    if (index.is_ours() && std::ranges::none_of(wanted, [&](const WantedIndex& one) { return Serves(index, one); })) {
      DropIndex(connection, layout, index);
    }
  }
}

void DropOwnIndexes(Connection& connection, const Layout& layout) {
  for (const StandingIndex& index : ReadIndexes(connection, layout)) {
    if (index.is_ours()) DropIndex(connection, layout, index);
  }
}

void DropAdoptedKey(Connection& connection, const Layout& layout) {
  if (layout.key.empty()) return;
  const WantedIndex key = Wanted(WantedIndex::Use::kKey, Bind(connection, layout), layout.key);
  for (const StandingIndex& index : ReadIndexes(connection, layout)) {
    if (index.is_primary && !index.is_ours() && Serves(index, key)) DropIndex(connection, layout, index);
  }
}

}  // namespace binlogsync::postgres
