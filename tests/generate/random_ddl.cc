#include "tests/generate/random_ddl.h"

#include <fmt/core.h>

#include <algorithm>

namespace binlogsync::test {
namespace {

constexpr std::size_t kMostTables = 3;

std::string Backticked(const std::string& name) { return "`" + name + "`"; }

std::vector<Column> IntColumns(const Table& table) {
  std::vector<Column> found;
  std::ranges::copy_if(table.columns, std::back_inserter(found), [](const Column& column) {
    return column.type == ColumnType::kInteger && column.length == 4 && !column.is_unsigned && !column.generated;
  });
  return found;
}

}  // namespace

std::string RandomDdl::Session() {
  const std::string rounding = server_.is_mariadb   ? "TIME_ROUND_FRACTIONAL"
                               : server_.IsMySql8() ? "TIME_TRUNCATE_FRACTIONAL"
                                                    : "";
  const std::string sql_mode =
      Join({dice_.Pick({"", "STRICT_TRANS_TABLES", "STRICT_TRANS_TABLES"}), dice_.Maybe(8, "REAL_AS_FLOAT"),
            dice_.Maybe(8, "ANSI_QUOTES"), dice_.Maybe(8, "NO_BACKSLASH_ESCAPES"), dice_.Maybe(8, rounding)},
           ",");
  const bool generates_keys = server_.IsMySql8() && server_.version >= 80030;
  return Join({"SET sql_mode = '" + sql_mode + "'", "time_zone = " + dice_.Pick({"'+00:00'", "'+05:30'", "'-08:00'"}),
               fmt::format("timestamp = 1700000000 + {} / 1000", dice_.Below(1'000'000'000)),
               generates_keys ? "sql_generate_invisible_primary_key = " + dice_.Pick({"0", "0", "1"}) : "",
               "explicit_defaults_for_timestamp = " + dice_.Pick({"0", "1", "1"})},
              ", ");
}

std::string RandomDdl::NewName(const std::string& prefix) { return prefix + std::to_string(++names_made_); }

// A column's or an index's name, at times in another letter case.
std::string RandomDdl::Mention(const std::string& name) { return Backticked(dice_.OneIn(4) ? LowerName(name) : name); }

std::string RandomDdl::AnyColumn(const Table& table) { return Mention(dice_.Among(table.columns).name); }

std::string RandomDdl::AnyIndex(const Table& table) {
  return table.indexes.empty() ? "absent" : Mention(dice_.Among(table.indexes).name);
}

std::string RandomDdl::Place(const Table& table) {
  return dice_.Pick({"", "", "", "FIRST", "AFTER " + AnyColumn(table), "AFTER " + AnyColumn(table)});
}

std::string RandomDdl::IfMariaDb(const std::string& words) { return server_.is_mariadb ? dice_.Maybe(4, words) : ""; }

std::string RandomDdl::IndexParts(const Table& table) {
  std::vector<std::string> parts;
  for (std::size_t count = dice_.OneIn(3) ? 2 : 1; parts.size() < count;) {
    const Column& column = dice_.Among(table.columns);
    const bool is_string = column.type >= ColumnType::kChar && column.type <= ColumnType::kBlob;
    parts.push_back(
        Join({Mention(column.name), is_string ? dice_.Pick({"", "(4)", "(6)"}) : "", dice_.Maybe(10, "DESC")}));
  }
  if (server_.IsMySql8() && dice_.OneIn(10)) parts.push_back("(" + AnyColumn(table) + " IS NULL)");
  return "(" + Join(parts, ", ") + ")";
}

std::string RandomDdl::IndexDefinition(const Table& table) {
  if (dice_.OneIn(8)) return "PRIMARY KEY " + IndexParts(table);
  if (dice_.OneIn(25)) return "FULLTEXT (" + AnyColumn(table) + ")";
  return Join({dice_.Pick({"KEY", "INDEX", "UNIQUE", "UNIQUE KEY", "CONSTRAINT " + NewName("u") + " UNIQUE"}),
               IfMariaDb("IF NOT EXISTS"), dice_.Maybe(2, NewName("K")), IndexParts(table),
               dice_.Maybe(8, dice_.Pick({"USING BTREE", "COMMENT 'k'"}))});
}

std::string RandomDdl::ForeignKeyDefinition(const Table& table, const std::vector<Table>& tables) {
  const Table& parent = tables.empty() || dice_.OneIn(4) ? table : dice_.Among(tables);
  const std::vector<Column> columns = IntColumns(table);
  const std::vector<std::size_t> key = parent.Key();
  if (columns.empty() || key.empty()) return IndexDefinition(table);
  return Join({dice_.Maybe(3, "CONSTRAINT " + NewName("f")), "FOREIGN KEY", dice_.Maybe(4, NewName("x")), "(",
               Mention(dice_.Among(columns).name), ") REFERENCES", Backticked(parent.name.table), "(",
               Mention(parent.columns[key[0]].name), ")",
               dice_.Maybe(2, "ON DELETE " + dice_.Pick({"CASCADE", "SET NULL", "RESTRICT"})),
               dice_.Maybe(2, "ON UPDATE " + dice_.Pick({"CASCADE", "SET NULL", "NO ACTION"}))});
}

// Also notes the column in `table`, so that later clauses may name it.
std::string RandomDdl::NewColumn(Table& table) {
  Column column{.name = NewName(dice_.Pick({"c", "c", "C", "É ", "1e"})), .type = RandomType(dice_, server_)};
  std::string definition = RandomDefinition(dice_, column.type, server_);
  if (dice_.OneIn(6)) {
    column = {.name = column.name, .length = 4};
    definition = "INT";
  } else if (dice_.OneIn(25) && !table.columns.empty()) {
    column.type = ColumnType::kVarchar;
    definition =
        Join({"VARCHAR(200) AS (LEFT(HEX(", AnyColumn(table), "), 200))", dice_.Pick({"", "VIRTUAL", "STORED"})});
  } else if (dice_.OneIn(40)) {
    definition = dice_.Pick({"SERIAL", "INT AUTO_INCREMENT UNIQUE", "INT KEY", "INT SERIAL DEFAULT VALUE"});
  }
  table.columns.push_back(column);
  return Join({Backticked(column.name), definition, dice_.Maybe(20, "UNIQUE"),
               server_.is_mariadb || server_.IsMySql8() ? dice_.Maybe(25, "INVISIBLE") : ""});
}

std::string RandomDdl::CreateTable(const std::vector<Table>& tables) {
  Table table{.name = {"", NewName("t")}};
  const std::string head = Join({"CREATE TABLE", dice_.Maybe(5, "IF NOT EXISTS"), table.name.table});
  if (!tables.empty() && dice_.OneIn(8)) return head + " LIKE " + Backticked(dice_.Among(tables).name.table);
  if (!tables.empty() && dice_.OneIn(8)) return head + " SELECT * FROM " + Backticked(dice_.Among(tables).name.table);
  std::vector<std::string> elements;
  if (!dice_.OneIn(4)) {
    elements.push_back(
        Join({"id INT", dice_.Maybe(3, "AUTO_INCREMENT"), dice_.Pick({"PRIMARY KEY", "NOT NULL UNIQUE"})}));
    table.columns.push_back({.name = "id", .length = 4, .nullable = false});
    table.indexes.push_back({"PRIMARY", IndexKind::kPrimary, {{"id"}}});
  }
  for (std::size_t count = 2 + dice_.Below(4); count > 0; --count) elements.push_back(NewColumn(table));
  for (std::size_t count = dice_.Below(4); count > 0; --count) {
    elements.push_back(dice_.OneIn(2) ? IndexDefinition(table) : ForeignKeyDefinition(table, tables));
  }
  return Join({head, "(" + Join(elements, ", ") + ")", dice_.Maybe(2, RandomCharset(dice_)),
               dice_.Maybe(12, "ENGINE = MyISAM"), server_.is_mariadb ? dice_.Maybe(10, "WITH SYSTEM VERSIONING") : "",
               dice_.Maybe(15, "PARTITION BY KEY () PARTITIONS 2")});
}

std::string RandomDdl::ColumnClause(Table& table) {
  const Column column = dice_.Among(table.columns);
  const std::string name = Mention(column.name);
  const std::string word = dice_.Maybe(2, "COLUMN");
  const std::string definition = RandomDefinition(dice_, RelatedType(dice_, column.type), server_);
  const std::string place = Place(table);
  const std::string new_name = dice_.OneIn(6) ? AnyColumn(table) : NewName("r");
  switch (dice_.Below(table.columns.size() > 9 ? 9 : 13)) {
    case 0:
    case 1:
    case 2: return Join({"MODIFY", word, IfMariaDb("IF EXISTS"), name, definition, place});
    case 3: return Join({"CHANGE", word, IfMariaDb("IF EXISTS"), name, new_name, definition, place});
    case 4:
    case 5: return Join({"DROP", word, IfMariaDb("IF EXISTS"), name});
    case 6: return Join({"RENAME COLUMN", name, "TO", new_name});
    case 7:
      return Join(
          {"ALTER", word, name, dice_.Pick({"DROP DEFAULT", "SET DEFAULT " + RandomLiteral(dice_, column.type)})});
    case 8: return Join({dice_.Maybe(2, "DROP " + name + ","), "ADD", IfMariaDb("IF NOT EXISTS"), name, definition});
    case 9: return Join({"ADD", word, "(", NewColumn(table), ",", NewColumn(table), ")"});
    default: return Join({"ADD", word, IfMariaDb("IF NOT EXISTS"), NewColumn(table), place});
  }
}

std::string RandomDdl::KeyClause(const Table& table, const std::vector<Table>& tables) {
  const std::string key = table.foreign_keys.empty() ? "absent" : Backticked(dice_.Among(table.foreign_keys).name);
  switch (dice_.Below(10)) {
    case 0:
    case 1: return "ADD " + ForeignKeyDefinition(table, tables);
    case 2: return Join({"DROP FOREIGN KEY", IfMariaDb("IF EXISTS"), key});
    case 3: return "DROP CONSTRAINT " + dice_.Pick({key, AnyIndex(table)});
    case 4: return Join({"DROP", dice_.Pick({"INDEX", "KEY"}), IfMariaDb("IF EXISTS"), AnyIndex(table)});
    case 5: return Join({"RENAME INDEX", AnyIndex(table), "TO", NewName("K")});
    case 6: return Join({"DROP PRIMARY KEY", dice_.Maybe(2, ", ADD PRIMARY KEY " + IndexParts(table))});
    default: return "ADD " + IndexDefinition(table);
  }
}

std::string RandomDdl::TableClause(const Table& table) {
  // Other servers lose foreign keys if they rename a table as they copy it.
  if ((server_.IsMySql8() || table.foreign_keys.empty()) && dice_.OneIn(8)) return "RENAME TO " + NewName("t");
  if (server_.is_mariadb && dice_.OneIn(8)) return dice_.Pick({"ADD", "DROP"}) + " SYSTEM VERSIONING";
  return dice_.Pick({"CONVERT TO " + RandomCharset(dice_), "CONVERT TO CHARACTER SET utf8mb4",
                     "DEFAULT " + RandomCharset(dice_), "ALGORITHM = COPY", "FORCE", "COMMENT 'x' ROW_FORMAT = DYNAMIC",
                     "ENGINE " + dice_.Pick({"InnoDB", "InnoDB", "MyISAM"})});
}

std::string RandomDdl::AlterTable(Table table, const std::vector<Table>& tables) {
  std::vector<std::string> clauses;
  for (std::size_t count = dice_.OneIn(2) ? 1 : 2 + dice_.Below(2); count > 0; --count) {
    const std::size_t kind = dice_.Below(10);
    clauses.push_back(kind < 6 ? ColumnClause(table) : kind < 9 ? KeyClause(table, tables) : TableClause(table));
  }
  return Join({"ALTER", server_.is_mariadb ? dice_.Maybe(20, "IGNORE") : "", "TABLE", Backticked(table.name.table),
               Join(clauses, dice_.Pick({", ", ", ", " /* , DROP id */,", ", -- x\n"}))});
}

std::string RandomDdl::Statement(const std::vector<Table>& tables) {
  if (tables.empty() || (tables.size() < kMostTables && dice_.OneIn(4))) return CreateTable(tables);
  const Table& table = dice_.Among(tables);
  const std::string name = Backticked(table.name.table);
  const std::string other = Backticked(dice_.Among(tables).name.table);
  switch (dice_.Below(40)) {
    case 0:
    case 1: return "DROP TABLE " + name;
    case 2: return "TRUNCATE " + name;
    case 3: return "RENAME TABLE " + name + " TO " + NewName("t");
    case 4: return fmt::format("RENAME TABLE {0} TO spare, {1} TO {0}, spare TO {1}", name, other);
    case 5: return Join({"CREATE", dice_.Maybe(2, "UNIQUE"), "INDEX", NewName("K"), "ON", name, IndexParts(table)});
    case 6: return Join({"DROP INDEX", AnyIndex(table), "ON", name});
    default: return AlterTable(table, tables);
  }
}

std::string RandomDdl::Insert(const Table& table) {
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> values(3);
  for (const Column& column : table.columns) {
    if (column.generated) continue;
    names.push_back(Backticked(column.name));
    for (auto& row : values)
      row.push_back(column.nullable && dice_.OneIn(6) ? "NULL" : RandomLiteral(dice_, column.type));
  }
  std::vector<std::string> rows;
  rows.reserve(values.size());
  for (const auto& row : values) rows.push_back("(" + Join(row, ", ") + ")");
  return fmt::format("INSERT IGNORE INTO {} ({}) VALUES {}", Backticked(table.name.table), Join(names, ", "),
                     Join(rows, ", "));
}

}  // namespace binlogsync::test
