#include <algorithm>
#include <array>
#include <utility>

#include "common/schema/column_types.h"
#include "common/schema/keys.h"

namespace binlogsync::schema {
namespace {

using IndexSpecs = std::vector<IndexSpec>;

bool IsUnique(const Index& index) { return index.kind == IndexKind::kPrimary || index.kind == IndexKind::kUnique; }

const Column& ColumnOf(const Table& table, const std::string& name) {
  const auto place = table.FindColumn(name);
  if (!place) Unreadable("column " + name + " is not in the known definition");
  return table.columns[*place];
}

void DropIndexes(std::vector<Index>& indexes, const Table& before, const TableSpec& spec) {
  for (const DropSpec& drop : spec.drops) {
    const Index* index = FindNamed(indexes, drop.name);
    if (drop.kind == DropSpec::Kind::kIndex && index == nullptr) {
      Unreadable("index " + drop.name + " is not in the known definition");
    }
    const bool is_constraint = drop.kind == DropSpec::Kind::kConstraint && index != nullptr && IsUnique(*index) &&
                               FindNamed(before.foreign_keys, drop.name) == nullptr;
    if (drop.kind == DropSpec::Kind::kIndex || is_constraint) indexes.erase(indexes.begin() + (index - indexes.data()));
  }
}

// In two cases the server turns the old size of a whole column's part into a prefix.
void MovePart(IndexPart& part, const Column& from, const Column& to, const TableSpec& spec) {
  part.column = to.name;
  if (part.prefix != 0 || !(IsText(to.type) || IsBinary(to.type))) return;
  if (spec.Drops(DropSpec::Kind::kColumn, from.name)) {
    if (from.type != to.type || from.length != to.length) Unreadable("an index went over to the new column " + to.name);
  } else if (HasLabels(from.type)) {
    const std::size_t count = from.labels.size();
    const std::size_t bytes = from.type == ColumnType::kEnum ? (count < 256 ? 1 : 2) : count > 32 ? 8 : (count + 7) / 8;
    const std::uint32_t unit = text::MostBytesPerCharacter(from.charset);
    if (MostCharacters(from) * unit != bytes) part.prefix = bytes / unit;
  }
}

IndexSpecs KeptIndexes(const Table& before, const TableSpec& spec, const std::vector<ColumnDraft>& drafts) {
  std::vector<Index> indexes = before.indexes;
  DropIndexes(indexes, before, spec);
  for (const IndexRename& rename : spec.index_renames) {
    if (FindNamed(indexes, rename.from) == nullptr)
      Unreadable("index " + rename.from + " is not in the known definition");
  }
  IndexSpecs kept;
  for (Index& index : indexes) {
    const auto rename =
        std::ranges::find_if(spec.index_renames, [&](const auto& each) { return SameName(each.from, index.name); });
    if (rename != spec.index_renames.end()) {
      index.name = rename->to;
      index.implied = false;
    }
    for (IndexPart& part : std::exchange(index.parts, {})) {
      const Column* column = Successor(part.column, before, drafts);
      if (column != nullptr) MovePart(part, ColumnOf(before, part.column), *column, spec);
      if (column != nullptr || part.column.empty()) index.parts.push_back(std::move(part));
    }
    if (!index.parts.empty()) kept.push_back({std::move(index)});
  }
  return kept;
}

std::uint32_t MostKeyBytes(const Table& table) {
  return table.engine == "myisam" ? 1000 : table.engine == "aria" ? 2300 : 3072;
}

std::uint32_t BytesPerUnit(const Column& column) {
  return IsText(column.type) ? text::MostBytesPerCharacter(column.charset) : 1;
}

void NormalizePart(IndexPart& part, IndexKind kind, const Table& table) {
  if (part.column.empty()) return;
  const Column& column = ColumnOf(table, part.column);
  part.column = column.name;
  const bool is_string = IsText(column.type) || IsBinary(column.type);
  if (kind > IndexKind::kPlain || !is_string) part.prefix = 0;
  if (!is_string) return;
  if (!IsLarge(column.type) && part.prefix >= column.length) part.prefix = 0;
  // The server cuts a part of a plain index that is too long for the engine.
  const std::uint32_t most = MostKeyBytes(table) / BytesPerUnit(column);
  if (kind == IndexKind::kPlain && (part.prefix == 0 ? column.length : part.prefix) > most) part.prefix = most;
}

// Adds the columns that MariaDB appends to unique keys for periods.
void AddPeriodParts(IndexSpec& added, const Table& table, const TableSpec& spec) {
  std::vector<IndexPart>& parts = added.index.parts;
  if (table.row_end && *table.row_end < table.columns.size() && IsUnique(added.index)) {
    const bool has_bound = std::ranges::any_of(parts, [&](const IndexPart& part) {
      const std::string& generation = ColumnOf(table, part.column).generation;
      return generation == kRowStart || generation == kRowEnd;
    });
    if (!has_bound) parts.push_back({table.columns[*table.row_end].name});
  }
  if (added.period.empty()) return;
  const PeriodSpec* period = FindNamed(spec.periods, added.period);
  if (period == nullptr) Unreadable("the columns of period " + added.period + " are not known");
  parts.push_back({period->columns.back()});
  parts.push_back({period->columns.front()});
}

// Whether MariaDB enforces the key by a hash in a hidden column.
bool IsHashed(const IndexSpec& spec, const Table& table, const Dialect& dialect) {
  if (!dialect.is_mariadb() || spec.index.kind != IndexKind::kUnique || table.engine == "memory") return false;
  std::uint64_t bytes = 0;
  for (const IndexPart& part : spec.index.parts) {
    const Column& column = ColumnOf(table, part.column);
    if ((IsLarge(column.type) || column.type == ColumnType::kGeometry) && part.prefix == 0) return true;
    if (IsText(column.type) || IsBinary(column.type)) {
      bytes += part.prefix == 0 ? MostBytes(column) : std::uint64_t{part.prefix} * BytesPerUnit(column);
    } else {
      bytes += column.type == ColumnType::kInteger ? column.length : 8;
    }
  }
  return spec.using_hash || bytes > MostKeyBytes(table);
}

// An index that a foreign key implied gives way to one that starts with its columns; of two equal ones, the older.
void DropNeedlessImplied(IndexSpecs& indexes, const Table& table, const Dialect& dialect) {
  const auto replaces = [&](const IndexSpec& one, const IndexSpec& other) {
    return other.index.implied && Serves(one.index, other.index.parts, dialect) && !IsHashed(one, table, dialect);
  };
  IndexSpecs needed;
  for (IndexSpec& next : indexes) {
    const auto rival = std::ranges::find_if(
        needed, [&](const IndexSpec& each) { return replaces(next, each) || replaces(each, next); });
    if (rival != needed.end()) {
      if (!replaces(next, *rival)) continue;
      needed.erase(rival);
    }
    needed.push_back(std::move(next));
  }
  indexes = std::move(needed);
}

void NameIndexes(IndexSpecs& indexes) {
  for (auto next = indexes.begin(); next != indexes.end(); ++next) {
    Index& index = next->index;
    if (index.kind == IndexKind::kPrimary) index.name = "PRIMARY";
    if (!index.name.empty()) continue;
    const bool is_functional = std::ranges::any_of(index.parts, [](const auto& part) { return part.column.empty(); });
    const auto is_taken = [&](const std::string& name) {
      return SameName(name, "PRIMARY") ||
             std::any_of(indexes.begin(), is_functional ? indexes.end() : next,
                         [&](const auto& each) { return SameName(each.index.name, name); });
    };
    const std::string base = is_functional ? "functional_index" : index.parts[0].column;
    std::string name = base;
    for (int number = 2; is_taken(name); ++number) name = base + "_" + std::to_string(number);
    index.name = name;
  }
}

// The server's order: unique keys first, the fittest for a primary key leading; full-text indexes last.
using IndexRank = std::array<bool, 7>;

IndexRank RankOf(const IndexSpec& spec, const Table& table, const Dialect& dialect) {
  const Index& index = spec.index;
  bool nullable = false;
  bool has_prefix = false;
  bool is_virtual = false;
  for (const IndexPart& part : index.parts) {
    nullable = nullable || part.column.empty() || ColumnOf(table, part.column).nullable;
    has_prefix = has_prefix || part.prefix != 0;
    is_virtual = is_virtual || part.column.empty() || ColumnOf(table, part.column).is_virtual;
  }
  const bool hashed = IsHashed(spec, table, dialect);
  const bool unique = IsUnique(index) && !hashed;
  return {!IsUnique(index),
          hashed,
          unique && nullable,
          index.kind != IndexKind::kPrimary,
          unique && has_prefix,
          index.kind == IndexKind::kFullText,
          is_virtual && !dialect.is_mariadb()};
}

// MariaDB leaves the order alone unless an index is added, or the key that serves as the primary one is impaired.
bool IsSorted(const Table& table, const Table& before, const TableSpec& spec, const std::vector<ColumnDraft>& drafts,
              const Dialect& dialect) {
  if (dialect.printed) return false;
  if (!dialect.is_mariadb() || spec.is_copy || !spec.indexes.empty()) return true;
  if (before.indexes.empty() || !IsUnique(before.indexes[0])) return false;
  const Index& first = before.indexes[0];
  bool impaired = std::ranges::any_of(spec.drops, [&](const DropSpec& drop) {
    return drop.kind != DropSpec::Kind::kColumn && SameName(drop.name, first.name);
  });
  for (const IndexPart& part : first.parts) {
    if (ColumnOf(before, part.column).nullable || (part.prefix != 0 && first.kind != IndexKind::kPrimary)) return false;
    const Column* column = Successor(part.column, before, drafts);
    impaired = impaired || column == nullptr || ColumnOf(table, column->name).nullable;
  }
  return impaired;
}

}  // namespace

bool Serves(const Index& index, const std::vector<IndexPart>& parts, const Dialect& dialect) {
  return index.kind <= IndexKind::kPlain && parts.size() <= index.parts.size() &&
         std::equal(parts.begin(), parts.end(), index.parts.begin(), [&](const IndexPart& one, const IndexPart& other) {
           return one.column == other.column && one.prefix == other.prefix &&
                  (dialect.is_mariadb() || one.descending == other.descending);
         });
}

const Column* Successor(const std::string& name, const Table& before, const std::vector<ColumnDraft>& drafts) {
  const auto place = before.FindColumn(name);
  if (!place) return nullptr;
  const auto found = std::ranges::find_if(drafts, [&](const ColumnDraft& each) {
    return each.place_before ? each.place_before == place : SameName(each.column.name, name);
  });
  return found == drafts.end() ? nullptr : &found->column;
}

void SetIndexes(Table& table, const Table& before, const TableSpec& spec, const std::vector<ColumnDraft>& drafts,
                const Dialect& dialect) {
  IndexSpecs indexes = KeptIndexes(before, spec, drafts);
  const std::size_t kept = indexes.size();
  indexes.insert(indexes.end(), spec.indexes.begin(), spec.indexes.end());
  for (std::size_t place = 0; place < indexes.size(); ++place) {
    IndexSpec& each = indexes[place];
    AddPeriodParts(each, table, spec);
    if (each.index.parts.empty()) Unreadable("an index has no columns");
    const std::string& first = each.index.parts[0].column;
    if (dialect.IsMySqlFrom(80000) && !first.empty() && ColumnOf(table, first).type == ColumnType::kGeometry) {
      each.index.kind = IndexKind::kSpatial;
    }
    for (IndexPart& part : each.index.parts) {
      const std::uint32_t written = part.prefix;
      NormalizePart(part, each.index.kind, table);
      // MySQL compares a new index with the implied ones before it sees that a prefix is the whole column.
      if (place >= kept && written != 0 && !dialect.is_mariadb()) part.prefix = written;
    }
  }
  DropNeedlessImplied(indexes, table, dialect);
  for (IndexSpec& each : indexes) {
    for (IndexPart& part : each.index.parts) NormalizePart(part, each.index.kind, table);
  }
  NameIndexes(indexes);
  std::vector<std::pair<IndexRank, Index>> ranked;
  for (IndexSpec& each : indexes) {
    // An index that comes before the primary key is ranked as if that had not made its columns NOT NULL.
    for (const IndexPart& part : each.index.parts) {
      const auto place = table.FindColumn(part.column);
      if (place && each.index.kind == IndexKind::kPrimary) table.columns[*place].nullable = false;
      if (!place) ++table.hidden_columns;
    }
    if (IsHashed(each, table, dialect)) {
      ++table.hidden_columns;
      for (IndexPart& part : each.index.parts) part.descending = false;
    }
    ranked.emplace_back(RankOf(each, table, dialect), each.index);
  }
  if (IsSorted(table, before, spec, drafts, dialect))
    std::ranges::stable_sort(ranked, {}, &std::pair<IndexRank, Index>::first);
  for (auto& [rank, index] : ranked) table.indexes.push_back(std::move(index));
}

}  // namespace binlogsync::schema
