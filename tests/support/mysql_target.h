#pragma once

#include "tests/support/targets.h"

namespace binlogsync::test {

// A new database in a MySQL or MariaDB server, and a user `etl` with the documented rights on it alone.
class MySqlSite final : public Site {
 public:
  explicit MySqlSite(MySqlServer& server);

  [[nodiscard]] MySqlServer& server() const { return server_; }
  [[nodiscard]] const std::string& database() const { return database_; }
  [[nodiscard]] mysql::Address etl() const;

  [[nodiscard]] std::string Url() const override;
  std::string Run(const std::string& script) override;
  // Compares stored bytes. Between servers of one flavour, types and collations must be the same too.
  std::string DifferenceFrom(MySqlServer& source, const std::string& database) override;

 private:
  MySqlServer& server_;
  std::string database_;
};

// A shared server whose defaults would change values: another time zone, character set and sql_mode, and MyISAM.
MySqlServer& SharedMySqlTarget(Flavour flavour);

}  // namespace binlogsync::test
