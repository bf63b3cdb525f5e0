#include <algorithm>

#include "common/schema/keys.h"

namespace binlogsync::schema {
namespace {

std::string GeneratedNamePrefix(const TableName& table) { return table.table + "_ibfk_"; }

std::uint64_t HighestGeneratedNumber(const std::vector<ForeignKey>& keys, const TableName& table) {
  const std::string prefix = GeneratedNamePrefix(table);
  std::uint64_t highest = 0;
  for (const ForeignKey& key : keys) {
    if (!key.name.starts_with(prefix)) continue;
    const std::string digits = key.name.substr(prefix.size());
    if (!digits.empty() && digits.size() < 10 && digits[0] != '0' && std::ranges::all_of(digits, IsDigit)) {
      highest = std::max<std::uint64_t>(highest, std::stoul(digits));
    }
  }
  return highest;
}

void SortByName(std::vector<ForeignKey>& keys) { std::ranges::sort(keys, {}, &ForeignKey::name); }

std::vector<ForeignKey> KeptForeignKeys(const Table& before, const TableSpec& spec,
                                        const std::vector<ColumnDraft>& drafts, const Dialect& dialect) {
  std::vector<ForeignKey> keys = before.foreign_keys;
  for (const DropSpec& drop : spec.drops) {
    if (drop.kind != DropSpec::Kind::kForeignKey && drop.kind != DropSpec::Kind::kConstraint) continue;
    const auto dropped = std::erase_if(keys, [&](const ForeignKey& key) { return SameName(key.name, drop.name); });
    if (dropped > 0 && drop.kind == DropSpec::Kind::kConstraint && dialect.is_mariadb() && spec.clauses > 1) {
      Unreadable("MariaDB ignores DROP CONSTRAINT of a foreign key if another clause makes it copy the table");
    }
    if (dropped == 0 && drop.kind == DropSpec::Kind::kForeignKey && !keys.empty()) {
      Unreadable("foreign key " + drop.name + " is not in the known definition");
    }
  }
  const auto follow = [&](std::vector<std::string>& names) {
    for (std::string& name : names) {
      const Column* column = Successor(name, before, drafts);
      if (column == nullptr) Unreadable("column " + name + " of a foreign key was dropped");
      name = column->name;
    }
  };
  for (ForeignKey& key : keys) {
    follow(key.columns);
    if (key.parent == before.name) follow(key.parent_columns);
  }
  return keys;
}

// For REFERENCES with no list: MariaDB takes the child's names, and MySQL the parent's primary key.
std::vector<std::string> ImpliedParentColumns(const ForeignKey& key, const Table& table, const Catalog& catalog,
                                              const Dialect& dialect) {
  if (dialect.is_mariadb()) return key.columns;
  const Table* parent = key.parent == table.name ? &table : catalog.table ? catalog.table(key.parent) : nullptr;
  const Index* primary = parent == nullptr ? nullptr : FindNamed(parent->indexes, "PRIMARY");
  if (primary == nullptr) Unreadable("the primary key of " + key.parent.ToString() + " is not known");
  std::vector<std::string> names;
  for (const IndexPart& part : primary->parts) names.push_back(part.column);
  return names;
}

std::vector<IndexPart> PartsOf(const ForeignKey& key) {
  std::vector<IndexPart> parts;
  parts.reserve(key.columns.size());
  for (const std::string& name : key.columns) parts.push_back({name});
  return parts;
}

// The server does not print which indexes it made itself, but their names and columns tell.
void GuessImpliedIndexes(Table& table, const Dialect& dialect) {
  for (const ForeignKey& key : table.foreign_keys) {
    const std::vector<IndexPart> parts = PartsOf(key);
    const auto serves = [&](const Index& index) { return Serves(index, parts, dialect); };
    if (std::ranges::count_if(table.indexes, serves) != 1) continue;
    Index& index = *std::ranges::find_if(table.indexes, serves);
    const std::string& first = key.columns[0];
    const bool has_made_name = index.name == key.name || index.name == first ||
                               (index.name.starts_with(first + "_") && IsDigit(index.name[first.size() + 1]));
    if (index.kind == IndexKind::kPlain && index.parts.size() == key.columns.size() && has_made_name)
      index.implied = true;
  }
}

}  // namespace

void SetForeignKeys(Table& table, const Table& before, const TableSpec& spec, const std::vector<ColumnDraft>& drafts,
                    const Catalog& catalog, const Dialect& dialect) {
  // Other engines read the clause and ignore it.
  if (table.engine != "innodb" && table.engine != "ndbcluster") return;
  table.foreign_keys = KeptForeignKeys(before, spec, drafts, dialect);
  for (const ForeignKey& key : table.foreign_keys) {
    const auto serves = [&](const Index& index) { return Serves(index, PartsOf(key), dialect); };
    if (!dialect.IsMySqlFrom(80000) && std::ranges::none_of(table.indexes, serves)) {
      Unreadable("foreign key " + key.name + " has lost its index, without which the server may drop it");
    }
  }
  std::uint64_t number = HighestGeneratedNumber(before.foreign_keys, table.name);
  for (const ForeignKeySpec& added : spec.foreign_keys) {
    ForeignKey key = added.key;
    if (key.name.empty()) key.name = GeneratedNamePrefix(table.name) + std::to_string(++number);
    for (std::string& name : key.columns) {
      if (const auto place = table.FindColumn(name)) name = table.columns[*place].name;
    }
    if (key.parent_columns.empty()) key.parent_columns = ImpliedParentColumns(key, table, catalog, dialect);
    table.foreign_keys.push_back(std::move(key));
  }
  SortByName(table.foreign_keys);
  if (dialect.printed) GuessImpliedIndexes(table, dialect);
}

void FollowRename(Table& table, const TableName& from, const TableName& to) {
  const std::string prefix = GeneratedNamePrefix(from);
  for (ForeignKey& key : table.foreign_keys) {
    if (key.parent == from) key.parent = to;
    if (table.name == from && key.name.starts_with(prefix)) key.name.replace(0, prefix.size(), GeneratedNamePrefix(to));
  }
  if (table.name != from) return;
  table.name = to;
  SortByName(table.foreign_keys);
}

}  // namespace binlogsync::schema
