// Runs random workloads on real servers through a pipeline, and compares the target's rows and the loader's
// definitions with the source's. A round puts several seeds through one pipeline.
//
//   BINLOGSYNC_SEED      The first seed.
//   BINLOGSYNC_SEEDS     How many run on each flavour.
//   BINLOGSYNC_FLAVOURS  For example "mysql8.4 mariadb".

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <sstream>

#include "loader/state.h"
#include "tests/differential/workload.h"
#include "tests/support/oracle.h"
#include "tests/support/pipeline.h"

namespace binlogsync::test {
namespace {

constexpr std::uint64_t kDefaultSeeds = 16;
constexpr std::uint64_t kSeedsPerRound = 25;
constexpr int kActs = 2;

std::string FromEnvironment(const char* name, const std::string& otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : text;
}

// Leaves out what either side may not know, or may put in another way.
Table Comparable(Table table, const Table& other) {
  for (std::size_t place = 0; place < std::min(table.columns.size(), other.columns.size()); ++place) {
    Column& column = table.columns[place];
    const Column& twin = other.columns[place];
    const bool is_unsure = !column.unsure_labels.empty() || !twin.unsure_labels.empty();
    if (is_unsure) column.labels.assign(column.labels.size(), "");
    if (is_unsure || twin.default_value.empty()) column.default_value.clear();
    column.unsure_labels.clear();
    column.generation.clear();
  }
  for (Index& index : table.indexes) index.implied = false;
  std::ranges::stable_sort(table.indexes, {}, &Index::name);
  for (ForeignKey& key : table.foreign_keys) {
    for (std::string& column : key.parent_columns) column = LowerName(column);
  }
  return table;
}

std::string DefinitionDifference(Table tracked, Table shown, bool may_have_been_copied) {
  // A copy cannot tell an index that was made for a foreign key, and goes when another serves, from the user's own.
  if (may_have_been_copied) {
    for (Table* table : {&tracked, &shown}) {
      std::erase_if(table->indexes, [](const Index& index) { return index.kind > IndexKind::kUnique; });
      // Their names are numbered around such an index.
      for (Index& index : table->indexes) {
        index.name.clear();
        for (const IndexPart& part : index.parts) index.name += fmt::format("{}({})", part.column, part.prefix);
      }
    }
  }
  const std::string ours = loader::Serialize(loader::TableState{.definition = Comparable(tracked, shown)});
  const std::string theirs = loader::Serialize(loader::TableState{.definition = Comparable(shown, tracked)});
  if (ours == theirs) return tracked.Key() == shown.Key() ? "" : "it has another key";
  const std::size_t from = std::max<std::ptrdiff_t>(std::ranges::mismatch(ours, theirs).in1 - ours.begin() - 200, 0);
  return fmt::format("\ntracked: {}\n  shown: {}", ours.substr(from, 400), theirs.substr(from, 400));
}

std::string LinesAbout(const std::string& log, const Workload& workload) {
  std::istringstream lines(log);
  std::string found;
  for (std::string line; std::getline(lines, line);) {
    if (line.find(workload.database() + ".") != std::string::npos ||
        line.find(workload.outside() + ".") != std::string::npos)
      found += line + "\n";
  }
  return found;
}

class Round {
 public:
  // Seeds that are not live meet the loader only when an act is over, and the source's schema has moved on.
  Round(MySqlServer& source, PostgresServer& postgres, const std::vector<std::uint64_t>& seeds, bool is_live)
      : source_(source),
        postgres_(postgres),
        target_(postgres.CreateDatabase()),
        is_live_(is_live),
        pipeline_({.source_url = source.Url("?ssl-mode=disabled"),
                   .target_url = postgres.Url(target_),
                   .staging_url = postgres.Url(target_),
                   .source = {"databases: ['seed*']"},
                   .target = {is_live ? "indexes: true" : "indexes: false"}}) {
    for (const std::uint64_t seed : seeds) workloads_.emplace_back(source.root(), seed);
  }

