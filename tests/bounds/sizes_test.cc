// Each daemon's memory under large inputs; docs/limits.md has the figures. The quick sizes have few but wide rows, so
// that a daemon that held its input would go over the bound.

#include <fmt/core.h>

#include <random>

#include "tests/bounds/rig.h"

namespace binlogsync::test {
namespace {

constexpr std::uint64_t kFullRows = 10'000'000;
constexpr std::uint64_t kQuickRows = 40'000;

// Of a column that brings the quick size to 60 MB.
int WidthFor(std::uint64_t rows) { return IsLongForm() ? 20 : static_cast<int>(60'000'000 / rows); }

void StartEmpty(Rig& rig, const std::string& tables) {
  rig.Source(tables);
  rig.pipeline.Start();
  rig.Wait();
}

// MyISAM spares the source its undo log; each statement is still one transaction in the binlog.
void LargeTransactions(Rig& rig, std::uint64_t rows, std::string_view key) {
  StartEmpty(rig, fmt::format("CREATE TABLE t (id INT {}, n INT, note VARCHAR(2000)) ENGINE MyISAM", key));
  rig.Source(
      fmt::format("INSERT INTO t SELECT seq, seq % 1000, rpad(seq, {}, 'x') FROM seq_1_to_{}", WidthFor(rows), rows));
  rig.Measure("insert");
  rig.Source("UPDATE t SET n = n + 1");
  rig.Measure("update");
  rig.ExpectEqual("t", "id, n, note");
  rig.Source("DELETE FROM t WHERE n > 1");
  rig.Measure("delete");
  rig.ExpectEqual("t", "id, n, note");
}

TEST(Bounds, KeyedTransaction) {
  AtEachSize(kQuickRows, kFullRows, [](Rig& rig, std::uint64_t rows) { LargeTransactions(rig, rows, "PRIMARY KEY"); });
}

TEST(Bounds, KeylessTransaction) {
  AtEachSize(kQuickRows, kFullRows, [](Rig& rig, std::uint64_t rows) { LargeTransactions(rig, rows, ""); });
}

// MySQL logs it as one event, as large as its rows.
TEST(Bounds, CompressedTransaction) {
  SKIP_UNLESS_INSTALLED(Flavour::kMySql84);
  const auto scenario = [](Rig& rig, std::uint64_t rows) {
    StartEmpty(rig, "CREATE TABLE t (id INT PRIMARY KEY, noise VARBINARY(2000))");
    rig.Source(
        fmt::format("SET binlog_transaction_compression = ON, binlog_transaction_compression_level_zstd = 1;"
                    "INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999) "
                    "SELECT STRAIGHT_JOIN (a.i * 1000 + b.i) * 10 + c.i, random_bytes({}) FROM n a, n b, "
                    "(SELECT i FROM n WHERE i < 10) c WHERE a.i < {}",
                    std::min(WidthFor(rows), 1024), rows / 10'000));
    rig.Measure("insert");
    rig.ExpectEqual("t", "id", "noise");
  };
  AtEachSize(60'000, kFullRows, scenario, Flavour::kMySql84);
}

// To spare the disk, the source's table is emptied behind the binlog's back, and its rows are made again to compare.
void Backlog(Rig& rig, std::uint64_t megabytes) {
  constexpr std::uint64_t kRowsPerMegabyte = 16;
  constexpr std::string_view kRows =
      "SELECT seq AS id, substring(@noise, 1 + seq * 70001 % 980000, 65536) AS noise FROM seq_{}_to_{}";
  StartEmpty(rig, "CREATE TABLE t (id INT PRIMARY KEY, noise MEDIUMBLOB) ENGINE MyISAM");
  rig.pipeline.Kill(Daemon::kLoader);
  mysql::Connection source = rig.ConnectToSource();
  source.Query(SetNoise());
  for (std::uint64_t at = 0; at < megabytes * kRowsPerMegabyte; at += kRowsPerMegabyte) {
    source.Query("INSERT INTO t " + fmt::format(kRows, at + 1, at + kRowsPerMegabyte));
    for (const char* sql : {"SET sql_log_bin = 0", "TRUNCATE t", "SET sql_log_bin = 1"}) source.Query(sql);
  }
  const std::string staged = "SELECT count(*) FROM binlogsync.staging_pipelines WHERE checkpoint LIKE '%\"{}\"%'";
  const std::string gtid = rig.Source("SELECT @@gtid_binlog_pos");
  ASSERT_TRUE(Eventually([&] { return rig.postgres.Run(fmt::format(fmt::runtime(staged), gtid), rig.staging) == "1"; },
                         std::chrono::hours(1)));
  rig.Measure("stage", Daemon::kMiner);
  EXPECT_GT(rig.StagingBytes(), megabytes * kMegabyte);
  rig.Source("PURGE BINARY LOGS BEFORE NOW() - INTERVAL 1 SECOND");

  rig.pipeline.Start(Daemon::kLoader);
  rig.Wait();
  rig.Measure("drain", Daemon::kLoader);
  EXPECT_TRUE(Eventually([&] { return rig.StagingBytes() < 64 * kMegabyte; }));
  rig.ExpectEqual("t", "id", "noise", "(" + fmt::format(kRows, 1, megabytes * kRowsPerMegabyte) + ") made", SetNoise());
}

TEST(Bounds, Backlog) { AtEachSize(80, 10'240, Backlog); }

// Of t0, t1 and so on, as many at a time as there are locks for.
void ExpectTablesEqual(Rig& rig, std::uint64_t tables, const std::string& columns) {
  for (std::uint64_t first = 0; first < tables; first += 100) {
    std::string rows;
    for (std::uint64_t table = first; table < std::min(first + 100, tables); ++table) {
      rows += fmt::format("{0}SELECT {1} AS origin, {2} FROM t{1}", rows.empty() ? "" : " UNION ALL ", table, columns);
    }
    rig.ExpectEqual("(" + rows + ") united", "origin, " + columns);
  }
}

void ManyTables(Rig& rig, std::uint64_t tables) {
  rig.Source(ForEach(tables,
                     "CREATE TABLE t{0} (id INT PRIMARY KEY, n INT, note TEXT, at DATETIME) ENGINE MyISAM;"
                     "INSERT INTO t{0} VALUES (1, {0}, 'a', NULL), (2, 0, 'b', '2020-01-01');"));
  rig.pipeline.Start();
  rig.Measure("copy");
  const std::string changes =
      ForEach(tables,
              "INSERT INTO t{0} VALUES (@id + 1, {0}, 'c', NULL); DELETE FROM t{0} WHERE id = @id;"
              "UPDATE t{0} SET n = n + 1 WHERE id = 1;");
  rig.Source("SET @id = 2;" + changes);
  rig.Measure("stream");

  rig.pipeline.Stop();
  rig.Source("SET @id = 3;" + changes + "SET @id = 4;" + changes);
  rig.pipeline.Start();
  rig.Measure("restart with a backlog");

  rig.pipeline.Kill(Daemon::kLoader);
  rig.Source(ForEach(tables, "ALTER TABLE t{0} ADD extra INT DEFAULT {0};"));
  rig.pipeline.Start(Daemon::kLoader);
  rig.Measure("alter each");

  const Outcome status = rig.pipeline.Run({"status", "--json"});
  EXPECT_EQ(status.status, 0) << status.output.substr(0, 2000);
  EXPECT_NE(status.output.find(fmt::format("t{}\"", tables - 1)), std::string::npos);
  const Outcome metrics = rig.Get("/metrics");
  EXPECT_EQ(metrics.status, 0);
  EXPECT_LT(metrics.output.size(), 32768 + 500 * tables);
  rig.Measure("status and metrics");
  ExpectTablesEqual(rig, tables, "id, n, note, extra");

  rig.Source(fmt::format("DROP DATABASE {0}; CREATE DATABASE {0}", rig.database));
  rig.Measure("drop all at once");
  EXPECT_EQ(rig.Target("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema"), "0");
  EXPECT_EQ(rig.pipeline.Log().find("shared memory"), std::string::npos);
}

TEST(Bounds, ManyTables) { AtEachSize(220, 5'000, ManyTables); }

// Small transactions, each in a table picked at random.
void SpreadBacklog(Rig& rig, std::uint64_t changes) {
  const std::uint64_t tables = IsLongForm() ? 2'000 : 20;
  StartEmpty(rig, ForEach(tables, "CREATE TABLE t{} (id INT PRIMARY KEY, n INT, note VARCHAR(40)) ENGINE MEMORY;"));
  rig.pipeline.Stop();
  mysql::Connection source = rig.ConnectToSource();
  std::mt19937 random(1);
  for (std::uint64_t change = 0; change < changes; ++change) {
    source.Query(fmt::format("INSERT INTO t{} VALUES ({}, {}, 'note') ON DUPLICATE KEY UPDATE n = n + 1",
                             random() % tables, random() % 50, change));
  }
  rig.pipeline.Start();
  rig.Measure("drain");
  ExpectTablesEqual(rig, tables, "id, n, note");
}

TEST(Bounds, SpreadBacklog) { AtEachSize(2'000, 200'000, SpreadBacklog); }

void ManyColumns(Rig& rig, std::uint64_t columns) {
  const std::uint64_t rows = !IsLongForm() ? 1'500 : 20'000;
  const std::string names = "id" + ForEach(columns - 1, ", c{}");
  const std::string insert = fmt::format("INSERT INTO t SELECT seq + @from{} FROM seq_1_to_{};",
                                         ForEach(columns - 1, ", nullif(seq % 97, {})"), rows);
  rig.Source(fmt::format("CREATE TABLE t (id INT PRIMARY KEY{}); SET @from = 0; {}", ForEach(columns - 1, ", c{} INT"),
                         insert));
  rig.pipeline.Start();
  rig.Measure("copy");
  rig.Source(fmt::format("SET @from = {}; {} UPDATE t SET c1 = id WHERE id % 2 = 0; DELETE FROM t WHERE id % 5 = 0",
                         rows, insert));
  rig.Measure("stream");
  // A function takes at most 100 arguments in PostgreSQL.
  for (std::uint64_t first = 0; first + 1 < columns; first += 90) {
    std::string some = "id";
    for (std::uint64_t at = first; at < std::min(first + 90, columns - 1); ++at) some += fmt::format(", c{}", at);
    rig.ExpectEqual("t", some);
  }
}

TEST(Bounds, ManyColumns) { AtEachSize(1'000, 1'000, ManyColumns); }

// `value` makes {} megabytes.
void LargeValue(Rig& rig, std::uint64_t megabytes, const std::string& type, std::string_view key,
                std::string_view value) {
  const std::uint64_t row = megabytes * kMegabyte;
  const std::string made = fmt::format(fmt::runtime(value), megabytes);
  rig.Source(SetNoise() + fmt::format("CREATE TABLE t (id INT {}, v {}, n INT) ENGINE MyISAM;"
                                      "INSERT INTO t VALUES (1, {}, 0)",
                                      key, type, made));
  rig.pipeline.Start();
  rig.Measure("copy", row);
  rig.Source(SetNoise() + fmt::format("INSERT INTO t VALUES (2, {}, 0)", made));
  rig.Measure("insert", row);
  rig.Source("UPDATE t SET v = concat('.', v)");
  rig.Measure("update", row);
  rig.ExpectEqual("t", "id, n", "v");
  for (const Daemon daemon : kDaemons) {
    const auto resident = [&] { return UsageOf(rig.pipeline.ProcessId(daemon)).resident_bytes; };
    EXPECT_TRUE(Eventually([&] { return resident() < 48 * kMegabyte; }, std::chrono::seconds(20)))
        << "the memory was not given back: " << resident() / kMegabyte;
  }
}

TEST(Bounds, LargeBlob) {
  AtEachSize(24, 256, [](Rig& rig, std::uint64_t size) {
    LargeValue(rig, size, "LONGBLOB", "PRIMARY KEY", "repeat(@noise, {})");
  });
}

TEST(Bounds, LargeTextWithNoKey) {
  AtEachSize(24, 256, [](Rig& rig, std::uint64_t size) {
    LargeValue(rig, size, "LONGTEXT", "", "repeat(concat('é', left(hex(@noise), 1048574)), {})");
  });
}

}  // namespace
}  // namespace binlogsync::test
