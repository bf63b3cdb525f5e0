#include "target/postgres/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "common/model/cells.h"
#include "target/postgres/row_buffers.h"

namespace binlogsync::postgres {

Merge::Merge(Connection& connection, BoundTable table, WriteMode mode)
    : connection_(connection), table_(std::move(table)) {
  const bool is_enforced = TakeOwnKey();
  if (table_.key.empty()) {
    throw Error(ErrorCode::kTargetConflict,
                fmt::format("the target table {} has no unique key whose columns are all written", table_.sql_name),
                "give it one, or copy the key's columns too");
  }
  if (mode == WriteMode::kReplace) {
    key_statement_ = DeleteSql(table_);
    row_statements_ = {InsertSql(table_)};
  } else if (is_enforced && !table_.placement.on_greenplum()) {
    row_statements_ = {UpsertSql(table_)};
  } else {
    // Greenplum 6 cannot update a column that places rows, and with nothing but a key there is no need.
    if (table_.columns.size() > table_.key.size()) row_statements_.push_back(UpdateSql(table_));
    row_statements_.push_back(InsertUnmatchedSql(table_));
  }
}

bool Merge::TakeOwnKey() {
  // The columns of an INCLUDE have no entry in indoption.
  const Result parts = connection_.Run(
      "SELECT indexrelid::bigint, indkey[part] FROM pg_index, generate_subscripts(indoption::int2[], 1) part "
      "WHERE indrelid = $1::oid AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL "
      "ORDER BY indisprimary DESC, indexrelid, part",
      {table_.oid});
  for (int row = 0; row < parts.rows();) {
    const std::int64_t index = parts.Integer(row, 0);
    Places key;
    for (; row < parts.rows() && parts.Integer(row, 0) == index; ++row) {
      const auto column = std::ranges::find(table_.columns, parts.Integer(row, 1),
                                            [](const BoundColumn& each) { return each.actual.number; });
      key.push_back(column - table_.columns.begin());
    }
    if (std::ranges::max(key) == table_.columns.size()) continue;
    table_.key = key;
    for (BoundColumn& column : table_.columns) column.digested = false;
    return true;
  }
  return false;
}

void Merge::Write(std::span<const std::string_view> rows) {
  // One statement may touch a row only once, so the last row for each key stands for all.
  std::vector<std::string_view> latest;
  std::unordered_set<std::string> seen;
  ColumnArrays keys(table_, table_.key);
  std::vector<std::string_view> cells;
  std::string key;
  for (std::size_t place = rows.size(); place-- > 0;) {
    SplitCells(rows[place], cells);
    key.clear();
    for (const std::uint32_t part : table_.key) key += cells[part];
    const bool has_null = std::ranges::any_of(table_.key, [&](std::uint32_t part) { return cells[part] == kNullCell; });
    if (!has_null && !seen.insert(key).second) continue;
    latest.push_back(rows[place]);
    if (!key_statement_.empty()) keys.Add(key);
  }
  const auto run = [this](const std::string& sql, const std::vector<std::string>& arrays) {
    std::vector<Param> params;
    params.reserve(arrays.size());
    for (const std::string& array : arrays) params.push_back(Param::Binary(array));
    connection_.Run(sql, params);
  };
  if (!key_statement_.empty()) run(key_statement_, keys.Take());
  ColumnArrays columns(table_, AllPlaces(table_));
  std::for_each(latest.rbegin(), latest.rend(), [&](std::string_view row) { columns.Add(row); });
  const std::vector<std::string> arrays = columns.Take();
  for (const std::string& sql : row_statements_) run(sql, arrays);
}

}  // namespace binlogsync::postgres
