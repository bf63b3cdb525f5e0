#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "tests/support/oracle.h"
#include "tests/support/pipeline.h"
#include "tests/support/servers.h"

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

#define INSTANTIATE_FOR_LINKS(Suite, ...) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(__VA_ARGS__), [](const auto& each) { return each.param.name; })

inline constexpr const char* kTargetPassword = "s3;cr}et%41+";

// An empty database behind ODBC, which tests read and write by the server's own client.
class OdbcDatabase {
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

  [[nodiscard]] std::string Url(std::uint16_t port = 0) const {
    const std::string where =
        fmt::format("SERVER=127.0.0.1;PORT={};DATABASE={}", port == 0 ? server_.port() : port, database_);
    if (!link_.is_mariadb) return "odbc:DRIVER=PostgreSQL Unicode;UID=cdc;" + where;
    return "odbc:DRIVER={MariaDB Unicode};UID=etl;PWD={s3;cr}}et%41+};" + where +
           (link_.empty_is_null ? ";INITSTMT={SET sql_mode = \"ORACLE,EMPTY_STRING_IS_NULL\"}" : "");
  }

  // Lines for the `target` section. The standard dialect keeps its capitals unless they say otherwise.
  [[nodiscard]] std::vector<std::string> Settings(bool has_capitals = false) const {
    std::vector<std::string> lines{"schema: " + schema_};
    if (!link_.dialect.empty()) lines.push_back("dialect: " + link_.dialect);
    if (!link_.dialect.empty() && !has_capitals) lines.emplace_back("lowercase: true");
    return lines;
  }

  // Rows with `|` between the fields, and NULL as the word.
  std::string Run(const std::string& script) {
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
    return (link_.is_mariadb ? "binlogsync_" : "binlogsync.") + table;
  }

  // The first difference from a source database whose values print alike in both. Empty if there is none.
  std::string DifferenceFrom(MySqlServer& source, const std::string& database) {
    const auto columns_in = [](const std::string& schema) {
      return "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = '" + schema +
             "' AND table_name NOT IN "
             "('binlogsync_checkpoint', 'binlogsync_target_records', 'binlogsync_altered_values', "
             "'binlogsync_rejected_rows', 'binlogsync_target_format')";
    };
    const std::vector<std::string> columns = Sorted(source.Run(columns_in(database)));
    if (const std::string found = Compare(columns, Sorted(Run(columns_in(schema_)))); !found.empty())
      return "columns: " + found;
    std::map<std::string, std::string> lists;
    for (const std::string& line : columns) {
      std::string& list = lists[line.substr(0, line.find('|'))];
      list += (list.empty() ? "" : ", ") + line.substr(line.find('|') + 1);
    }
    for (const auto& [table, list] : lists) {
      const std::string query = fmt::format("SELECT {} FROM {}", list, table);
      const std::string found = Compare(Sorted(source.Run(query, database)), Sorted(Run(query)));
      if (!found.empty()) return query + ": " + found;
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

  static std::string Compare(const std::vector<std::string>& source, const std::vector<std::string>& target) {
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

// A new source database and target behind the link under test, and a pipeline between them that has not run yet.
class LinkFixture : public testing::TestWithParam<Link> {
 protected:
  static MySqlServer& source() { return SharedMySql(Flavour::kMariaDb, QueryLogOptions()); }

  void Source(const std::string& script) {
    source().Run("SET sql_mode = '', time_zone = '+00:00'; " + script, database);
  }

  std::string Differs() {
    pipeline.CatchUp();
    return target.DifferenceFrom(source(), database);
  }

  // For a script whose effects must arrive by the binlog alone.
  std::string DiffersAfter(const std::string& script) {
    ForgetQueries(source());
    Source(script);
    const std::string difference = Differs();
    return difference + FindTableRead(source(), database);
  }

  // What the pipeline says as it stops.
  std::string Stop() {
    const Outcome outcome = pipeline.Run({"run", "--until-caught-up"});
    EXPECT_NE(outcome.status, 0) << outcome.output;
    return outcome.output;
  }

  void ExpectSuccessOf(const std::vector<std::string>& words) {
    const Outcome outcome = pipeline.Run(words);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
  }

  void AddSetting(const std::string& line) {
    settings.target.push_back(line);
    pipeline.Configure(settings);
  }

  std::string database = source().CreateDatabase();
  OdbcDatabase target{GetParam(), OdbcDatabase::SharedServer(GetParam())};
  PipelineSettings settings{source().Url(database),
                            target.Url(),
                            SharedPostgres().Url(SharedPostgres().CreateDatabase()),
                            {},
                            target.Settings()};
  Pipeline pipeline{settings};
};

#define EXPECT_HOLDS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

}  // namespace binlogsync::test
