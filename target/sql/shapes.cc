#include "target/sql/shapes.h"

#include <fmt/core.h>

#include <algorithm>

#include "target/sql_list.h"

namespace binlogsync::sql {
namespace {

// Stands in while a table would have no other column.
constexpr const char* kPlaceholder = "binlogsync_placeholder";

bool Leads(const std::vector<std::string>& first, const std::vector<std::string>& columns) {
  return first.size() <= columns.size() && std::equal(first.begin(), first.end(), columns.begin());
}

bool Serves(const ActualIndex& index, const ActualIndex& plan) {
  return plan.is_unique ? IsUniqueOn(index, plan.columns) : Leads(plan.columns, index.columns);
}

bool SameIndex(const ActualIndex& one, const ActualIndex& other) {
  return one.columns == other.columns && one.is_unique == other.is_unique && one.prefixes == other.prefixes;
}

}  // namespace

bool SameType(const ActualColumn& one, const ActualColumn& other) {
  return one.type == other.type && one.charset == other.charset && one.collation == other.collation;
}

ActualColumn FollowedColumn(const Dialect& dialect, const ActualColumn& actual, const Layout& was,
                            std::uint32_t old_place, const Layout& now, std::uint32_t place) {
  const ActualColumn before = DeclaredColumn(dialect, was, old_place);
  const ActualColumn after = DeclaredColumn(dialect, now, place);
  const bool is_overridden = !was.columns[old_place].type_override.empty() || !now.columns[place].type_override.empty();
  const bool is_users_choice = !is_overridden && (actual.type != before.type || actual.charset != before.charset);
  ActualColumn followed = actual.is_generated || is_users_choice || SameType(before, after) ? actual : after;
  followed.name = SameName(actual.name, after.name) && before.name == after.name ? actual.name : after.name;
  followed.not_null = actual.is_generated || before.not_null == after.not_null ? actual.not_null : after.not_null;
  return followed;
}

std::optional<std::uint32_t> PlaceByName(const Layout& before, const Layout& after, std::uint32_t place) {
  for (std::uint32_t old_place = 0; old_place < before.columns.size(); ++old_place) {
    if (SameName(before.columns[old_place].source.name, after.columns[place].source.name)) return old_place;
  }
  return std::nullopt;
}

std::vector<ActualIndex> PlanIndexes(const Dialect& dialect, const Layout& layout,
                                     std::span<const ActualColumn> columns, bool is_marked, bool key_alone) {
  std::vector<ActualIndex> planned;
  const auto plan = [&](const std::vector<std::uint32_t>& places, bool is_key) {
    std::vector<ActualColumn> parts;
    parts.reserve(places.size());
    for (const std::uint32_t place : places) parts.push_back(columns[place]);
    std::optional<ActualIndex> index = dialect.PlanIndex(parts, is_key, is_key && is_marked);
    if (!index || std::ranges::any_of(planned, [&](const ActualIndex& other) { return Serves(other, *index); })) return;
    index->name = OwnName(dialect);
    planned.push_back(std::move(*index));
  };
  if (!layout.key.empty()) plan(layout.key, /*is_key=*/true);
  if (key_alone) return planned;
  for (const auto* list : {&layout.indexes, &layout.lookups}) {
    for (const std::vector<std::uint32_t>& places : *list) plan(places, /*is_key=*/false);
  }
  return planned;
}

std::vector<Edit> IndexEdits(const Dialect& dialect, const ActualTable& table,
                             const std::vector<ActualIndex>& planned) {
  std::vector<Edit> edits;
  std::vector<ActualIndex> missing = planned;
  std::erase_if(missing, [&](const ActualIndex& plan) {
    return std::ranges::any_of(table.indexes, [&](const ActualIndex& index) {
      // Some databases take no second index on the same columns.
      const bool is_in_the_way = !dialect.traits().builds_key_first && index.columns == plan.columns;
      return !IsOwnIndex(table, index) && (Serves(index, plan) || is_in_the_way);
    });
  });
  for (const ActualIndex& index : table.indexes) {
    if (IsOwnIndex(table, index) &&
        std::erase_if(missing, [&](const ActualIndex& plan) { return SameIndex(index, plan); }) == 0) {
      edits.push_back({.kind = Edit::Kind::kDropIndex, .index = index});
    }
  }
  for (ActualIndex& plan : missing) edits.push_back({.kind = Edit::Kind::kAddIndex, .index = std::move(plan)});
  return edits;
}

std::vector<Edit> ColumnEdits(const Dialect& dialect, const ActualTable& table, const std::vector<ActualColumn>& wanted,
                              const std::vector<std::string>& dropped) {
  const auto find = [&](const std::string& name) {
    const ActualColumn* found = table.Find(name);
    return found == nullptr || std::ranges::count(dropped, found->name) != 0 ? nullptr : found;
  };
  std::vector<std::string> order;  // Of the wanted columns that are not in their place yet.
  for (const ActualColumn& column : table.columns) {
    if (find(column.name) != nullptr && std::ranges::count(wanted, column.name, &ActualColumn::name) != 0) {
      order.push_back(column.name);
    }
  }
  // The order of a user's table is the user's.
  const bool orders = dialect.traits().orders_columns && table.is_marked == true;
  std::vector<Edit> edits;
  std::string previous;
  for (const ActualColumn& column : wanted) {
    const ActualColumn* actual = find(column.name);
    const bool moves = orders && (order.empty() || order.front() != column.name);
    std::erase(order, column.name);
    if (actual == nullptr || moves || !SameType(*actual, column) || actual->not_null != column.not_null) {
      edits.push_back({actual == nullptr ? Edit::Kind::kAddColumn : Edit::Kind::kChangeColumn,
                       actual == nullptr ? ActualColumn() : *actual, column,
                       moves ? std::optional(previous) : std::nullopt});
    }
    previous = column.name;
  }
  return edits;
}

std::vector<Edit> DropEdits(const ActualTable& table, const std::vector<std::string>& columns) {
  std::vector<Edit> edits;
  for (const ActualIndex& index : table.indexes) {
    if (IsOwnIndex(table, index) && std::ranges::find_first_of(index.columns, columns) != index.columns.end()) {
      edits.push_back({.kind = Edit::Kind::kDropIndex, .index = index});
    }
  }
  for (const std::string& name : columns) edits.push_back({Edit::Kind::kDropColumn, *table.Find(name)});
  return edits;
}

ActualTable RunEdits(Driver& driver, const ActualTable& table, std::vector<Edit> edits) {
  if (edits.empty()) return table;
  const Dialect& dialect = driver.dialect();
  const auto run = [&](const Edit& edit) { RunScript(driver, dialect.AlterTable(table.place, {&edit, 1})); };
  if (std::ranges::count(edits, Edit::Kind::kDropColumn, &Edit::kind) == std::ssize(table.columns)) {
    run({.now = DeclaredColumn(dialect, {.columns = {{kPlaceholder, {.length = 4}}}}, 0)});
  }
  // Changed and added columns stay in one sequence, since each may go after the one before.
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) {
    return edit.kind == Edit::Kind::kAddColumn ? Edit::Kind::kChangeColumn : edit.kind;
  });
  RunScript(driver, dialect.AlterTable(table.place, edits));
  ActualTable changed = driver.Describe(table.place);
  const ActualColumn* placeholder = changed.Find(kPlaceholder);
  if (placeholder == nullptr || changed.columns.size() == 1) return changed;
  run({Edit::Kind::kDropColumn, *placeholder});
  return driver.Describe(table.place);
}

