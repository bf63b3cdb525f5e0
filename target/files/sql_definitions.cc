#include <fmt/format.h>

#include <algorithm>

#include "common/model/cells.h"
#include "common/mysql/connection.h"
#include "target/files/sql_text.h"

namespace binlogsync::files {
namespace {

constexpr std::uint32_t kMostKeyBytes = 3072;
constexpr std::uint32_t kKeyPrefix = 48;  // Sixteen parts of four-byte characters fit.

// MariaDB skips the comments for MySQL 5.7 and later, and MySQL those with an M.
std::string ForEachServer(const std::string& mysql, const std::string& mariadb, int mysql_version = 50700) {
  return fmt::format("/*!{} {} */ /*M! {} */", mysql_version, mysql, mariadb);
}

// For one that tells apart all that the source's does. A server with none has the table's own, in which keys that
// differ in trailing spaces alone are refused.
std::string CollationClause(const LayoutColumn& column) {
  const Column& source = column.source;
  if (!column.actual_charset.empty()) return "COLLATE utf8mb4_bin";
  std::string padded = "COLLATE " + source.charset + "_bin";
  if (source.collation.find("_0900_") == std::string::npos && source.collation.find("nopad") == std::string::npos)
    return padded;
  const std::string unpadded = "COLLATE " + source.charset + "_nopad_bin";
  if (source.charset == "utf8mb4") return ForEachServer("COLLATE utf8mb4_0900_bin", unpadded, 80017);
  return ForEachServer(padded, unpadded);
}

std::string SqlType(const LayoutColumn& column, const Style& style) {
  const Column& source = column.source;
  std::string type = TypeName(column);
  if (!column.type_override.empty()) return type;
  // Vectors are printed as text.
  if (source.type == ColumnType::kVector) return "longtext";
  if (source.type == ColumnType::kUuid || source.type == ColumnType::kInet4 || source.type == ColumnType::kInet6) {
    return ForEachServer("varchar(45)", type);
  }
  if (source.charset.empty() || source.type == ColumnType::kJson) return type;
  if (!source.labels.empty()) {
    std::string labels;
    for (const std::string& label : source.labels) AppendSqlQuoted(label, labels += labels.empty() ? "" : ",");
    std::string scratch;
    const bool are_sure = source.unsure_labels.empty() && column.actual_charset.empty();
    type = are_sure && CanQuote(labels, style, scratch) ? type + "(" + labels + ")" : "text";
  } else if (!column.actual_charset.empty() && source.length > UINT8_MAX) {
    type = "longtext";
  }
  return source.charset == "binary" ? type + " CHARACTER SET binary" : type + " " + CollationClause(column);
}

// The primary key, or where a server would refuse that, a plain index of prefixes. Empty for a table with no key.
std::string KeyClause(const Layout& table, const Style& style) {
  std::vector<std::string> whole;
  std::vector<std::string> prefixes;
  std::uint64_t bytes = 0;
  for (const std::uint32_t place : table.key) {
    const LayoutColumn& column = table.columns[place];
    const std::string type = LowerName(SqlType(column, style));
    const std::string_view word = std::string_view(type).substr(0, type.find_first_of(" ("));
    const bool is_unbounded = word.ends_with("text") || word.ends_with("blob") || word == "geometry";
    const bool is_string = word.ends_with("char") || word.ends_with("binary");
    const bool is_wide = !column.actual_charset.empty() || column.source.charset.empty();
    const std::uint64_t width = is_wide ? 4 : text::MostBytesPerCharacter(column.source.charset);
    bytes += is_unbounded ? kMostKeyBytes + 1 : is_string ? width * column.source.length : 8;
    whole.push_back(mysql::QuoteName(column.name));
    const bool is_cut = is_unbounded || (is_string && column.source.length > kKeyPrefix);
    prefixes.push_back(whole.back() + (is_cut ? fmt::format("({})", kKeyPrefix) : ""));
  }
  if (whole.empty()) return "";
  if (bytes <= kMostKeyBytes) return fmt::format("PRIMARY KEY ({})", fmt::join(whole, ", "));
  return fmt::format("KEY row_key ({})", fmt::join(prefixes, ", "));
}

// Only a key is NOT NULL, so that the source may change its mind about the others.
std::string ColumnClause(const Layout& table, std::uint32_t place, const Style& style) {
  const LayoutColumn& column = table.columns[place];
  const bool in_key = std::ranges::count(table.key, place) != 0;
  // Older servers would have a TIMESTAMP with no default follow the clock.
  const bool needs_default = in_key && column.source.type == ColumnType::kTimestamp;
  return fmt::format("{} {} {}{}", mysql::QuoteName(column.name), SqlType(column, style), in_key ? "NOT NULL" : "NULL",
                     needs_default ? " DEFAULT 0" : "");
}

std::string CreateDatabaseSql(const Layout& table) {
  return "CREATE DATABASE IF NOT EXISTS " + mysql::QuoteName(table.schema) + ";\n";
}

std::string CreateSql(const Layout& table, const Style& style) {
  std::vector<std::string> clauses;
  while (clauses.size() < table.columns.size()) clauses.push_back(ColumnClause(table, clauses.size(), style));
  if (!table.key.empty()) clauses.push_back(KeyClause(table, style));
  return fmt::format("{0}DROP TABLE IF EXISTS {1};\nCREATE TABLE {1} ({2}) ENGINE = InnoDB COLLATE utf8mb4_bin;\n",
                     CreateDatabaseSql(table), SqlName(table), fmt::join(clauses, ", "));
}

std::string AlterSql(const Event& event, const Style& style) {
  const Layout& before = event.before;
  const Layout& after = event.table;
  std::vector<std::string> clauses;
  const std::string old_key = KeyClause(before, style);
  const std::string new_key = KeyClause(after, style);
  const bool changes_key = old_key != new_key || !std::ranges::equal(before.key, after.key, {}, {}, [&](auto place) {
                             return event.origins[place].place;
                           });
  if (changes_key && !old_key.empty())
    clauses.emplace_back(old_key[0] == 'P' ? "DROP PRIMARY KEY" : "DROP KEY row_key");
  for (std::uint32_t place = 0; place < before.columns.size(); ++place) {
    if (std::ranges::count(event.origins, std::optional(place), &Event::Origin::place) != 0) continue;
    clauses.push_back("DROP COLUMN " + mysql::QuoteName(before.columns[place].name));
  }
  std::vector<std::string> fills;
  bool has_moved = false;
  for (std::uint32_t place = 0; place < after.columns.size(); ++place) {
    const Event::Origin& origin = event.origins[place];
    const std::string clause = ColumnClause(after, place, style);
    const std::string where = place == 0 ? " FIRST" : " AFTER " + mysql::QuoteName(after.columns[place - 1].name);
    has_moved = has_moved || (origin.place && origin.place != place);
    if (!origin.place) {
      clauses.push_back(fmt::format("ADD COLUMN {}{}", clause, where));
      if (origin.fill == kNullCell) continue;
      fills.push_back(mysql::QuoteName(after.columns[place].name) + " = ");
      SqlLiteral(after.columns[place], style).Append(origin.fill, fills.back());
    } else if (has_moved || clause != ColumnClause(before, *origin.place, style)) {
      clauses.push_back(
          fmt::format("CHANGE COLUMN {} {}{}", mysql::QuoteName(before.columns[*origin.place].name), clause, where));
    }
  }
  const std::string table = SqlName(after);
  std::string sql;
  if (!clauses.empty()) sql += fmt::format("ALTER TABLE {} {};\n", table, fmt::join(clauses, ", "));
  if (!fills.empty()) sql += fmt::format("UPDATE {} SET {};\n", table, fmt::join(fills, ", "));
  if (changes_key && !new_key.empty()) sql += fmt::format("ALTER TABLE {} ADD {};\n", table, new_key);
  return sql;
}

}  // namespace

std::string DdlOf(const Event& event, const Style& style) {
  const std::string table = SqlName(event.table);
  switch (event.kind) {
    case Event::Kind::kCreate: return CreateSql(event.table, style);
    case Event::Kind::kAlter: return AlterSql(event, style);
    case Event::Kind::kTruncate: return "TRUNCATE TABLE " + table + ";\n";
    case Event::Kind::kRename:
      return fmt::format("{}RENAME TABLE {} TO {};\n", CreateDatabaseSql(event.table), SqlName(event.before), table);
    default: return "DROP TABLE " + table + ";\n";
  }
}

}  // namespace binlogsync::files
