#include <fmt/core.h>

#include "tests/failover/pair.h"

namespace binlogsync::test {
namespace {

class LargeBinlog : public testing::TestWithParam<Flavour> {};
INSTANTIATE_FOR_BOTH_KINDS(LargeBinlog);

// MySQL has no GTIDs here, so it resumes by a file and an offset that its protocol cannot name. It takes 9 GB of disk.
TEST_P(LargeBinlog, IsFollowedAndResumedPastFourGigabytes) {
  SKIP_UNLESS_INSTALLED(GetParam());
  if (NumberFromEnvironment("BINLOGSYNC_LARGE_BINLOG", 0) == 0) GTEST_SKIP() << "BINLOGSYNC_LARGE_BINLOG is not set";
  Options options{"--sync-binlog=0"};
  if (GetParam() == Flavour::kMariaDb) options.emplace_back("--plugin-load-add=ha_blackhole");
  MySqlServer source(GetParam(), options);
  source.Run(
      "CREATE DATABASE shop; CREATE DATABASE other; CREATE TABLE shop.t (v INT); INSERT INTO shop.t VALUES (1);"
      "CREATE TABLE other.sink (b LONGBLOB) ENGINE BLACKHOLE");
  PostgresServer& postgres = SharedPostgres();
  const std::string target = postgres.CreateDatabase();
  Pipeline pipeline({source.Url("shop"), postgres.Url(target), postgres.Url(target)});
  pipeline.CatchUp();
  source.Run(
      "INSERT INTO shop.t VALUES (2); INSERT INTO other.sink WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1"
      " FROM n WHERE i < 520) SELECT REPEAT('x', 8 << 20) FROM n");
  const auto catch_up = [&] {
    pipeline.Start();
    const Outcome waited = pipeline.Run({"wait"});
    EXPECT_EQ(waited.status, 0) << waited.output << pipeline.Log();
    pipeline.Stop();
    EXPECT_EQ(Difference(source, "shop", postgres, target), "") << pipeline.Log();
  };
  catch_up();

  // The server starts a new file at once, so a checkpoint rests at the large transaction's end only by chance.
  const std::string rotation = "bin.000002";
  const std::uint64_t end = std::filesystem::file_size(source.data_directory() / "bin.000001") - 31 - rotation.size();
  ASSERT_GT(end, std::uint64_t{1} << 32);
  const std::string moved = fmt::format(R"({{"file": "bin.000001", "offset": {}, "file_time": 0}})", end);
  postgres.Run(
      "UPDATE binlogsync.checkpoint SET body = (SELECT convert_to(jsonb_set(was, '{stream,at,position}', was #> "
      "'{stream,at,position}' || '" +
          moved + "')::text, 'UTF8') FROM CAST(convert_from(body, 'UTF8') AS jsonb) was)",
      target);
  source.Run("INSERT INTO shop.t VALUES (3)");
  catch_up();
  EXPECT_HAS(pipeline.Log(), fmt::format("reading the binlog from bin.000001:{}", end));
}

}  // namespace
}  // namespace binlogsync::test