void Reshape(Driver& driver, const ActualTable& shape) {
  const Dialect& dialect = driver.dialect();
  ActualTable table = driver.Describe(shape.place);
  std::vector<std::string> dropped;
  bool frees_a_name = false;
  for (const ActualColumn& column : table.columns) {
    const ActualColumn* wanted = shape.Find(column.name);
    if (wanted != nullptr && wanted->name == column.name &&
        (SameType(column, *wanted) || dialect.CanRetype(column, *wanted))) {
      continue;
    }
    dropped.push_back(column.name);
    frees_a_name = frees_a_name || wanted != nullptr;
  }
  if (frees_a_name) table = RunEdits(driver, table, DropEdits(table, std::exchange(dropped, {})));
  std::vector<Edit> edits = ColumnEdits(dialect, table, shape.columns, dropped);
  for (const std::string& name : dropped) edits.push_back({Edit::Kind::kDropColumn, *table.Find(name)});
  std::ranges::move(IndexEdits(dialect, table, shape.indexes), std::back_inserter(edits));
  RunEdits(driver, table, std::move(edits));
}

std::string CopyRowsSql(const Dialect& dialect, const ActualTable& into, const Place& from) {
  std::vector<ActualColumn> columns = into.columns;
  std::erase_if(columns, std::mem_fn(&ActualColumn::is_generated));
  return fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", dialect.Qualified(into.place),
                     Listed(columns, [&](const ActualColumn& column) { return dialect.Quote(column.name); }),
                     dialect.Qualified(from));
}

void BuildPlannedIndexes(Driver& driver, const ActualTable& table, const std::vector<ActualIndex>& planned) {
  std::vector<Edit> edits = IndexEdits(driver.dialect(), table, planned);
  if (std::ranges::none_of(planned, &ActualIndex::is_primary)) {
    std::erase_if(edits, [](const Edit& edit) { return edit.index.is_primary; });
  }
  RunEdits(driver, table, std::move(edits));
}

void BuildLayoutIndexes(Driver& driver, const Layout& layout, const Place& place) {
  const Dialect& dialect = driver.dialect();
  const BoundTable table(dialect, layout, driver.Describe(place));
  const auto planned = PlanIndexes(dialect, layout, table.columns, table.actual.is_marked == true, /*key_alone=*/false);
  try {
    BuildPlannedIndexes(driver, table.actual, planned);
  } catch (const DriverError& error) {
    ThrowExplained(error, table.source_name, /*has_users_unique_index=*/false);
  }
}

}  // namespace binlogsync::sql
