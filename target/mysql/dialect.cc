#include "target/mysql/dialect.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/model/cells.h"
#include "common/mysql/connection.h"
#include "common/text/charset.h"
#include "target/mysql/literals.h"
#include "target/sql_list.h"

namespace binlogsync::mysql {
namespace {

constexpr std::size_t kMostNameCharacters = 64;
constexpr std::size_t kMostIndexColumns = 16;
constexpr std::uint32_t kMostIndexBytes = 3072;
constexpr std::uint32_t kMostPrefixBytes = 1020;

}  // namespace

const sql::Traits& MysqlDialect::traits() const {
  static const sql::Traits kTraits{.builds_key_first = true,
                                   .orders_columns = true,
                                   .moves_across_schemas = true,
                                   .upsert_counts_inserts = true,
                                   .most_matched_rows = 4000,
                                   .most_parameters = 40000};
  return kTraits;
}

std::string MysqlDialect::ObjectName(const std::string& name) const {
  return ColumnName(server_.lowers_table_names ? LowerName(name) : name);
}

std::string MysqlDialect::ColumnName(const std::string& name) const {
  const std::size_t characters = std::ranges::count_if(name, [](char byte) { return (byte & 0xC0) != 0x80; });
  return characters <= kMostNameCharacters ? name : sql::Shortened(name, kMostNameCharacters);
}

std::string MysqlDialect::Quote(const std::string& name) const { return QuoteName(name); }

// The server would keep the bytes where they have to be converted.
bool MysqlDialect::CanRetype(const sql::ActualColumn& was, const sql::ActualColumn& now) const {
  return (was.form == sql::Form::kBytes) == (now.form == sql::Form::kBytes) &&
         (was.form == sql::Form::kText) == (now.form == sql::Form::kText);
}

// Values that are too long for an index are indexed by their starts, which need not differ.
std::optional<sql::ActualIndex> MysqlDialect::PlanIndex(std::span<const sql::ActualColumn> columns, bool is_key,
                                                        bool may_be_primary) const {
  bool is_whole = columns.size() <= kMostIndexColumns;
  columns = columns.first(std::min(columns.size(), kMostIndexColumns));
  sql::ActualIndex index;
  std::uint32_t bytes = 0;
  for (const sql::ActualColumn& column : columns) {
    if (column.form == sql::Form::kGeometry || BaseType(column) == "json" || BaseType(column) == "vector" ||
        column.size == 0)
      return std::nullopt;
    index.columns.push_back(column.name);
    bytes += IsLarge(column) ? kMostIndexBytes + 1 : column.size;
  }
  const std::uint32_t share = std::min<std::uint32_t>(kMostIndexBytes / columns.size(), kMostPrefixBytes);
  for (const sql::ActualColumn& column : bytes > kMostIndexBytes ? columns : columns.first(0)) {
    const std::uint32_t width = column.charset.empty() ? 1 : text::MostBytesPerCharacter(column.charset);
    index.prefixes.push_back(IsLarge(column) || column.size > share ? std::min(column.size, share) / width : 0);
    is_whole = false;
  }
  index.is_unique = is_key && is_whole;
  index.is_primary = index.is_unique && may_be_primary;
  return index;
}

std::string MysqlDialect::ColumnClause(const sql::ActualColumn& column) const {
  const auto collation = server_.collations.find(column.collation);
  return fmt::format("{} {}{} {}", Quote(column.name), column.type,
                     collation == server_.collations.end() ? "" : " COLLATE " + Quote(collation->second),
                     column.not_null ? "NOT NULL" : "NULL");
}

std::string MysqlDialect::IndexClause(const sql::ActualIndex& index) const {
  const std::string parts = Listed(index.columns, [&](const std::string& name) {
    const std::uint32_t prefix = index.prefixes.empty() ? 0 : index.prefixes[&name - index.columns.data()];
    return Quote(name) + (prefix == 0 ? "" : fmt::format("({})", prefix));
  });
  if (index.is_primary) return "PRIMARY KEY (" + parts + ")";
  return fmt::format("{}KEY {} ({})", index.is_unique ? "UNIQUE " : "", Quote(index.name), parts);
}

sql::Dialect::Script MysqlDialect::CreateSchema(const std::string& name) const {
  return {"CREATE DATABASE " + Quote(name) + " CHARACTER SET utf8mb4"};
}

sql::Dialect::Script MysqlDialect::CreateTable(const sql::ActualTable& table) const {
  std::string parts = Listed(table.columns, [this](const sql::ActualColumn& column) { return ColumnClause(column); });
  for (const sql::ActualIndex& index : table.indexes) parts += ", " + IndexClause(index);
  return {fmt::format("CREATE TABLE {} ({}) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT '{}'", Qualified(table.place),
                      parts, kTableMark)};
}

sql::Dialect::Script MysqlDialect::RenameTables(std::span<const std::pair<sql::Place, sql::Place>> moves) const {
  return {"RENAME TABLE " +
          Listed(moves, [this](const auto& move) { return Qualified(move.first) + " TO " + Qualified(move.second); })};
}

std::string MysqlDialect::EditClause(const sql::Edit& edit) const {
  using Kind = sql::Edit::Kind;
  const std::string position = !edit.after ? "" : edit.after->empty() ? " FIRST" : " AFTER " + Quote(*edit.after);
  switch (edit.kind) {
    case Kind::kDropIndex: return edit.index.is_primary ? "DROP PRIMARY KEY" : "DROP KEY " + Quote(edit.index.name);
    case Kind::kDropColumn: return "DROP COLUMN " + Quote(edit.was.name);
    case Kind::kRenameColumn:
      if (!server_.IsAtLeast(80000, 100502))
        return fmt::format("CHANGE {} {}", Quote(edit.was.name), ColumnClause(edit.now));
      return fmt::format("RENAME COLUMN {} TO {}", Quote(edit.was.name), Quote(edit.now.name));
    case Kind::kChangeColumn: return "MODIFY " + ColumnClause(edit.now) + position;
    case Kind::kAddColumn:
      return "ADD COLUMN " + ColumnClause(edit.now) + (edit.fill.empty() ? "" : " DEFAULT " + edit.fill) + position;
    case Kind::kAddIndex: break;
  }
  return "ADD " + IndexClause(edit.index);
}

sql::Dialect::Script MysqlDialect::AlterTable(const sql::Place& place, std::span<const sql::Edit> edits) const {
  const std::string alter = "ALTER TABLE " + Qualified(place) + " ";
  Script script{alter + Listed(edits, [this](const sql::Edit& edit) { return EditClause(edit); })};
  std::vector<std::string> defaults;
  for (const sql::Edit& edit : edits) {
    if (edit.fill.empty()) continue;
    defaults.push_back("ALTER " + Quote(edit.now.name) + (edit.now.not_null ? " DROP DEFAULT" : " SET DEFAULT NULL"));
  }
  if (!defaults.empty()) script.push_back(alter + Listed(defaults, std::identity()));
  return script;
}

std::optional<std::string> MysqlDialect::Literal(const sql::ActualColumn& column, std::string_view cell) const {
  const bool takes_default = !IsLarge(column) && column.form != sql::Form::kGeometry && BaseType(column) != "json" &&
                             BaseType(column) != "vector";
  // The server gives that by itself.
  if (!takes_default && column.not_null && CellBytes(cell).empty()) return "";
  std::string literal;
  return takes_default && AppendLiteral(column, cell, literal) ? std::optional(literal) : std::nullopt;
}

std::string MysqlDialect::SelectAnyRow(const sql::Place& place) const {
  return "SELECT 1 FROM " + Qualified(place) + " LIMIT 1";
}

// A number, or bytes that no collation or character set acts on.
std::string MysqlDialect::ExactValue(const sql::ActualColumn& column) const {
  const std::string name = Quote(column.name);
  if (column.form <= sql::Form::kUnsigned) return name + " + 0";
  if (column.form <= sql::Form::kDouble) return name + " * 1e0";
  if (column.form == sql::Form::kDecimal || column.form == sql::Form::kBytes) return Quote(column.name);
  const bool is_printed = column.form == sql::Form::kText && column.charset.empty();
  return fmt::format("CAST({} AS BINARY)", is_printed ? "CAST(" + name + " AS CHAR)" : name);
}

std::string MysqlDialect::Selected(const sql::ActualColumn& column) const {
  const bool is_real = column.form == sql::Form::kFloat || column.form == sql::Form::kDouble;
  if (!is_real || !server_.version.is_mariadb) return ExactValue(column);
  // MariaDB stores -0 but prints it as 0.
  return fmt::format("IF({0} = 0 AND ATAN2({0}, -1) < 0, '-0', {0} * 1e0)", Quote(column.name));
}

// A list of rows is searched by halving, where a chain of ORs is tried one by one.
sql::Statement MysqlDialect::Match(sql::Fields fields, bool is_exact) const {
  if (!is_exact) return Dialect::Match(fields, is_exact);
  sql::Statement match{
      .head = "(" + Listed(fields, [this](const sql::Field& field) { return ExactValue(field.column); }) + ") IN (",
      .after = ")",
      .separator = ",",
      .tail = ")"};
  for (const sql::Field& field : fields) {
    match.parameters.push_back({match.parameters.empty() ? "(" : ",", field.cell, field.column, /*is_compared=*/true});
  }
  return match;
}

std::string MysqlDialect::NewValue(const sql::ActualColumn& column) const {
  const std::string name = Quote(column.name);
  return server_.IsAtLeast(80019, kNever) ? "binlogsync_new." + name : "VALUES(" + name + ")";
}

sql::Statement MysqlDialect::Upsert(const sql::Place& place, sql::Fields fields, sql::Fields key) const {
  // The spelling of a text key may change while it stays equal.
  std::vector<sql::Field> set;
  std::ranges::copy_if(fields, std::back_inserter(set), [&](const sql::Field& field) {
    return field.column.form == sql::Form::kText || std::ranges::count(key, field.cell, &sql::Field::cell) == 0;
  });
  if (set.empty()) set.push_back(fields[0]);
  const bool has_alias = server_.IsAtLeast(80019, kNever);
  sql::Statement upsert = Insert(place, fields);
  upsert.tail =
      (has_alias ? " AS binlogsync_new" : "") + std::string(kOnDuplicate) +
      Listed(set, [&](const sql::Field& field) { return Quote(field.column.name) + " = " + NewValue(field.column); });
  return upsert;
}

std::optional<sql::Statement> MysqlDialect::Replace(const sql::Place& place, sql::Fields fields) const {
  sql::Statement replace = Insert(place, fields);
  replace.head.replace(0, replace.head.find(' '), "REPLACE");
  return replace;
}

}  // namespace binlogsync::mysql
