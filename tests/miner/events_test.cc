#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "common/mysql/source.h"
#include "tests/miner/mining.h"

namespace binlogsync::test {
namespace {

// 65536 rows into `t`, which is several segments' worth.
constexpr std::string_view kBulkInsert =
    "INSERT INTO t SELECT 1000 + a.n + 16 * b.n + 256 * c.n + 4096 * d.n, REPEAT('w', 30)"
    " FROM ignored a, ignored b, ignored c, ignored d;";

class StagedEvents : public testing::TestWithParam<Flavour> {
 protected:
  void SetUp() override {
    SKIP_UNLESS_INSTALLED(GetParam());
    mining = std::make_unique<Mining>(UsualSource(GetParam()));
    mining->Stage(
        "CREATE TABLE t (id INT PRIMARY KEY, v TEXT); CREATE TABLE ignored (n INT);"
        "INSERT INTO ignored VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12), (13), (14), "
        "(15)");
  }

  static bool IsMariadb() { return GetParam() == Flavour::kMariaDb; }
  static bool IsMySql8OrLater() { return !IsMariadb() && GetParam() != Flavour::kMySql57; }

  std::unique_ptr<Mining> mining;
};
INSTANTIATE_FOR_EACH_FLAVOUR(StagedEvents);

TEST_P(StagedEvents, RowImages) {
  EXPECT_EQ(mining->Stage(R"(
    BEGIN; INSERT INTO t VALUES (1, 'a'); INSERT INTO ignored VALUES (0); UPDATE t SET v = 'b'; COMMIT;
    DELETE FROM ignored;
    SET binlog_row_image = NOBLOB; UPDATE t SET id = 2;
    SET binlog_row_image = MINIMAL; UPDATE t SET v = NULL; DELETE FROM t)"),
            (Lines{"begin", "insert t 1|61", "update t 1|61 -> 1|62", "begin", "update t 1|? -> 2|?", "begin",
                   "update t 2|? -> ?|NULL", "begin", "delete t 2|?"}));
  EXPECT_EQ(mining->transcript.shapes.at(0).columns,
            (std::vector<LoggedColumn>{{ColumnType::kInteger, 4}, {ColumnType::kBlob, 65535}}));
  EXPECT_EQ(mining->transcript.starts.back().id.gtid.has_value(), GetParam() >= Flavour::kMySql84);
}

TEST_P(StagedEvents, StatementsComeWithTheirSession) {
  EXPECT_EQ(mining->Stage(R"(
    CREATE USER 'shy' IDENTIFIED BY 'secret'; DROP USER 'shy';
    SET NAMES latin1, sql_mode = 'ANSI_QUOTES', time_zone = '+02:00', timestamp = 1700000000.25, foreign_key_checks = 0,
      auto_increment_increment = 2;
    ALTER TABLE "t" ADD at DATETIME(6) DEFAULT NOW(6))"),
            (Lines{"begin", R"(statement ALTER TABLE "t" ADD at DATETIME(6) DEFAULT NOW(6))"}));
  const SessionContext& session = mining->transcript.sessions.back();
  EXPECT_EQ(session.database, mining->database);
  EXPECT_EQ(session.sql_mode, 4);
  EXPECT_EQ(session.client_collation, 8);
  EXPECT_EQ(session.time_zone, "+02:00");
  EXPECT_EQ(session.time, 1'700'000'000'250'000);
  EXPECT_FALSE(session.foreign_key_checks);
  EXPECT_EQ(session.is_mariadb, IsMariadb());
  EXPECT_EQ(session.server_version, mysql::Connection(mining->config.source.address).server_version());
  EXPECT_EQ(session.utf8mb4_collation, IsMySql8OrLater() ? 255 : 0);

  for (const bool setting : {true, false}) {
    mining->Stage(
        fmt::format("SET explicit_defaults_for_timestamp = {0}; CREATE TABLE stamped_{0} (at TIMESTAMP)", setting));
    if (GetParam() == Flavour::kMySql57) continue;  // 5.7.20 does not log it.
    EXPECT_EQ(mining->transcript.sessions.back().explicit_defaults_for_timestamp, setting);
  }
}

TEST_P(StagedEvents, WritesInStatementFormatAndCreateSelect) {
  const ScratchDirectory files;
  std::ofstream(files / "rows") << "7\tseven\n";

  const Lines lines = mining->Stage(fmt::format(R"(
    SET binlog_format = STATEMENT; SET @v = 'a'; INSERT INTO t VALUES (1, @v);
    LOAD DATA INFILE '{}' INTO TABLE t;
    SET binlog_format = ROW; CREATE TABLE copy SELECT id FROM t WHERE id = 7)",
                                                (files / "rows").string()));
  ASSERT_EQ(lines.size(), GetParam() == Flavour::kMySql57 ? 8 : 7);  // 5.7 commits the table before its rows.
  EXPECT_EQ(lines[1], "statement INSERT INTO t VALUES (1, @v)");
  EXPECT_TRUE(lines[3].starts_with("statement LOAD DATA")) << lines[3];
  EXPECT_TRUE(lines[5].starts_with("statement CREATE TABLE")) << lines[5];
  EXPECT_EQ(lines.back(), "insert copy 7");
}

TEST_P(StagedEvents, RollbacksThatAreLogged) {
  // What cannot be undone keeps a server from just cutting back its own cache.
  const std::string pin =
      IsMariadb() ? "INSERT INTO plain VALUES (0);" : "CREATE TEMPORARY TABLE pin (n INT); DROP TEMPORARY TABLE pin;";
  const std::uint64_t offset_before = mining->SourcePosition().offset;
  Lines rows = mining->StageRows(fmt::format(R"(
    CREATE TABLE plain (n INT) ENGINE = MyISAM;
    BEGIN; INSERT INTO t VALUES (1, ''); SAVEPOINT `A b`; {0} {1} ROLLBACK TO `a B`; INSERT INTO t VALUES (2, ''); COMMIT;
    BEGIN; SAVEPOINT first; {0} INSERT INTO t VALUES (3, ''); ROLLBACK TO first; INSERT INTO t VALUES (4, ''); COMMIT;
    BEGIN; INSERT INTO t VALUES (5, ''); {0} ROLLBACK)",
                                             pin, kBulkInsert));
  EXPECT_EQ(std::erase(rows, "insert plain 0"), IsMariadb() ? 3 : 0);
  // Later releases leave the undone rows out even so.
  EXPECT_TRUE(IsMySql8OrLater() || mining->SourcePosition().offset > offset_before + 2'000'000);
  EXPECT_EQ(rows, (Lines{"insert t 1|", "insert t 2|", "insert t 4|"}));
}

TEST_P(StagedEvents, XaStandsAtItsCommitAcrossRestartsAndRewinds) {
  const auto prepare = [&](std::string_view xid, std::string_view work) {
    mining->Run(fmt::format("XA START {0}; {1} XA END {0}; XA PREPARE {0}", xid, work));
  };
  // A branch stays with its session until the server has noticed the disconnection.
  const auto decide = [&](const std::string& statement) {
    mysql::Connection root(UsualSource(GetParam()).root());
    Await([&] { return !ErrorOf([&] { root.Query(statement); }); });
  };
  prepare("'early'", "INSERT INTO t VALUES (1, '');");
  mining->Rewind({mining->SourcePosition()});
  prepare("'big', 'branch', 7", kBulkInsert);
  prepare("'undone'", "INSERT INTO t VALUES (2, '');");
  EXPECT_EQ(mining->Stage(
                "FLUSH BINARY LOGS; XA START 'x'; INSERT INTO t VALUES (3, ''); XA END 'x'; XA COMMIT 'x' ONE PHASE"),
            (Lines{"begin", "insert t 3|"}));
  const ResumePoint undecided = *mining->transcript.end;
  ASSERT_TRUE(undecided.oldest_prepared);

  mining->Start();
  decide("XA ROLLBACK 'undone'");
  decide("XA COMMIT 'early'");
  const Position before_commit = mining->SourcePosition();
  decide("XA COMMIT 'big', 'branch', 7");
  const Lines lines = mining->Drain();
  ASSERT_EQ(lines.size(), 3 + 65536);
  EXPECT_EQ(lines[1], "gap");
  EXPECT_FALSE(before_commit.Includes(mining->transcript.starts.back().id));
  EXPECT_FALSE(mining->transcript.end->oldest_prepared);

  mining->Rewind(undecided);
  EXPECT_TRUE(mining->Drain() == lines);
}

TEST_P(StagedEvents, SayWhetherCascadesAreLogged) {
  mining->Stage(R"(
    CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE);
    INSERT INTO t VALUES (1, ''), (2, ''); INSERT INTO child VALUES (1), (2))");
  const bool are_logged = GetParam() == Flavour::kMySql9;
  EXPECT_EQ(std::ranges::count(mining->StageRows("DELETE FROM t WHERE id = 1"), "delete child 1"), are_logged ? 1 : 0);
  EXPECT_EQ(mining->transcript.unlogged_cascades.back(), !are_logged);
  EXPECT_EQ(mining->StageRows("SET foreign_key_checks = 0; DELETE FROM t"), Lines{"delete t 2|"});
  EXPECT_FALSE(mining->transcript.unlogged_cascades.back());
}

