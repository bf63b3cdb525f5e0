#include "tests/support/oracle.h"

#include <gtest/gtest.h>

#include "common/mysql/connection.h"

namespace binlogsync::test {
namespace {

TEST(Oracle, NoticesEachKindOfDifference) {
  SKIP_UNLESS_INSTALLED(Flavour::kMariaDb);
  MySqlServer& source = SharedMySql(Flavour::kMariaDb, QueryLogOptions());
  PostgresServer& target = SharedPostgres();
  const std::string database = source.CreateDatabase();
  source.Run(R"sql(SET sql_mode = '';
      CREATE TABLE t (xmin INT UNSIGNED, f FLOAT, b BIT(3), d DATE, s TIME(1), v VARCHAR(9), g POINT);
      INSERT INTO t VALUES (4294967295, 1.2345678, 1, '2020-00-01', '-00:00:00.5', 'a\0\t\\', ST_GeomFromText('POINT(0 0)', 1)),
                           (NULL, NULL, NULL, NULL, NULL, '', NULL))sql",
             database);
  const std::string equal_copy = R"sql(
      CREATE TABLE t (xmin_ bigint, f real, b bit(3), d date, s interval, v varchar(9), g bytea);
      INSERT INTO t VALUES (4294967295, 1.2345678, '001', '-infinity', '-0.5 s', E'a\uFFFD\t\\',
                            '\x01010000200100000000000000000000000000000000000000'),
                           (NULL, NULL, NULL, NULL, NULL, '', NULL);)sql";
  const std::string target_database = target.CreateDatabase();
  const auto difference_after = [&](const std::string& change) {
    target.Run("DROP SCHEMA IF EXISTS " + database + " CASCADE; CREATE SCHEMA " + database +
                   "; SET search_path = " + database + ";" + equal_copy + change,
               target_database);
    return Difference(source, database, target, target_database);
  };

  EXPECT_EQ(difference_after(""), "");
  for (const char* change :
       {"UPDATE t SET f = 1.23457 WHERE f > 0", "UPDATE t SET v = NULL WHERE v = ''", "UPDATE t SET s = -s",
        "INSERT INTO t SELECT * FROM t WHERE v = ''", "DELETE FROM t WHERE v = ''", "ALTER TABLE t ALTER f TYPE float8",
        "ALTER TABLE t DROP g", "ALTER TABLE t ADD more int", "CREATE TABLE more (a int)", "DROP TABLE t"}) {
    EXPECT_NE(difference_after(change), "") << change;
  }

  EXPECT_EQ(FindTableRead(source, database), "");
  mysql::Connection(source.cdc()).Query("SELECT f FROM `" + database + "`.`t`");
  EXPECT_NE(FindTableRead(source, database), "");
  ForgetQueries(source);
  EXPECT_EQ(FindTableRead(source, database), "");
}

}  // namespace
}  // namespace binlogsync::test
