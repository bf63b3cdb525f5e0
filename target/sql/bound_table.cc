#include "target/sql/bound_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "target/sql_list.h"

namespace binlogsync::sql {
namespace {

// An upsert would write one row over the other.
void RequireKeysApart(const Layout& layout, const Column& source, const ActualColumn& target) {
  const bool is_free_text = source.type >= ColumnType::kChar && source.type <= ColumnType::kSet;
  const bool ignores_case = source.collation.ends_with("_ci");
  const bool loses_accents = source.collation.ends_with("_as_ci") && !target.collation.ends_with("_as_ci");
  if (!target.ignores_case || !is_free_text || (ignores_case && !loses_accents)) return;
  const std::string table = layout.source.ToString();
  throw Error(ErrorCode::kKeyCollision,
              fmt::format("{}: the source minds {} in the key column {}, and the target does not", table,
                          ignores_case ? "accents" : "letter case", source.name),
              fmt::format("give the target column a binary type or collation: by ALTER TABLE if you made the table, "
                          "and else with tables.{}.columns.{}.type",
                          table, source.name));
}

}  // namespace

ActualColumn DeclaredColumn(const Dialect& dialect, const Layout& layout, std::uint32_t place) {
  const LayoutColumn& column = layout.columns[place];
  const bool in_key = std::ranges::count(layout.key, place) != 0;
  ActualColumn declared = dialect.Declare(column, in_key);
  declared.name = dialect.ColumnName(column.name);
  const bool is_date = declared.form == Form::kDate || declared.form == Form::kDateTime;
  const bool may_become_null = declared.empty_is_null || (is_date && layout.zero_dates_as_null);
  declared.not_null = in_key || (!column.source.nullable && !may_become_null);
  return declared;
}

const ActualColumn* FindColumn(const Dialect& dialect, const ActualTable& table, const LayoutColumn& column) {
  return table.Find(dialect.ColumnName(column.name));
}

bool IsOwnIndex(const ActualTable& table, const ActualIndex& index) {
  return HasOwnName(index.name) || (index.is_primary && table.is_marked == true);
}

bool IsUniqueOn(const ActualIndex& index, const std::vector<std::string>& columns) {
  return index.is_unique && std::ranges::is_permutation(index.columns, columns);
}

BoundTable::BoundTable(const Dialect& dialect, const Layout& layout, ActualTable table)
    : source_name(layout.source.ToString()), actual(std::move(table)) {
  const std::string remedy = "undo the change in the target, or run binlogsync resync " + source_name;
  if (!actual.exists()) {
    throw Error(ErrorCode::kTargetConflict, fmt::format("the target table {} is missing", actual.place.ToString()),
                remedy);
  }
  for (const LayoutColumn& column : layout.columns) {
    const ActualColumn* found = FindColumn(dialect, actual, column);
    if (found == nullptr) {
      throw Error(ErrorCode::kTargetConflict,
                  fmt::format("the target table {} has no column {}", actual.place.ToString(), column.name),
                  fmt::format("add it, or put it in tables.{}.exclude_columns", source_name));
    }
    if (!found->is_generated) written.push_back({*found, static_cast<std::uint32_t>(columns.size())});
    columns.push_back(*found);
  }
  for (const ActualColumn& column : actual.columns) {
    if (!column.is_generated && std::ranges::count(columns, column.name, &ActualColumn::name) == 0)
      extras.push_back(column);
  }
  std::vector<std::string> key;
  for (const std::uint32_t place : layout.key) {
    RequireKeysApart(layout, layout.columns[place].source, columns[place]);
    key_in_row.push_back({columns[place], place});
    key_alone.push_back({columns[place], static_cast<std::uint32_t>(key.size())});
    key.push_back(columns[place].name);
  }
  for (const ActualIndex& index : actual.indexes) {
    if (!index.is_unique) continue;
    (IsUniqueOn(index, key) ? has_unique_key : has_other_unique_index) = true;
    has_users_unique_index = has_users_unique_index || !IsOwnIndex(actual, index);
  }
}

Sequel BoundTable::Explaining() const {
  return {.on_failure = [table = source_name, has_users = has_users_unique_index](const DriverError& error) {
    ThrowExplained(error, table, has_users);
  }};
}

void ThrowExplained(const DriverError& error, const std::string& table, bool has_users_unique_index) {
  using Fault = DriverError::Fault;
  const std::string cause = fmt::format("{}: {}", table, error.what());
  ErrorCode code = error.code();
  std::string remedy = error.remedy();
  if (error.fault() == Fault::kDuplicate && !has_users_unique_index) {
    code = ErrorCode::kKeyCollision;
    remedy = fmt::format(
        "if the target's type holds two of the source's keys equal, ALTER the table if you made it, and else set "
        "tables.{0}.columns.<column>.type; if the row was written in the target, run binlogsync resync {0}",
        table);
  } else if (error.fault() == Fault::kMissing) {
    code = ErrorCode::kTargetConflict;
    remedy = "undo the change in the target, or run binlogsync resync " + table;
  } else if (remedy.empty() && error.fault() == Fault::kLocked) {
    remedy = "wait, or end the transaction that holds a lock on the target table";
  } else if (remedy.empty() && error.fault() != Fault::kOther) {
    remedy = "change the target column's type or constraint so that it takes the source's values";
  }
  throw DriverError(code, error.fault(), cause, remedy);
}

std::string SelectFrom(const Dialect& dialect, const Place& place, std::span<const ActualColumn> columns) {
  return fmt::format("SELECT {} FROM {}",
                     Listed(columns, [&](const ActualColumn& each) { return dialect.Selected(each); }),
                     dialect.Qualified(place));
}

Statement Where(const Dialect& dialect, const std::string& lead, Fields by, bool is_exact) {
  if (by.empty()) return {lead};
  Statement statement = dialect.Match(by, is_exact);
  statement.head = lead + " WHERE " + statement.head;
  return statement;
}

Statement UpdateStatement(const Dialect& dialect, const Place& place, Fields set, Fields by, const std::string& also) {
  Statement update{.head = fmt::format("UPDATE {} SET ", dialect.Qualified(place))};
  for (const Field& field : set) {
    update.parameters.push_back(
        {fmt::format("{}{} = ", update.parameters.empty() ? "" : ", ", dialect.Quote(field.column.name)), field.cell,
         field.column});
  }
  Statement match = dialect.Match(by, /*is_exact=*/false);
  match.parameters[0].before.insert(0, also + " WHERE " + match.head);
  std::ranges::move(match.parameters, std::back_inserter(update.parameters));
  update.after = match.after + match.tail;
  return update;
}

void ForEachMatchable(const Dialect& dialect, Rows values, std::size_t parameters,
                      const std::function<void(Rows)>& visit) {
  constexpr std::size_t kMostBytes = std::size_t{256} << 10;
  const Traits& traits = dialect.traits();
  const std::size_t most =
      parameters == 0 ? values.size() : std::min(traits.most_matched_rows, traits.most_parameters / parameters);
  while (!values.empty()) {
    std::size_t count = 1;
    for (std::size_t bytes = values[0].size(); count < std::min(most, values.size()); ++count) {
      bytes += values[count].size();
      if (parameters > 0 && bytes > kMostBytes) break;
    }
    visit(values.first(count));
    values = values.subspan(count);
  }
}

void RefuseSource(Driver& driver, const Config& config, const Layout& table, const Place& place, bool is_followed) {
  const TableName name{place.schema, place.name};
  const Dialect& dialect = driver.dialect();
  const bool is_read =
      place == Place{dialect.ObjectName(table.source.database), dialect.ObjectName(table.source.table)};
  if (!(is_read || (is_followed && config.source.selection.Contains(name))) || !driver.IsSource()) return;
  throw Error(
      ErrorCode::kConfig,
      fmt::format("the target is the source's own server, where {} would be both read and written", name.ToString()),
      "name another server or database in target.url, or set target.schema");
}

}  // namespace binlogsync::sql