TEST_P(StagedEvents, OfOneDialect) {
  if (IsMariadb()) {
    mining->Run("INSERT INTO t VALUES (1, 'a'), (2, 'a')");
    mining->Drain();
    EXPECT_ANY_THROW(mining->Run("SET binlog_alter_two_phase = 1; ALTER TABLE t ADD UNIQUE (v(1))"));
    EXPECT_EQ(mining->Stage("SET binlog_alter_two_phase = 1, gtid_domain_id = 5; ALTER TABLE t ADD n INT"),
              (Lines{"begin", "statement ALTER TABLE t ADD n INT"}));
    return;
  }
  EXPECT_EQ(mining->StageRows("SET binlog_rows_query_log_events = ON; INSERT INTO t VALUES (9, '')"),
            Lines{"insert t 9|"});
  if (!IsMySql8OrLater()) return;
  EXPECT_EQ(mining->StageRows(fmt::format("SET binlog_transaction_compression = ON; {}", kBulkInsert)).size(), 65536);
  EXPECT_LT(mining->transcript.largest_segment, 2 << 20);
  mining->Stage(R"(
    CREATE TABLE docs (id INT PRIMARY KEY, a JSON, b JSON, c JSON, KEY ((CAST(a->'$.list' AS CHAR(9) ARRAY))));
    INSERT INTO docs SELECT 1, '{"list": ["x"]}', JSON_OBJECT('pad', REPEAT('p', 200), 'n', 1, 'gone', 2), '1')");
  const Lines patched = mining->StageRows(R"(
    SET binlog_row_value_options = PARTIAL_JSON, binlog_row_image = MINIMAL;
    UPDATE docs SET b = JSON_REMOVE(JSON_SET(b, '$.n', 5), '$.gone'), c = '[2]')");
  EXPECT_NE(patched.at(0).find("-> ?|?|(0 $.n 5)(2 $.gone )|[2]"), std::string::npos) << patched[0];
  if (GetParam() == Flavour::kMySql80) return;

  for (const int id : {1, 2}) {
    EXPECT_EQ(mining->StageRows(fmt::format("SET gtid_next = 'AUTOMATIC:Blue'; INSERT INTO t VALUES ({}, '')", id)),
              Lines{fmt::format("insert t {}|", id)});
    EXPECT_TRUE(mining->transcript.starts.back().id.gtid->origin.ends_with(":blue"));
    mining->Start();
  }
}

}  // namespace
}  // namespace binlogsync::test