  void Run() {
    for (Workload& workload : workloads_) {
      if (workload.starts_by_snapshot()) workload.SetUp();
    }
    bool goes_on = CatchUp();
    ForgetQueries(source_);
    for (int act = 1; act <= kActs && goes_on; ++act) {
      Act(act);
      goes_on = CatchUp();
      if (goes_on) Check();
    }
    for (Workload& workload : workloads_) {
      EXPECT_GT(workload.accepted(), workload.refused()) << workload.script();
      workload.DropDatabases();
    }
    postgres_.Connect("postgres", "postgres").Execute("DROP DATABASE " + target_ + " WITH (FORCE)");
  }

 private:
  void Act(int act) {
    if (is_live_) pipeline_.Start();
    for (Workload& workload : workloads_) {
      const bool resyncs = act == kActs && workload.is_wild() && workload.accepted() % 2 == 0;
      if (resyncs && !workload.tables().empty()) {
        const Outcome outcome = pipeline_.Run({"resync", workload.tables().front().name.ToString()});
        EXPECT_EQ(outcome.status, 0) << outcome.output;
      }
      workload.Act();
    }
    if (!is_live_) return;
    for (const Daemon daemon : kDaemons) pipeline_.Kill(daemon);
  }

  bool CatchUp() {
    const Outcome outcome = pipeline_.Run({"run", "--until-caught-up"});
    one_shot_log_ += outcome.output;
    if (outcome.status == 0) return true;
    const std::string last_words = outcome.output.substr(outcome.output.rfind('\n', outcome.output.size() - 2) + 1);
    ADD_FAILURE() << fmt::format("the round from {} ended with {}: {}", workloads_.front().database(), outcome.status,
                                 last_words);
    for (const Workload& workload : workloads_) {
      if (workloads_.size() == 1 || !LinesAbout(last_words, workload).empty()) Fail(workload, "the pipeline stopped");
    }
    return false;
  }

  void Check() {
    const postgres::Result records = postgres_.Connect(target_).Run(
        "SELECT body FROM binlogsync.target_records WHERE kind = $1", {loader::kTableRecords});
    std::map<TableName, Table> tracked;
    for (int row = 0; row < records.rows(); ++row) {
      const loader::TableState state = loader::ParseTableState(records.Bytes(row, 0));
      if (state.phase == loader::TablePhase::kStreaming) tracked[state.name] = state.definition.value();
    }
    for (const Workload& workload : workloads_) {
      if (failed_.contains(workload.database())) continue;
      try {
        if (const std::string fault = FindFault(workload, tracked); !fault.empty()) Fail(workload, fault);
      } catch (const Error& error) {
        Fail(workload, std::string("it could not be compared: ") + error.what());
      }
    }
  }

  std::string FindFault(const Workload& workload, std::map<TableName, Table>& tracked) {
    const std::string log = Log(workload);
    // The binlog does not tell the outcome of some tangles of actions, nor whether a rename kept the foreign keys.
    const auto says = [&](std::string_view reason) { return log.find(reason) != std::string::npos; };
    const bool may_be_copied = workload.is_wild() || says("actions met in a row") || says("actions may lead back") ||
                               says("cannot be worked out") || says("altered and renamed at once") ||
                               (workload.may_lack_zone() && says("not a known constant"));
    for (const Table& shown : workload.tables()) {
      const std::string difference =
          DefinitionDifference(tracked[shown.name], shown, may_be_copied || workload.starts_by_snapshot());
      if (!difference.empty()) return "the definition of " + shown.name.table + " differs: " + difference;
    }
    std::string difference = Difference(source_, workload.database(), postgres_, target_);
    if (!difference.empty() && workload.may_be_damaged()) {
      fmt::print("left out {}, whose rows differ after a refused ALTER that damages MySQL 5.7\n", workload.database());
      return "";
    }
    if (!difference.empty()) return difference;
    if (log.find("missing in the target") != std::string::npos) return "rows had drifted";
    return may_be_copied || FindTableRead(source_, workload.database()).empty() ? "" : "a table was read again";
  }

