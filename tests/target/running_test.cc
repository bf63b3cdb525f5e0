// How a loader treats its target over time.

#include "tests/target/forms.h"

namespace binlogsync::test {
namespace {

constexpr const char* kMakeNumbers = "CREATE TABLE t (id INT PRIMARY KEY, k INT, day DATE);";
constexpr const char* kFillNumbers = "INSERT INTO t (id, k) SELECT seq, seq FROM seq_1_to_20000;";

using Pacing = FormFixture;

TEST_P(Pacing, HoldsBackBatchesButNoCopyAndNoOneShotRun) {
  AddSetting("batch_interval: 600min");
  Source(std::string(kMakeNumbers) + "CREATE TABLE other (id INT PRIMARY KEY)");
  pipeline->CatchUp();
  Source("INSERT INTO t (id) VALUES (1)");
  pipeline->Start();
  ASSERT_TRUE(Eventually([&] { return Target("SELECT count(*) FROM t") == "1"; }));
  Source("INSERT INTO t (id) VALUES (2)");
  EXPECT_EQ(pipeline->Run({"wait", "--timeout", "1"}).status, 1);
  EXPECT_EQ(pipeline->Run({"resync", "other"}).status, 0);
  pipeline->Wait();
  pipeline->Stop();
  EXPECT_EQ(DiffersAfter("INSERT INTO t (id) VALUES (3)"), "");
}

INSTANTIATE_FOR_FORMS(Pacing, kOnPostgres, kHeap);

class OnGreenplum : public FormFixture {
 protected:
  // The sum over the segments of one of the statistics of `t`.
  std::int64_t OnSegments(const std::string& counter) {
    return std::stoll(
        Target("SELECT sum(" + counter + ") FROM gp_dist_random('pg_stat_all_tables') WHERE relname = 't'"));
  }

  // Each takes its own batch, and goes through a temporary table.
  void MoveKeys(int first, int last) {
    for (int id = first; id <= last; ++id) {
      Source("SET binlog_row_image = MINIMAL; UPDATE t SET id = -id WHERE id = " + std::to_string(id));
      pipeline->Wait();
    }
  }

  void StartStreaming() {
    AddSetting("batch_interval: 0");
    Source(std::string(kMakeNumbers) + kFillNumbers);
    pipeline->Start();
    pipeline->Wait();
    MoveKeys(1, 1);
  }
};

TEST_P(OnGreenplum, BatchesAddNothingToTheCatalogue) {
  StartStreaming();
  const std::string newest = "SELECT max(oid::bigint) FROM pg_class";
  const std::string before = Target(newest);
  const std::string attribute_bytes = Target("SELECT pg_relation_size('pg_attribute')");
  MoveKeys(2, 20);
  EXPECT_EQ(Target(newest), before);
  EXPECT_EQ(Target("SELECT pg_relation_size('pg_attribute')"), attribute_bytes);
}

TEST_P(OnGreenplum, TheLoaderOutlivesItsSegmentProcesses) {
  StartStreaming();
  ForgetQueries(source());
  const std::string sessions = Target(
      "SELECT string_agg(sess_id::text, ',') FROM pg_stat_activity WHERE datname = current_database() AND pid <> "
      "pg_backend_pid()");
  EXPECT_NE(Target("SELECT count(pg_terminate_backend(pid)) FROM (SELECT gp_execution_segment() AS segment, "
                   "(pg_stat_get_activity(NULL)).* FROM gp_dist_random('gp_id')) a WHERE segment = 0 AND sess_id IN (" +
                   sessions + ")"),
            "0");
  MoveKeys(2, 4);
  EXPECT_EQ(Difference(source(), database, server(), target), "") << pipeline->Log();
  EXPECT_EQ(FindTableRead(source(), database), "");
  EXPECT_EQ(pipeline->Log().find("error"), std::string::npos) << pipeline->Log();
}

TEST_P(OnGreenplum, WornTablesAreAnalyzedAndVacuumedAcrossRuns) {
  Source(kMakeNumbers);
  pipeline->CatchUp();
  Source(kFillNumbers);
  pipeline->CatchUp();
  EXPECT_EQ(Target("SELECT reltuples FROM pg_class WHERE oid = 't'::regclass"), "20000");
  const std::string vacuums =
      "SELECT count(*) FROM pg_stat_last_operation WHERE objid = 't'::regclass AND staactionname = 'VACUUM'";
  for (const char* expected : {"0", "1"}) {
    Source("UPDATE t SET k = k + 1 WHERE id <= 3000");
    pipeline->CatchUp();
    EXPECT_EQ(Target(vacuums), expected);
  }
}

INSTANTIATE_FOR_FORMS(OnGreenplum, kHeap, kColumns);

using OnGreenplumHeaps = OnGreenplum;

// The table fills from the stream, so that only batches can have read it.
TEST_P(OnGreenplumHeaps, ASmallBatchScansNothing) {
  pipeline->CatchUp();
  Source(std::string(kMakeNumbers) + kFillNumbers);
  pipeline->CatchUp();
  EXPECT_EQ(
      DiffersAfter("UPDATE t SET k = 0 WHERE id = 1; SET binlog_row_image = MINIMAL; UPDATE t SET id = 0 WHERE id = 2;"
                   "DELETE FROM t WHERE id = 3"),
      "");
  // The comparison has read the table once. Counters arrive when a session ends.
  const std::int64_t copies = GetParam().name == kReplicated.name ? OnSegments("1") : 1;
  ASSERT_TRUE(Eventually(
      [&] { return OnSegments("n_tup_del") == 3 * copies && OnSegments("seq_tup_read + idx_tup_fetch") >= 19999; }));
  EXPECT_LT(OnSegments("seq_tup_read + idx_tup_fetch"), 21000);
}

INSTANTIATE_FOR_FORMS(OnGreenplumHeaps, kHeap, kByOtherColumn, kReplicated);

using WrongSettings = FormFixture;

TEST_P(WrongSettings, AreNamedAtTheFirstCreation) {
  Source(kMakeNumbers);
  for (const std::string wrong : {"distributed_by: nope", "storage: row, compression_level: 15",
                                  "partitions: {column: k, start: 1, end: 9, every: 1 month}",
                                  "partitions: {column: k, start: 9, end: 1, every: 1}"}) {
    settings.top_level = {"tables: {t: {greenplum: {" + wrong + "}}}"};
    pipeline->Configure(settings);
    const Outcome outcome = pipeline->Run({"snapshot"});
    EXPECT_EQ(outcome.status, 2) << outcome.output;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "correct tables." + database + ".t.greenplum", outcome.output);
  }
}

INSTANTIATE_FOR_FORMS(WrongSettings, kHeap);

}  // namespace
}  // namespace binlogsync::test
