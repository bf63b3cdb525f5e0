#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <optional>

#include "tests/support/mysql_target.h"
#include "tests/support/odbc_target.h"
#include "tests/support/oracle.h"
#include "tests/support/pipeline.h"
#include "tests/support/targets.h"

namespace binlogsync::test {

// One way to keep tables in one kind of target. Where it names columns, they are `k` and `day` of a table `t`.
struct Form {
  std::string name;
  TargetKind kind;
  std::string for_all;    // Further keys of the target's `greenplum` section.
  std::string for_t;      // That section of table `t`.
  std::string users_ddl;  // How a user would ask for it in CREATE TABLE.
  std::string described;  // What Described gives for `t`.
  // For a target that is neither PostgreSQL nor Greenplum. It gives null if that is not installed.
  std::function<std::unique_ptr<Site>()> open_site;
};

inline void PrintTo(const Form& form, std::ostream* out) { *out << form.name; }

inline const Form kOnPostgres{"postgres"};
inline const Form kHeap{"heap", {"heap"}, "", "", "DISTRIBUTED BY (id)", "h|DISTRIBUTED BY (id)|0"};
inline const Form kColumns{"columns",
                           {"column"},
                           "",
                           "",
                           "WITH (appendonly = true, orientation = column, compresstype = zlib) DISTRIBUTED BY (id)",
                           "c|DISTRIBUTED BY (id)|0"};
inline const Form kRandomRows{"random_rows",
                              {"row"},
                              ", distribution: random",
                              "",
                              "WITH (appendonly = true) DISTRIBUTED RANDOMLY",
                              "a|DISTRIBUTED RANDOMLY|0"};
inline const Form kReplicated{
    "replicated", {"heap"}, ", distribution: replicated", "", "DISTRIBUTED REPLICATED", "h|DISTRIBUTED REPLICATED|0"};
inline const Form kByOtherColumn{"by_other_column",       {"heap"}, "", "distributed_by: [k]", "DISTRIBUTED BY (k)",
                                 "h|DISTRIBUTED BY (k)|0"};
inline const Form kPartitioned{
    "partitioned",
    {"heap"},
    "",
    "partitions: {column: day, start: 2020-01-01, end: 2020-03-01, every: 1 month}",
    "DISTRIBUTED BY (id) PARTITION BY RANGE (day) (START (date '2020-01-01') END (date '2020-03-01') "
    "EVERY (interval '1 month'), DEFAULT PARTITION rest)",
    "h|DISTRIBUTED BY (id)|3"};

inline Form OnMySql(Flavour flavour) {
  return {.name = TestName(flavour), .open_site = [flavour] {
            return IsInstalled(flavour) ? std::make_unique<MySqlSite>(SharedMySqlTarget(flavour)) : nullptr;
          }};
}

inline Form OverOdbc(const Link& link) {
  return {.name = "odbc_" + link.name,
          .open_site = [link] { return std::make_unique<OdbcDatabase>(link, OdbcDatabase::SharedServer(link)); }};
}

#define INSTANTIATE_FOR_FORMS(Suite, ...) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(__VA_ARGS__), [](const auto& each) { return each.param.name; })

// A new source database and target of the form under test, and a pipeline between them that has not run yet.
class FormFixture : public testing::TestWithParam<Form> {
 protected:
  void SetUp() override {
    const Form& form = GetParam();
    SKIP_UNLESS_AVAILABLE(form.kind);
    database = source().CreateDatabase();
    if (form.open_site && !(site = form.open_site())) GTEST_SKIP() << form.name << " is not installed";
    if (!site) target = server().CreateDatabase();
    settings = {source().Url(database), site ? site->Url() : server().Url(target),
                SharedPostgres().Url(SharedPostgres().CreateDatabase())};
    if (site) settings.target = site->Settings();
    if (form.kind.is_greenplum()) {
      settings.target = {"greenplum: {storage: " + form.kind.storage + form.for_all + "}"};
      settings.top_level = {"tables: {t: {greenplum: {" + form.for_t + "}}}"};
    }
    pipeline.emplace(settings);
  }

  static MySqlServer& source() { return SharedMySql(Flavour::kMariaDb, QueryLogOptions()); }
  static TargetServer& server() { return GetParam().kind.server(); }

  void Source(const std::string& script) { source().Run("SET sql_mode = ''; " + script, database); }

  // Unqualified names are in the schema that the tables go to.
  std::string Target(const std::string& script) {
    if (site) return site->Run(script);
    return server().Run("CREATE SCHEMA IF NOT EXISTS " + database + "; SET search_path = " + database + "; " + script,
                        target);
  }

  void AddSetting(const std::string& line) {
    settings.target.push_back(line);
    pipeline->Configure(settings);
  }

  // What differs once the pipeline has caught up.
  std::string Differs() {
    pipeline->CatchUp();
    return site ? site->DifferenceFrom(source(), database) : Difference(source(), database, server(), target);
  }

  // The same for a script whose effects must arrive by the binlog alone.
  std::string DiffersAfter(const std::string& script) {
    ForgetQueries(source());
    Source(script);
    const std::string difference = Differs();
    return difference + FindTableRead(source(), database);
  }

  // A Greenplum 6 table's storage, distribution and number of partitions.
  std::string Described(const std::string& table) {
    if (!GetParam().kind.is_greenplum()) return "";
    return Target(
        "SELECT relstorage, pg_get_table_distributedby(oid), (SELECT count(*) FROM pg_inherits WHERE inhparent = "
        "c.oid) "
        "FROM pg_class c WHERE oid = '" +
        table + "'::regclass");
  }

  std::string database;
  std::string target;  // The database in PostgreSQL or Greenplum.
  std::unique_ptr<Site> site;
  PipelineSettings settings;
  std::optional<Pipeline> pipeline;
};

}  // namespace binlogsync::test
