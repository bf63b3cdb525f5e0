// Replicates each file of sql/ and compares the target with the source. In a file:
//
//   -- servers: mysql8.4 mariadb      The flavours that it runs on.
//   -- may read the tables again      Allows a new copy of a table, where the binlog does not say what became of rows.
//   -- stream                         What stands above arrives by snapshot, and what stands below by the binlog.
//
// Each runs twice: beside live daemons, and with them stopped, so that they meet each event when the source's schema
// has already moved on. With BINLOGSYNC_TEST_STORAGE set to heap, row or column, the target is the Greenplum of
// tests/support/targets.h.
//
// Each also runs, stopped, into MySQL and MariaDB targets: by default into one of the two, and with
// BINLOGSYNC_ALL_PAIRS set from every flavour into every flavour.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "tests/support/mysql_target.h"
#include "tests/support/oracle.h"
#include "tests/support/pipeline.h"
#include "tests/support/targets.h"

namespace binlogsync::test {
namespace {

struct Case {
  std::filesystem::path file;
  Flavour flavour;
  bool live;
  std::optional<Flavour> into;  // Of a MySQL target.

  [[nodiscard]] std::string Name() const {
    if (into) return "into_" + TestName(*into) + "_from_" + TestName(flavour) + "_" + file.stem().string();
    return TestName(flavour) + "_" + file.stem().string() + (live ? "_live" : "_stopped");
  }
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.Name(); }

std::vector<Case> AllCases() {
  const std::set<std::filesystem::path> files(std::filesystem::directory_iterator(CASE_DIRECTORY), {});
  std::vector<Case> cases;
  for (const std::filesystem::path& file : files) {
    const std::string text = ReadFile(file);
    const std::size_t start = text.find("-- servers:");
    if (start == std::string::npos) throw std::runtime_error(file.string() + " names no servers");
    const std::string servers = text.substr(start, text.find('\n', start) - start);
    for (const Flavour flavour : kFlavours) {
      if (servers.find(ToString(flavour)) == std::string::npos) continue;
      for (const bool live : {false, true}) cases.push_back({file, flavour, live});
    }
  }
  return cases;
}

// By default the files take turns with the two targets, each from the first of these sources that it runs on.
std::vector<Case> CasesIntoMySql() {
  const bool takes_all = std::getenv("BINLOGSYNC_ALL_PAIRS") != nullptr;
  constexpr std::array kUsual{Flavour::kMySql84, Flavour::kMariaDb};
  std::vector<Case> cases;
  for (const Case& each : AllCases()) {
    if (each.live) continue;
    const bool is_usual =
        std::ranges::count(kUsual, each.flavour) != 0 && (cases.empty() || cases.back().file != each.file);
    const Flavour turn = kUsual.at(cases.size() % 2);
    for (const Flavour into : kFlavours) {
      if (takes_all || (is_usual && into == turn)) cases.push_back({each.file, each.flavour, false, into});
    }
  }
  return cases;
}

class Replication : public testing::TestWithParam<Case> {};

TEST_P(Replication, LeavesTheTargetEqual) {
  const auto& [file, flavour, live, into] = GetParam();
  SKIP_UNLESS_INSTALLED(flavour);
  SKIP_UNLESS_INSTALLED(into.value_or(flavour));
  const std::string text = ReadFile(file);
  const std::size_t split = text.find("\n-- stream\n");
  ASSERT_NE(split, std::string::npos);

  Options options = QueryLogOptions();
  options.emplace_back("--sync-binlog=0");
  MySqlServer& source = SharedMySql(flavour, options);
  static PostgresServer postgres({"fsync=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0"});
  const std::string database = source.CreateDatabase();
  const TargetKind kind = TargetKind::FromEnvironment();
  SKIP_UNLESS_AVAILABLE(kind);
  TargetServer& server = kind.is_greenplum() ? kind.server() : postgres;
  const std::string target = server.CreateDatabase();
  const std::string staging = kind.is_greenplum() ? postgres.CreateDatabase() : target;
  std::optional<MySqlSite> site;
  if (into) site.emplace(SharedMySqlTarget(*into));
  const auto difference = [&] {
    return site ? site->DifferenceFrom(source, database) : Difference(source, database, server, target);
  };
  Pipeline pipeline(
      {source.Url(database), site ? site->Url() : server.Url(target), postgres.Url(staging), {}, kind.Settings()});
  const auto settle = live ? &Pipeline::Wait : &Pipeline::CatchUp;

  source.Run(text.substr(0, split), database);
  if (live) pipeline.Start();
  (pipeline.*settle)();
  ASSERT_EQ(difference(), "") << "after the snapshot\n" << pipeline.Log();
  ASSERT_NE(FindTableRead(source, database), "") << "the query log misses even the snapshot";

  ForgetQueries(source);
  source.Run(text.substr(split), database);
  (pipeline.*settle)();
  EXPECT_EQ(difference(), "") << "after the stream\n" << pipeline.Log();
  pipeline.Stop();
  if (text.find("-- may read the tables again") == std::string::npos) {
    EXPECT_EQ(FindTableRead(source, database), "") << "the binlog describes these changes in full\n" << pipeline.Log();
  }
  if (!site) return;
  const Outcome verified = pipeline.Run({"verify"});
  EXPECT_EQ(verified.status, 0) << verified.output;
}

INSTANTIATE_TEST_SUITE_P(Sql, Replication, testing::ValuesIn(AllCases()),
                         [](const auto& each) { return each.param.Name(); });
INSTANTIATE_TEST_SUITE_P(MySql, Replication, testing::ValuesIn(CasesIntoMySql()),
                         [](const auto& each) { return each.param.Name(); });

}  // namespace
}  // namespace binlogsync::test
