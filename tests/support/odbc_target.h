#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "tests/support/targets.h"

namespace binlogsync::test {

// A real driver and server, and the dialect that is spoken over them.
struct Link {
  std::string name;
  bool is_mariadb = false;
  std::string dialect;  // Empty leaves it to the product.
  bool empty_is_null = false;
};

inline void PrintTo(const Link& link, std::ostream* out) { *out << link.name; }

inline const Link kPostgresLink{"postgresql"};
inline const Link kStandardLink{"standard", false, "standard"};
inline const Link kMariaDbLink{"mariadb", true};
inline const Link kOracleModeLink{"oracle_mode", true, "", true};

inline constexpr const char* kTargetPassword = "s3;cr}et%41+";

// An empty database behind ODBC, which tests read and write by the server's own client.
class OdbcDatabase final : public Site {
 public:
  // Tables go to a schema named `schema`; for MariaDB that is the database.
  OdbcDatabase(const Link& link, Server& server) : link_(link), server_(server) {
    if (link.is_mariadb) {
      schema_ = database_ = mariadb().CreateDatabase();
      mariadb().Run(fmt::format("CREATE USER IF NOT EXISTS etl IDENTIFIED BY '{}'; GRANT ALL ON {}.* TO etl",
                                kTargetPassword, database_));
    } else {
      database_ = postgres().CreateDatabase();
    }
  }

  static Server& SharedServer(const Link& link) {
    if (link.is_mariadb) return SharedMySql(Flavour::kMariaDb, {"--skip-log-bin"});
    return SharedPostgres();
  }

  [[nodiscard]] std::string Url() const override { return UrlAt(server_.port()); }

  [[nodiscard]] std::string UrlAt(std::uint16_t port) const {
    const std::string where = fmt::format("SERVER=127.0.0.1;PORT={};DATABASE={}", port, database_);
    if (!link_.is_mariadb) return "odbc:DRIVER=PostgreSQL Unicode;UID=cdc;" + where;
    return "odbc:DRIVER={MariaDB Unicode};UID=etl;PWD={s3;cr}}et%41+};" + where +
           (link_.empty_is_null ? ";INITSTMT={SET sql_mode = \"ORACLE,EMPTY_STRING_IS_NULL\"}" : "");
  }

  // Names stay in lower case.
  [[nodiscard]] std::vector<std::string> Settings() const override {
    std::vector<std::string> lines{"schema: " + schema_};
    if (!link_.dialect.empty()) lines.push_back("dialect: " + link_.dialect);
    if (!link_.dialect.empty()) lines.emplace_back("lowercase: true");
    return lines;
  }

  // NULL is the word.
  std::string Run(const std::string& script) override {
    if (!link_.is_mariadb) {
      return postgres().Run(
          fmt::format(
              "\\pset null NULL\nCREATE SCHEMA IF NOT EXISTS {0}; SET search_path = {0}; SET timezone = 'UTC'; {1}",
              schema_, script),
          database_);
    }
    std::string rows = mariadb().Run(script, database_);
    std::ranges::replace(rows, '\t', '|');
    return rows;
  }

  [[nodiscard]] std::string Bookkeeping(const std::string& table) const {
    return (link_.is_mariadb ? "binlogsync_" : "binlogsync_odbc.") + table;
  }

  // For numbers, dates and text that both print alike.
  std::string DifferenceFrom(MySqlServer& source, const std::string& database) override {
    const auto columns_in = [](const std::string& schema, const std::string& more) {
      return fmt::format(
          "SELECT c.table_name, column_name{1} FROM information_schema.columns c JOIN information_schema.tables t "
          "USING (table_name) WHERE c.table_schema = '{0}' AND t.table_schema = '{0}' AND table_type = 'BASE TABLE' "
          "AND c.table_name NOT IN ('binlogsync_checkpoint', 'binlogsync_target_records', 'binlogsync_altered_values', "
          "'binlogsync_rejected_rows', 'binlogsync_target_format')",
          schema, more);
    };
    std::string found = Compare(source.Run(columns_in(database, "")), Run(columns_in(schema_, "")));
    if (!found.empty()) return "columns: " + found;
    std::map<std::string, std::pair<std::string, std::string>> queries;  // For the source and for the target.
    std::istringstream columns(source.Run(columns_in(database, ", data_type")));
    for (std::string table, name, type; columns >> table >> name >> type;) {
      std::string ours = type == "float" ? "CAST(" + name + " AS DOUBLE)" : name;
      std::string theirs = type == "float" && !link_.is_mariadb ? name + "::float8" : ours;
      if (type == "date" && !link_.is_mariadb) ours = fmt::format("IF({0} + 0 = 0, '0001-01-01', {0})", name);
      queries[table].first += ", " + ours;
      queries[table].second += ", " + theirs;
    }
    for (const auto& [table, lists] : queries) {
      found = Compare(source.Run(fmt::format("SELECT 0{} FROM {}", lists.first, table), database),
                      Run(fmt::format("SELECT 0{} FROM {}", lists.second, table)));
      if (!found.empty()) return table + ": " + found;
    }
    return "";
  }

  [[nodiscard]] const std::string& database() const { return database_; }
  [[nodiscard]] const std::string& schema() const { return schema_; }
  MySqlServer& mariadb() { return dynamic_cast<MySqlServer&>(server_); }
  PostgresServer& postgres() { return dynamic_cast<PostgresServer&>(server_); }

 private:
  static std::vector<std::string> Sorted(std::string text) {
    std::ranges::replace(text, '\t', '|');
    std::vector<std::string> lines;
    std::istringstream in(text);
    for (std::string line; std::getline(in, line);) lines.push_back(line);
    std::ranges::sort(lines);
    return lines;
  }

  static std::string Compare(const std::string& source_rows, const std::string& target_rows) {
    const std::vector<std::string> source = Sorted(source_rows);
    const std::vector<std::string> target = Sorted(target_rows);
    const auto [left, right] = std::ranges::mismatch(source, target);
    if (left == source.end() && right == target.end()) return "";
    return fmt::format("source has {}, target has {}", left == source.end() ? "no more" : left->substr(0, 200),
                       right == target.end() ? "no more" : right->substr(0, 200));
  }

  Link link_;
  Server& server_;
  std::string database_;
  std::string schema_ = "dw";
};

}  // namespace binlogsync::test
