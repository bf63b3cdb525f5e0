#include "tests/support/mysql_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/model/bytes.h"
#include "common/mysql/connection.h"

namespace binlogsync::test {
namespace {

struct ShownColumn {
  std::string name;
  std::string type;
  std::string charset;
  std::string definition;
};

using ShownTables = std::map<std::string, std::vector<ShownColumn>>;

// Less the bookkeeping, but with any other table of binlogsync's that is left over.
ShownTables ShowTables(mysql::Connection& server, const std::string& database) {
  ShownTables tables;
  const std::string in_database = "table_schema = " + mysql::QuoteText(database);
  for (const mysql::Row& row : server.Query(
           "SELECT table_name FROM information_schema.tables WHERE table_type <> 'VIEW' AND table_name NOT REGEXP "
           "'^binlogsync_(checkpoint|target_|altered_|rejected_|ancestor_)' AND " +
           in_database)) {
    tables[row[0].value()];
  }
  for (const mysql::Row& row :
       server.Query("SELECT table_name, column_name, data_type, COALESCE(character_set_name, ''), CONCAT_WS(' ', "
                    "character_maximum_length, numeric_scale, datetime_precision, collation_name, column_type LIKE "
                    "'%unsigned%') "
                    "FROM information_schema.columns WHERE " +
                    in_database + " ORDER BY ordinal_position")) {
    const auto table = tables.find(row[0].value());
    if (table != tables.end())
      table->second.push_back({row[1].value(), row[2].value(), row[3].value(), row[4].value()});
  }
  return tables;
}

bool IsSpatial(const std::string& type) {
  return type.starts_with("geom") || type.ends_with("point") || type.ends_with("string") || type.ends_with("polygon");
}

std::string ShownValue(const ShownColumn& column, const ShownColumn& copy) {
  const std::string name = mysql::QuoteName(column.name);
  if (column.type == "float" || column.type == "double")
    return fmt::format("CONCAT({0} * 1e0, ' ', ATAN2({0}, -1) < 0)", name);
  if (column.type.ends_with("int") && !IsSpatial(column.type)) return name + " + 0";
  if (column.type == "bit" || column.type == "year" || column.type == "decimal") return name + " + 0";
  const bool is_printed = column.charset != copy.charset && !column.charset.empty() && !copy.charset.empty();
  if (is_printed || column.type == "json" || column.type == "uuid" || column.type.starts_with("inet")) {
    return "CONVERT(" + name + " USING utf8mb4)";
  }
  return "CAST(" + name + " AS BINARY)";
}

// Empty if the target's column is as it should be.
std::string DifferenceInType(const ShownColumn& column, const ShownColumn& copy, bool is_same_flavour) {
  if (column.name != copy.name) return fmt::format("column {} stands where {} should", copy.name, column.name);
  const bool has_odd_labels = (column.type == "enum" || column.type == "set") && copy.type == "varchar";
  if (!is_same_flavour || has_odd_labels || (IsSpatial(column.type) && copy.type == "geometry")) return "";
  if (column.type == copy.type && column.definition == copy.definition) return "";
  return fmt::format("column {} is {} {}, not {} {}", column.name, copy.type, copy.definition, column.type,
                     column.definition);
}

void CountRows(mysql::Connection& server, const std::string& select, const TableName& table, int side,
               std::map<std::string, int>& counts) {
  server.Stream(select + " FROM " + mysql::QuoteName(table), [&](mysql::RowView row) {
    std::string line;
    for (const std::string_view field : row) {
      line += field.data() == nullptr ? "NULL|" : fmt::format("{}:{}|", field.size(), field);
    }
    const auto count = counts.try_emplace(line).first;
    if ((count->second += side) == 0) counts.erase(count);
  });
}

}  // namespace

MySqlSite::MySqlSite(MySqlServer& server) : server_(server), database_("copy" + server.CreateDatabase()) {
  server.Run(
      fmt::format("CREATE DATABASE {0}; CREATE USER IF NOT EXISTS etl@'127.0.0.1' IDENTIFIED BY 'p@ss'; GRANT SELECT, "
                  "INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, TRIGGER ON {0}.* TO etl@'127.0.0.1'",
                  database_));
}

mysql::Address MySqlSite::etl() const {
  return {.host = "127.0.0.1", .port = server_.port(), .user = "etl", .password = "p@ss"};
}

std::string MySqlSite::Url() const {
  return fmt::format("mysql://etl:p%40ss@127.0.0.1:{}/{}", server_.port(), database_);
}

std::string MySqlSite::Run(const std::string& script) {
  std::string rows =
      server_.Run("SET sql_mode = '', time_zone = '+00:00', default_storage_engine = InnoDB; " + script, database_);
  std::ranges::replace(rows, '\t', '|');
  return rows;
}

std::string MySqlSite::DifferenceFrom(MySqlServer& source, const std::string& database) {
  mysql::Connection from(source.root());
  mysql::Connection to(server_.root());
  ShownTables copies = ShowTables(to, database_);
  for (const auto& [table, columns] : ShowTables(from, database)) {
    const auto copy = copies.extract(table);
    if (!copy) return fmt::format("table {} is missing", table);
    if (copy.mapped().size() != columns.size())
      return fmt::format("table {} has {} columns", table, copy.mapped().size());
    std::string select;
    for (std::size_t place = 0; place < columns.size(); ++place) {
      const std::string difference =
          DifferenceInType(columns[place], copy.mapped()[place], source.flavour() == server_.flavour());
      if (!difference.empty()) return fmt::format("table {}: {}", table, difference);
      select += (select.empty() ? "SELECT " : ", ") + ShownValue(columns[place], copy.mapped()[place]);
    }
    std::map<std::string, int> counts;
    CountRows(from, select, {database, table}, 1, counts);
    CountRows(to, select, {database_, table}, -1, counts);
    std::string difference;
    for (const auto& [line, count] : counts) {
      if (difference.size() < 2000) difference += fmt::format("\n{:+} in the source: {}", count, line.substr(0, 600));
    }
    if (!difference.empty()) return fmt::format("table {}:{}", table, difference);
  }
  return copies.empty() ? "" : "extra table " + copies.begin()->first;
}

MySqlServer& SharedMySqlTarget(Flavour flavour) {
  return SharedMySql(flavour,
                     {"--default-time-zone=+05:30", "--character-set-server=latin1", "--default-storage-engine=MyISAM",
                      "--sql-mode=ANSI,NO_BACKSLASH_ESCAPES,NO_ZERO_DATE,NO_ZERO_IN_DATE", "--local-infile=0",
                      "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2"});
}

}  // namespace binlogsync::test
