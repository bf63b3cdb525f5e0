#include <gtest/gtest.h>

#include <future>
#include <random>

#include "common/staging/reader.h"
#include "common/staging/writer.h"
#include "tests/miner/transcript.h"
#include "tests/support/servers.h"

namespace binlogsync::test {
namespace {

ResumePoint PointAt(std::uint64_t offset) { return {{"bin.000001", offset, std::nullopt, "s"}}; }

std::string Incompressible(std::size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

class Staging : public testing::Test {
 protected:
  static constexpr std::size_t kCap = 1 << 20;

  Staging() { writer.Resume(); }

  std::string Sql(const std::string& sql) { return SharedPostgres().Run(sql, database); }

  Lines FetchRecords(std::int64_t after, std::size_t max_bytes = 1 << 30) {
    Lines records;
    for (const staging::Segment& segment : reader.Fetch(epoch, after, max_bytes)) records.push_back(segment.records);
    return records;
  }

  const std::string database = SharedPostgres().CreateDatabase();
  const std::string url = SharedPostgres().Url(database);
  const std::string name = "it's \\ ours";
  const staging::Filter filter{{{"shop"}, {"a*"}, {"é"}, true}, {{"x", "y"}}};
  staging::Reader reader{url, name};
  std::int64_t epoch = reader.Rewind(PointAt(4), filter);
  staging::Writer writer{url, name, kCap};
};

TEST_F(Staging, ShowsPartsOnlyOnceTheirTransactionEnds) {
  writer.Append("one", {PointAt(10)});
  writer.AppendPart("two");
  EXPECT_EQ(FetchRecords(0), Lines{"one"});
  writer.Append("three", {PointAt(20)});
  EXPECT_EQ(FetchRecords(1, 0), Lines{"two"});
  const staging::Segment part = reader.Fetch(epoch, 1, 1).at(0);
  EXPECT_TRUE(!part.ends_transaction && part.start == PointAt(10) && part.end == PointAt(10));
  const staging::Contents contents = reader.Describe();
  EXPECT_TRUE(contents.epoch == epoch && contents.filter == filter && contents.end == PointAt(20));
  EXPECT_EQ(contents.complete_through, 3);
  EXPECT_EQ(staging::Reader(url, "another").Describe().epoch, 0);
}

TEST_F(Staging, CutsBackPartsAcrossChunksAndAtARestart) {
  for (unsigned part = 0; part < 8; ++part) writer.AppendPart(Incompressible(200'000, part));
  EXPECT_FALSE(writer.IsFull());
  EXPECT_EQ(writer.ReadPart(3), Incompressible(200'000, 3));
  writer.KeepFirstParts(1);
  writer.Append("end", {PointAt(10), "list"});
  writer.AppendPart("unfinished");

  staging::Writer next(url, name, kCap);
  EXPECT_EQ(next.Resume()->checkpoint.prepared, "list");
  next.Append("next", {PointAt(20)});
  EXPECT_EQ(CodeOf([&] { writer.Append("late", {PointAt(30)}); }), ErrorCode::kSuperseded);
  EXPECT_EQ(FetchRecords(0), (Lines{Incompressible(200'000, 0), "end", "next"}));
}

TEST_F(Staging, FillsUpAndGivesTheDiskBack) {
  const auto disk = [this] {
    return std::stoul(
        Sql("SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relname ~ '^staging_segments_\\d+$'"));
  };
  unsigned count = 0;
  for (; !writer.IsFull(); ++count) writer.Append(Incompressible(50'000, count), {PointAt(10 + count)});
  EXPECT_GE(disk(), kCap);
  EXPECT_LT(disk(), kCap * 5 / 4);
  EXPECT_EQ(FetchRecords(0).size(), count);
  reader.Reclaim(epoch, count - 1);
  EXPECT_LT(disk(), kCap / 2);
  EXPECT_FALSE(writer.IsFull());
  EXPECT_EQ(FetchRecords(count - 1), Lines{Incompressible(50'000, count - 1)});
  EXPECT_EQ(CodeOf([&] { FetchRecords(count - 2); }), ErrorCode::kSuperseded);
  EXPECT_EQ(CodeOf([&] { FetchRecords(count + 1); }), ErrorCode::kSuperseded);
}

TEST_F(Staging, ARewindEndsTheEpochForBothSides) {
  writer.Append("old", {PointAt(10)});
  writer.PublishError("stuck");
  EXPECT_EQ(reader.Describe().miner_error, "stuck");
  const std::int64_t next_epoch = reader.Rewind(PointAt(7), {});
  writer.StartUnlessAsked(PointAt(99), filter);
  EXPECT_EQ(reader.Describe().miner_error, "");
  EXPECT_EQ(CodeOf([&] { FetchRecords(0); }), ErrorCode::kSuperseded);
  EXPECT_EQ(CodeOf([&] { writer.Append("late", {PointAt(20)}); }), ErrorCode::kSuperseded);
  epoch = next_epoch;
  EXPECT_EQ(FetchRecords(0), Lines{});
  EXPECT_EQ(writer.Resume()->checkpoint.point, PointAt(7));
}

TEST_F(Staging, RefusesDamageAndANewerFormat) {
  writer.Append("records", {PointAt(10)});
  Sql("UPDATE binlogsync.staging_segments_1 SET payload = set_byte(payload, 20, get_byte(payload, 20) # 1)");
  EXPECT_EQ(CodeOf([&] { FetchRecords(0); }), ErrorCode::kCorruptData);
  Sql("UPDATE binlogsync.staging_format SET version = 2");
  EXPECT_EQ(CodeOf([&] { staging::Reader(url, "new"); }), ErrorCode::kNewerFormat);
  EXPECT_EQ(Sql("SELECT count(*) FROM binlogsync.staging_pipelines"), "1");
}

TEST(StagingTables, AreCreatedOnceByDaemonsThatStartTogether) {
  const std::string url = SharedPostgres().Url(SharedPostgres().CreateDatabase());
  std::vector<std::future<std::int64_t>> daemons(6);
  for (auto& daemon : daemons)
    daemon = std::async(std::launch::async, [&] { return staging::Reader(url, "p").Describe().epoch; });
  for (auto& daemon : daemons) EXPECT_EQ(daemon.get(), 0);
}

}  // namespace
}  // namespace binlogsync::test
