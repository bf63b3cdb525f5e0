#include "tests/gpfdist/serving.h"
#include "tests/support/oracle.h"
#include "tests/support/pipeline.h"
#include "tests/support/targets.h"

namespace binlogsync::test {
namespace {

constexpr const char* kAllTypes = R"(
    CREATE TABLE t (id INT PRIMARY KEY, u BIGINT UNSIGNED, d DECIMAL(30,10), f FLOAT, r DOUBLE, b BIT(9), y YEAR,
      day DATE, at DATETIME(6), ts TIMESTAMP(3) NULL, span TIME(2), c CHAR(5), v TEXT, bin BLOB, e ENUM('a,b', 'c'),
      p POINT, uu UUID, ip INET6);
    INSERT INTO t (id) VALUES (0);
    INSERT INTO t VALUES (1, 18446744073709551615, -1.5, 7.038531e-26, 1e300, b'101', 1999, '0001-01-01',
      '1969-12-31 23:59:59.000001', '2020-02-29 01:02:03.456', '-838:59:59.5', ' x', '汉\\.\t"😀"\r\n\\.\n', x'005c0aff',
      'a,b', POINT(1, 2), '123e4567-e89b-12d3-a456-426614174000', '::1');
    INSERT INTO t (id, day, at, span, v, bin) VALUES (2, '0000-00-00', '2020-00-01', '-00:00:01', '\\N', ''),
      (3, '9999-12-31', '2000-01-01', 0, 'a\0b', '\\.'))";

class WithGreenplum : public Serving {
 protected:
  void SetUp() override {
    SKIP_UNLESS_AVAILABLE(kind_);
    target_database_ = target().CreateDatabase();
  }

  TargetServer& target() { return kind_.server(); }
  [[nodiscard]] const std::string& target_database() const { return target_database_; }

