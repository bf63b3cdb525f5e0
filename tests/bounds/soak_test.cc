// A light mixed load with everything that might leave something behind, for BINLOGSYNC_SOAK_MINUTES or a few seconds.
// Each turn has new names. What the daemons hold in the last third must be no more than in the middle one.

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <thread>

#include "tests/bounds/rig.h"
#include "tests/support/oracle.h"

namespace binlogsync::test {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kQuickTurns = 72;
constexpr unsigned kLivingTables = 6;
constexpr unsigned kTurnsPerUpset = 6;

using Sample = std::map<std::string, std::uint64_t>;

class Soak {
 public:
  explicit Soak(Rig& rig) : rig_(rig), source_(rig.ConnectToSource()) {
    rig.Source(
        "CREATE TABLE parent (id INT PRIMARY KEY, note TEXT); CREATE TABLE keyless (n INT, at DATETIME);"
        "CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE "
        "CASCADE)");
  }

  void Turn(unsigned turn) {
    ChangeRows(turn);
    ChangeTables(turn);
    if (turn % kTurnsPerUpset != 0) return;
    rig_.Wait();
    if (turn > 0) samples_.push_back(TakeSample());
    Upset(turn / kTurnsPerUpset);
  }

  // The middle value of each figure in one third of the run, as a sample may catch a copy or a reconnection.
  [[nodiscard]] Sample MedianOfThird(std::size_t third) const {
    Sample median;
    for (const auto& [name, unused] : samples_.front()) {
      std::vector<std::uint64_t> values;
      for (std::size_t at = third * samples_.size() / 3; at < (third + 1) * samples_.size() / 3; ++at) {
        values.push_back(samples_[at].at(name));
      }
      std::ranges::sort(values);
      median[name] = values.at(values.size() / 2);
    }
    return median;
  }

 private:
  void ChangeRows(unsigned turn) {
    for (unsigned step = 0; step < 10; ++step) {
      const unsigned id = random_() % 200;
      source_.Query("BEGIN");
      source_.Query(fmt::format("DELETE FROM parent WHERE id = {}", id));
      source_.Query(
          fmt::format("INSERT INTO parent VALUES ({}, repeat(sha2({}, 512), {}))", id, random_(), random_() % 50));
      source_.Query(fmt::format("REPLACE INTO child VALUES ({}, {})", random_() % 500, id));
      source_.Query(fmt::format("INSERT INTO keyless VALUES ({}, '2020-01-01')", turn));
      source_.Query("COMMIT");
    }
    source_.Query(fmt::format("DELETE FROM keyless WHERE n < {} - 5", turn));
  }

  void ChangeTables(unsigned turn) {
    source_.Query(fmt::format("CREATE TABLE new{0} (id INT PRIMARY KEY, c{0} TEXT) ENGINE MyISAM", turn));
    source_.Query(fmt::format("INSERT INTO new{} SELECT seq, sha2(seq, 512) FROM seq_1_to_200", turn));
    source_.Query(fmt::format("ALTER TABLE new{0} ADD d{0} INT DEFAULT {0}", turn));
    source_.Query(fmt::format("RENAME TABLE new{0} TO t{0}", turn));
    source_.Query(fmt::format("UPDATE t{0} SET d{0} = id WHERE id < 9", turn));
    source_.Query(fmt::format("DELETE FROM t{} WHERE id = 9", turn));
    if (turn >= kLivingTables) source_.Query(fmt::format("DROP TABLE t{}", turn - kLivingTables));
  }

  // The loader keeps its connections for the most part, since a new start would hide what it had piled up.
  void Upset(unsigned number) {
    const Outcome resync =
        rig_.pipeline.Run({"resync", number % 2 == 0 ? "parent" : fmt::format("t{}", number * kTurnsPerUpset)});
    EXPECT_EQ(resync.status, 0) << resync.output;
    if (number % 3 == 0) {
      for (const mysql::Row& dump :
           source_.Query("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'")) {
        try {
          source_.Query("KILL " + *dump[0]);
        } catch (const mysql::ServerError&) {  // It has ended by itself.
        }
      }
    }
    if (number % 60 == 1 || number % 60 == 2) {
      rig_.postgres.Connect("postgres", "postgres")
          .Run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1",
               {number % 60 == 1 ? rig_.target : rig_.staging});
    }
  }

  [[nodiscard]] Sample TakeSample() const {
    Sample sample{{"metrics, kB", rig_.Get("/metrics").output.size() >> 10},
                  {"staging, kB", rig_.StagingBytes() >> 10}};
    EXPECT_NE(rig_.Get("/").output, "");
    for (const Daemon daemon : kDaemons) {
      const Usage usage = UsageOf(rig_.pipeline.ProcessId(daemon));
      sample[NameOf(daemon) + " memory, kB"] = usage.resident_bytes >> 10;
      sample[NameOf(daemon) + " descriptors"] = usage.descriptors;
      sample[NameOf(daemon) + " threads"] = usage.threads;
    }
    return sample;
  }

  Rig& rig_;
  mysql::Connection source_;
  std::mt19937 random_{1};
  std::vector<Sample> samples_;
};

// Metrics and staging grow up to a cap and start again, which a short run does not reach.
std::uint64_t Leeway(const std::string& figure) {
  if (figure.ends_with("memory, kB")) return 2048;
  if (figure == "staging, kB") return 2048;
  return figure == "metrics, kB" ? 24 : 2;
}

TEST(Bounds, Soak) {
  const std::chrono::minutes duration(NumberInEnvironment("BINLOGSYNC_SOAK_MINUTES"));
  Rig rig;
  rig.settings.staging = {"max_size: 4MB"};  // For chunks of a megabyte.
  rig.pipeline.Configure(rig.settings);
  Soak soak(rig);
  rig.pipeline.Start();
  const auto end = std::chrono::steady_clock::now() + duration;
  unsigned turn = 0;
  for (; turn < kQuickTurns || std::chrono::steady_clock::now() < end; ++turn) {
    soak.Turn(turn);
    if (duration > 0min) std::this_thread::sleep_for(500ms);
  }
  rig.Measure("soak");
  EXPECT_EQ(Difference(rig.source, rig.database, rig.postgres, rig.target), "");

  fmt::print("{} turns; the median of each third:\n", turn);
  const Sample middle = soak.MedianOfThird(1);
  for (const auto& [figure, last] : soak.MedianOfThird(2)) {
    fmt::print("  {:<20} {:8} {:8} {:8}\n", figure, soak.MedianOfThird(0).at(figure), middle.at(figure), last);
    EXPECT_LE(last, middle.at(figure) + Leeway(figure)) << figure;
  }
}

}  // namespace
}  // namespace binlogsync::test
