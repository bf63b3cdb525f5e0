#include "tests/schema/tracker.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "common/schema/column_types.h"
#include "tests/generate/dice.h"

namespace binlogsync::test {
namespace {

using Tables = std::map<TableName, std::optional<Table>>;

void RenameTracked(Tables& tables, const TableName& from, const TableName& to) {
  for (auto& [name, table] : tables) {
    if (table) schema::FollowRename(*table, from, to);
  }
  if (auto moved = tables.extract(from)) tables[to] = std::move(moved.mapped());
}

std::string IntegerText(std::int64_t number, const Column& column) {
  const auto bits = static_cast<std::uint64_t>(number);
  if (column.type == ColumnType::kBit) return fmt::format("b{:0{}b}", bits, column.length);
  if (column.type == ColumnType::kEnum) return "'" + column.labels.at(bits - 1) + "'";
  if (column.type == ColumnType::kSet) {
    std::vector<std::string> members;
    for (std::size_t place = 0; place < column.labels.size(); ++place) {
      if ((bits >> place & 1U) != 0) members.push_back(column.labels[place]);
    }
    return "'" + Join(members, ",") + "'";
  }
  return column.is_unsigned ? std::to_string(bits & UINT64_MAX >> (64 - 8 * column.length)) : std::to_string(number);
}

}  // namespace

std::vector<schema::Effect> Tracker::Follow(const Statement& statement) {
  const schema::Catalog catalog{
      .table = [&](const TableName& name) { return tables.contains(name) && tables[name] ? &*tables[name] : nullptr; },
      .exists = [&](const TableName& name) { return tables.contains(name); },
      .database_collation = [&](const std::string& name) { return collations[name]; },
      .ignore_name_case = ignore_name_case,
      .convert_zone = convert_zone,
      .is_parent =
          [&](const TableName& name) {
            return std::ranges::any_of(tables, [&](const auto& each) {
              return each.second && std::ranges::count(each.second->foreign_keys, name, &ForeignKey::parent) > 0;
            });
          }};
  std::vector<schema::Effect> effects = schema::Interpret(statement, catalog);
  for (const schema::Effect& effect : effects) {
    if (const auto* created = std::get_if<schema::TableCreated>(&effect)) tables[created->table.name] = created->table;
    if (const auto* altered = std::get_if<schema::TableAltered>(&effect)) tables[altered->table.name] = altered->table;
    if (const auto* unknown = std::get_if<schema::TableUnknown>(&effect)) tables[unknown->name] = unknown->table;
    if (const auto* dropped = std::get_if<schema::TableDropped>(&effect)) tables.erase(dropped->name);
    if (const auto* changed = std::get_if<schema::DatabaseChanged>(&effect))
      collations[changed->name] = changed->collation;
    if (const auto* renamed = std::get_if<schema::TablesRenamed>(&effect)) {
      for (const auto& [from, to] : renamed->steps) RenameTracked(tables, from, to);
    }
  }
  return effects;
}

std::string TrimmedNumber(std::string number) {
  if (number.find('.') == std::string::npos) return number;
  number.erase(number.find_last_not_of('0') + 1);
  if (number.ends_with('.')) number.pop_back();
  return number;
}

std::string RealText(double real) {
  std::array<char, 400> buffer{};
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), real, std::chars_format::fixed).ptr};
}

std::string ValueText(std::string_view encoded, const Column& column) {
  if (encoded.empty()) return "?";
  Cursor cursor(encoded);
  const Value value = ReadValue(cursor);
  const DateTime at = value.moment();
  switch (value.kind) {
    case ValueKind::kInteger: return IntegerText(value.number, column);
    case ValueKind::kReal: return RealText(value.real());
    case ValueKind::kDecimal: return TrimmedNumber(std::string(value.bytes));
    case ValueKind::kDateTime:
      return TrimmedNumber(fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}", at.year, at.month, at.day, at.hour,
                                       at.minute, at.second, at.microsecond));
    case ValueKind::kTime: return std::to_string(value.number) + "us";
    case ValueKind::kText: return "'" + std::string(value.bytes) + "'";
    case ValueKind::kBytes:
      return column.charset.empty() ? "x" + ToHex(value.bytes)
                                    : "'" + text::ToUtf8(column.charset, value.bytes).text + "'";
    default: return "NULL";
  }
}

std::string ColumnText(const Column& column) {
  constexpr std::array kTypes{"int",       "decimal", "float", "double",   "bit",  "year",   "date",      "datetime",
                              "timestamp", "time",    "char",  "varchar",  "text", "binary", "varbinary", "blob",
                              "enum",      "set",     "json",  "geometry", "uuid", "inet4",  "inet6",     "vector"};
  std::vector<std::string> sizes;
  for (const std::string& label : column.labels) sizes.push_back("'" + label + "'");
  for (const std::uint32_t place : column.unsure_labels) sizes.at(place) += "?";
  if (column.length > 0) sizes.push_back(std::to_string(column.length));
  if (column.scale > 0) sizes.push_back(std::to_string(column.scale));
  const std::string type = kTypes.at(static_cast<std::size_t>(column.type));
  const std::string default_text = ValueText(column.default_value, column);
  return Join({column.name, sizes.empty() ? type : type + "(" + Join(sizes, ",") + ")",
               column.is_unsigned ? "unsigned" : "", column.collation, column.nullable ? "" : "not null",
               column.auto_increment ? "auto" : "", column.invisible ? "invisible" : "",
               column.is_virtual  ? "virtual"
               : column.generated ? "stored"
                                  : "",
               default_text == "NULL" ? "" : "= " + default_text});
}

std::string KeysText(const Table& table) {
  constexpr std::array kKinds{"", "unique ", "key ", "fulltext ", "spatial ", "vector "};
  constexpr std::array kActions{"none", "cascade", "null"};
  std::vector<std::string> items;
  for (const Index& index : table.indexes) {
    std::vector<std::string> parts;
    for (const IndexPart& part : index.parts) {
      parts.push_back(part.column.empty() ? "()"
                      : part.prefix == 0  ? part.column
                                          : fmt::format("{}({})", part.column, part.prefix));
      if (part.descending) parts.back() += " desc";
    }
    items.push_back(kKinds.at(static_cast<std::size_t>(index.kind)) + index.name + "(" + Join(parts, ",") + ")");
  }
  for (const ForeignKey& key : table.foreign_keys) {
    items.push_back(fmt::format("{}({}) {}({}) {}/{}", key.name, Join(key.columns, ","), key.parent.ToString(),
                                LowerName(Join(key.parent_columns, ",")),
                                kActions.at(static_cast<std::size_t>(key.on_delete)),
                                kActions.at(static_cast<std::size_t>(key.on_update))));
  }
  if (table.hidden_columns > 0) items.push_back(fmt::format("{} hidden", table.hidden_columns));
  if (table.row_end) items.push_back(fmt::format("row end {}", *table.row_end));
  return Join(items, "; ");
}

}  // namespace binlogsync::test