  // As the superuser. Returns the first value of the last statement, which is a query for text.
  std::string Query(const std::string& before, const std::string& query) {
    postgres::Connection connection = target().Connect(target_database_, "gpadmin");
    try {
      if (!before.empty()) connection.Execute(before);
      return connection.Run(query).Text(0, 0);
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::string External(const std::string& columns, const std::string& path, const std::string& format) {
    return fmt::format("CREATE EXTERNAL TEMP TABLE e ({}) LOCATION ('gpfdist://127.0.0.1:{}/{}') FORMAT {}", columns,
                       port(), path, format);
  }

 private:
  TargetKind kind_{"heap"};
  std::string target_database_;
};

TEST_F(WithGreenplum, FollowsTheExternalTableWalkThrough) {
  // The second byte of 碶 in GBK is a backslash.
  Source(
      "CREATE TABLE rota (id INT PRIMARY KEY, who VARCHAR(20), day DATE) CHARSET gbk;"
      "INSERT INTO rota VALUES (1, '李, 碶', '2021-03-04'), (2, 'Bo', NULL)");
  Serve();
  const std::string create = "CREATE TEMP TABLE rota (id int4, who text, day timestamp);" +
                             External("LIKE rota", "rota#transform=mysql", "'CSV' (DELIMITER ',') ENCODING 'GBK'");
  const std::string rows = "SELECT string_agg(e::text, '' ORDER BY id) FROM e";
  EXPECT_EQ(Query(create, rows), R"x((1,"李, 碶","2021-03-04 00:00:00")(2,Bo,))x");

  Source("ALTER TABLE rota CONVERT TO CHARSET utf8mb4; DELETE FROM rota WHERE id = 2");
  Query(External("id int4, who text, day date", "rota#transform=mysql", "'TEXT'"), rows);
  EXPECT_TRUE(Mentions(Log(), "rota in UTF8") && Mentions(Log(), "--encoding")) << Log();
  Serve("", {"--encoding", "gbk"});
  EXPECT_EQ(Query(External("id int4, who text, day date", "rota#transform=mysql", "'TEXT' ENCODING 'GBK'"), rows),
            R"x((1,"李, 碶",2021-03-04))x");
}

TEST_F(WithGreenplum, ReadsWhatASnapshotWouldWriteInEveryFormat) {
  Source(kAllTypes);
  Pipeline({source().Url(database()), target().Url(target_database()),
            SharedPostgres().Url(SharedPostgres().CreateDatabase())})
      .CatchUp();
  Serve();
  const std::string rows = "SELECT string_agg(x::text, '' ORDER BY id) FROM ";
  const std::string expected = Query("", rows + database() + ".t x");
  ASSERT_TRUE(Mentions(expected, "18446744073709551615")) << expected;
  EXPECT_EQ(Query(Ddl(), rows + database() + ".ext_t x"), expected);
  for (const auto& [parameters, format] : std::vector<std::pair<std::string, std::string>>{
           {"", "'CSV' (HEADER)"},
           {"", "'TEXT' (ESCAPE '~' NEWLINE 'CR')"},
           {"?delimiter=|&null=", "'CSV' (DELIMITER '|' QUOTE '''' ESCAPE '\\' NEWLINE 'CRLF')"}}) {
    EXPECT_EQ(Query(External("LIKE " + database() + ".t", "t" + parameters, format), rows + "e x"), expected) << format;
  }
}

TEST_F(WithGreenplum, PrintedTablesNeverGetAnotherColumnsValues) {
  std::string many;
  for (int number = 0; number < 45; ++number) many += fmt::format(", column_{:03} INT", number);
  Source(
      "CREATE TABLE t (id INT PRIMARY KEY, `a &é` INT, b INT); INSERT INTO t VALUES (1, 2, 3);"
      "CREATE TABLE wide (id INT, b INT" +
      many +
      "); INSERT INTO wide (id) VALUES (1);"
      "CREATE TABLE fits (id INT" +
      many + "); INSERT INTO fits (id) VALUES (1)");
  Serve();
  const std::string narrow = "SELECT x::text FROM " + database() + ".ext_t x";
  const std::string wide = "SELECT id::text FROM " + database() + ".ext_";
  Source("ALTER TABLE wide ADD one_name_too_many_for_a_location INT");
  EXPECT_EQ(Query(Ddl(), wide + "wide"), "1");
  EXPECT_EQ(Query("", wide + "fits"), "1");
  Source("ALTER TABLE t ADD z INT DEFAULT 9 AFTER id; ALTER TABLE wide ADD z INT AFTER id, DROP b");
  EXPECT_EQ(Query("", narrow), "(1,2,3)");
  EXPECT_PRED2(Mentions, Query("", wide + "wide"), "columns have changed");
  Source("ALTER TABLE t DROP b");
  EXPECT_PRED2(Mentions, Query("", narrow), "no column b");
}

TEST_F(WithGreenplum, SharesScansAndFailsQueriesThatWouldBeShort) {
  CreateBigTable();
  Source("INSERT INTO big VALUES (60001, '😀')");
  Serve();
  const std::string big = External("id int8, pad text", "big", "'TEXT'");
  EXPECT_EQ(Query(big, "SELECT count(*) || ' ' || count(DISTINCT a.id) FROM e a JOIN e b USING (id)"), "60001 60001");
  EXPECT_EQ(Query(big, "SELECT count(*)::text FROM (SELECT * FROM e LIMIT 3) few"), "3");
  const std::string count = "SELECT count(*)::text FROM e";
  EXPECT_TRUE(Mentions(Query(External("id int8, pad text", "big?encoding=GBK", "'TEXT' ENCODING 'GBK'"), count),
                       "a character that gbk lacks"));
  EXPECT_TRUE(Mentions(Query(External("id int8", "absent", "'TEXT'"), count), "no such table is served"));
}

TEST_F(WithGreenplum, LetsSegmentsPullASnapshot) {
  Source(kAllTypes);
  Source("CREATE TABLE ranged (id INT PRIMARY KEY) SELECT seq AS id FROM seq_1_to_120000; ANALYZE TABLE ranged");
  Pipeline pipeline({.source_url = source().Url(database()),
                     .target_url = target().Url(target_database(), "gpadmin"),
                     .staging_url = SharedPostgres().Url(SharedPostgres().CreateDatabase()),
                     .top_level = {"snapshot: {gpfdist: 127.0.0.1}"}});
  pipeline.CatchUp();
  Query(fmt::format("GRANT USAGE ON SCHEMA {0} TO cdc; GRANT SELECT ON {0}.t, {0}.ranged TO cdc", database()),
        "SELECT ''::text");
  EXPECT_EQ(Difference(source(), database(), target(), target_database()), "");
  EXPECT_EQ(Query("", "SELECT count(*)::text FROM binlogsync.altered_values"), "2");
}

}  // namespace
}  // namespace binlogsync::test
