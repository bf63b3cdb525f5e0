#include "common/model/position.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "miner/binlog/gtid_events.h"
#include "tests/miner/transcript.h"

namespace binlogsync::test {
namespace {

const std::string kUuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

Position At(const std::string& file, std::uint64_t offset, const char* gtids = nullptr, const char* server = "1") {
  return {file, offset, gtids == nullptr ? std::nullopt : std::optional(GtidSet::Parse(gtids)), server};
}

TEST(GtidSet, ReadsWhatTheServersPrint) {
  const GtidSet gtids = GtidSet::Parse("3E11FA47-71CA-11E1-9E33-C80AA9429562:4-5:1-3:9:Blue:2,\n" + kUuid + ":red:7-8");
  EXPECT_EQ(gtids.ToString(), kUuid + ":1-5:9," + kUuid + ":blue:2," + kUuid + ":red:7-8");
  EXPECT_TRUE(gtids.Contains(Gtid{kUuid + ":blue", 2}));
  EXPECT_FALSE(gtids.Contains(Gtid{kUuid + ":blue", 1}));
  EXPECT_FALSE(gtids.Contains(Gtid{kUuid, 7}));
  EXPECT_EQ(GtidSet::Parse("10-2-7, 1-1-18446744073709551615").ToString(), "1-1-18446744073709551615,10-2-7");
  for (const std::string& bad :
       {kUuid + ":5-3", kUuid + ":0", kUuid + ":1x", std::string("abc:1"), std::string("0-1")}) {
    EXPECT_EQ(CodeOf([&] { GtidSet::Parse(bad); }), ErrorCode::kCorruptData) << bad;
  }
}

TEST(GtidSet, AgreesWithASetOfNumbers) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::array<GtidSet, 2> sets;
    std::array<std::set<std::pair<std::string, std::uint64_t>>, 2> models;
    for (unsigned added = 0; added < 40; ++added) {
      const Gtid gtid{random() % 4 == 0 ? kUuid + ":tag" : kUuid, 1 + random() % 16};
      const std::size_t side = added < seed % 4 ? 1 : 0;
      ASSERT_EQ(sets[side].Contains(gtid), models[side].contains({gtid.origin, gtid.number})) << seed;
      sets[side].Add(gtid);
      models[side].emplace(gtid.origin, gtid.number);
    }
    ASSERT_EQ(sets[0].Contains(sets[1]), std::ranges::includes(models[0], models[1])) << seed;
    ASSERT_EQ(GtidSet::Parse(sets[0].ToString()), sets[0]) << seed;
    ASSERT_EQ(binlog::DecodeGtids(binlog::EncodeGtids(sets[1])), sets[1]) << seed;
  }
}

TEST(Position, ComparesFilesByNumberAndOnlyOnOneServer) {
  EXPECT_TRUE(At("bin.1000000", 4).Includes(At("bin.999999", 500)));
  EXPECT_FALSE(At("bin.999999", 500).Includes(At("bin.1000000", 4)));
  EXPECT_FALSE(At("bin.000009", 4).Includes(At("bin.000001", 4, nullptr, "2")));
  EXPECT_TRUE(At("bin.000002", 5'000'000'000).Includes(TransactionId{{}, 2, 4'999'999'999}));
  EXPECT_FALSE(At("bin.000002", 200).Includes(TransactionId{{}, 2, 200}));
}

TEST(Position, ComparesMariadbDomains) {
  EXPECT_TRUE(At("b.1", 4, "0-1-5,1-1-2").Includes(At("b.9", 4, "0-1-4")));
  EXPECT_FALSE(At("b.9", 4, "0-1-5,11-1-9").Includes(At("b.1", 4, "0-1-4,1-1-1")));
  EXPECT_TRUE(At("b.1", 4, "").Includes(At("b.2", 4, "")));
  // After a failover only the numbers can tell; on one server the file knows better.
  EXPECT_TRUE(At("b.1", 4, "0-2-9", "2").Includes(At("b.7", 4, "0-1-8", "1")));
  EXPECT_FALSE(At("b.1", 500, "0-2-9").Includes(TransactionId{Gtid{"0-1", 7}, 1, 600, 1}));
  EXPECT_TRUE(At("b.1", 700, "0-1-7").Includes(At("b.1", 500, "0-2-9")));
}

TEST(ResumePoint, KeepsAnEmptySetApartFromNone) {
  const ResumePoint point{At("b.1", 5'000'000'000, ""), At("b.1", 4)};
  EXPECT_EQ(ResumePoint::Parse(point.Serialize()), point);
  EXPECT_TRUE(ResumePoint::Parse(point.Serialize()).position.gtids.has_value());
}

}  // namespace
}  // namespace binlogsync::test