  [[nodiscard]] std::string Log(const Workload& workload) const {
    return LinesAbout(pipeline_.Log() + one_shot_log_, workload);
  }

  void Fail(const Workload& workload, const std::string& fault) {
    failed_.insert(workload.database());
    ADD_FAILURE() << fmt::format("{} on {} ({}, {}): {}\n--- log\n{}--- script\n{}--- end", workload.database(),
                                 ToString(source_.flavour()), is_live_ ? "live" : "lagging",
                                 workload.starts_by_snapshot() ? "snapshot" : "stream", fault, Log(workload),
                                 workload.script());
  }

  MySqlServer& source_;
  PostgresServer& postgres_;
  std::string target_;
  bool is_live_;
  Pipeline pipeline_;
  std::list<Workload> workloads_;
  std::string one_shot_log_;
  std::set<std::string> failed_;
};

Options SourceOptions(Flavour flavour) {
  Options options = QueryLogOptions();
  options.insert(options.end(),
                 {"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0",
                  "--innodb-file-per-table=0", "--innodb-stats-persistent=0", "--performance-schema=0",
                  "--loose-log-bin-compress-min-len=10", "--skip-name-resolve", "--loose-innodb-log-writer-threads=0",
                  "--innodb-sync-spin-loops=0", "--innodb-purge-threads=1"});
  if (flavour >= Flavour::kMySql84) std::ranges::copy(GtidOptions(flavour), std::back_inserter(options));
  return options;
}

// A seed that crashes the source is left out, and the others run again on a new one.
void RunRound(Flavour flavour, std::optional<MySqlServer>& source, PostgresServer& postgres,
              std::vector<std::uint64_t> seeds, bool is_live) {
  while (!seeds.empty()) {
    // A pipeline needs one database to start with.
    if (!source) source.emplace(flavour, SourceOptions(flavour)).Run("CREATE DATABASE seedless");
    try {
      return Round(*source, postgres, seeds, is_live).Run();
    } catch (const ServerCrashed& crash) {
      fmt::print("left out seed {}, which crashed {}: {}\n", crash.seed, ToString(flavour), crash.statement);
      std::erase(seeds, crash.seed);
      source.reset();
    }
  }
}

class Differential : public testing::TestWithParam<Flavour> {};
INSTANTIATE_FOR_EACH_FLAVOUR(Differential);

TEST_P(Differential, TargetAndDefinitionsEqualTheSource) {
  SKIP_UNLESS_INSTALLED(GetParam());
  const std::string flavour = ToString(GetParam());
  if (FromEnvironment("BINLOGSYNC_FLAVOURS", flavour).find(flavour) == std::string::npos) GTEST_SKIP();
  const std::uint64_t count = std::stoull(FromEnvironment("BINLOGSYNC_SEEDS", std::to_string(kDefaultSeeds)));
  const std::uint64_t first = std::stoull(FromEnvironment("BINLOGSYNC_SEED", "1"));

  static PostgresServer postgres({"fsync=off", "full_page_writes=off", "autovacuum=off", "jit=off"});
  std::optional<MySqlServer> source;
  for (std::uint64_t from = first; from < first + count; from += 2 * kSeedsPerRound) {
    for (const bool is_live : {false, true}) {
      std::vector<std::uint64_t> seeds;
      for (std::uint64_t seed = from; seed < std::min(first + count, from + 2 * kSeedsPerRound); ++seed) {
        if ((seed % 2 == 1) == is_live) seeds.push_back(seed);
      }
      RunRound(GetParam(), source, postgres, seeds, is_live);
    }
  }
}

}  // namespace
}  // namespace binlogsync::test
