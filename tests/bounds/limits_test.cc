// What PostgreSQL cannot take stops the pipeline with a message whose next step works, and nothing is lost meanwhile.

#include <fmt/core.h>

#include "tests/bounds/rig.h"

namespace binlogsync::test {
namespace {

class Limits : public testing::Test {
 protected:
  // A row in another table follows what is refused.
  void SetUp() override { rig.Source("CREATE TABLE other (id INT PRIMARY KEY)"); }

  void ExpectRefusal(const std::vector<std::string>& parts) {
    rig.Source("INSERT INTO other SELECT count(*) FROM other");
    const Outcome outcome = rig.pipeline.Run({"run", "--until-caught-up"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_LT(outcome.output.size(), 4000);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, rig.database + ".t", outcome.output);
    for (const std::string& part : parts) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, outcome.output);
  }

  void ExpectEqualWith(const std::string& table_settings, const std::string& columns) {
    rig.settings.top_level.push_back("tables: {t: {" + table_settings + "}}");
    rig.pipeline.Configure(rig.settings);
    rig.pipeline.CatchUp();
    rig.ExpectEqual("t", columns);
    rig.ExpectEqual("other", "id");
  }

  Rig rig;
};

// Each limit is met by a copy, and in the stream.
class LimitsBy : public Limits, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    Limits::SetUp();
    if (GetParam()) rig.pipeline.CatchUp();
  }
};

INSTANTIATE_TEST_SUITE_P(Way, LimitsBy, testing::Bool(),
                         [](const auto& each) { return each.param ? "stream" : "copy"; });

TEST_P(LimitsBy, TooManyColumns) {
  rig.Source("CREATE TABLE t (id INT PRIMARY KEY" + ForEach(1610, ", c{} TINYINT") +
             ") ENGINE MyISAM;"
             "INSERT INTO t (id, c1609) VALUES (1, 2)");
  ExpectRefusal({"at most 1600 columns", ".t.exclude_columns"});
  ExpectEqualWith("exclude_columns: [" + ForEach(11, "c{}, ") + "]", "id, c1609");
}

TEST_P(LimitsBy, RowWiderThanAPage) {
  rig.Source("CREATE TABLE t (id INT PRIMARY KEY" + ForEach(520, ", c{} TIME DEFAULT '01:02:03'") +
             ");"
             "INSERT INTO t (id) VALUES (77)");
  ExpectRefusal({"row is too big", "(77)", ".t.exclude_columns"});
  ExpectEqualWith("exclude_columns: [" + ForEach(20, "c{}, ") + "]", "id, c519");
}

TEST_P(LimitsBy, JsonTooDeep) {
  PipelineSettings as_jsonb = rig.settings;
  as_jsonb.top_level.emplace_back("tables: {t: {columns: {doc: {type: jsonb}}}}");
  rig.pipeline.Configure(as_jsonb);
  const auto nested = [](int depth) {
    return fmt::format("concat(repeat('[', {0}), '\"[[\"', repeat(']', {0}))", depth);
  };
  rig.Source("CREATE TABLE t (id INT PRIMARY KEY, doc LONGTEXT); INSERT INTO t VALUES (1, " + nested(5000) + ")");
  if (GetParam()) rig.pipeline.CatchUp();
  rig.Source("INSERT INTO t VALUES (77, " + nested(100'000) + ")");
  ExpectRefusal({"column doc", "(77)", "nested more than 5000 deep", "needs the type text"});
  ExpectEqualWith("columns: {doc: {type: text}}", "id, doc");
}

// Each byte of this character takes three in UTF-8.
TEST_P(LimitsBy, RowOverAGigabyte) {
  if (!IsLongForm()) GTEST_SKIP() << "it needs BINLOGSYNC_BOUNDS";
  rig.Source(
      "CREATE TABLE t (id INT PRIMARY KEY, big LONGTEXT CHARSET latin1) ENGINE MyISAM;"
      "INSERT INTO t VALUES (77, repeat(repeat(_latin1 x'80', 1048576), 342))");
  ExpectRefusal({"column big", "(77)", "limit is 1023 MB", ".t.exclude_columns"});
  ExpectEqualWith("exclude_columns: [big]", "id");
}

TEST_F(Limits, JsonbOver256Megabytes) {
  if (!IsLongForm()) GTEST_SKIP() << "it needs BINLOGSYNC_BOUNDS";
  PipelineSettings as_jsonb = rig.settings;
  as_jsonb.top_level.emplace_back("tables: {t: {columns: {doc: {type: jsonb}}}}");
  rig.pipeline.Configure(as_jsonb);
  rig.pipeline.CatchUp();
  rig.Source(
      "CREATE TABLE t (id INT PRIMARY KEY, doc LONGTEXT) ENGINE MyISAM;"
      "INSERT INTO t VALUES (77, concat('\"', repeat(repeat('x', 1048576), 256), '\"'))");
  ExpectRefusal({"column doc", "(77)", "256 MB", "needs the type text"});
  ExpectEqualWith("columns: {doc: {type: text}}", "id, doc");
}

// The two images of the update are over a gigabyte; the binlog has them compressed.
TEST_F(Limits, ChangeTooLargeToStageIsCopied) {
  if (!IsLongForm()) GTEST_SKIP() << "it needs BINLOGSYNC_BOUNDS";
  rig.Source(
      "CREATE TABLE t (id INT PRIMARY KEY, big LONGBLOB COMPRESSED) ENGINE MyISAM;"
      "INSERT INTO t VALUES (1, repeat(repeat('x', 1048576), 501))");
  rig.settings.top_level.emplace_back("tables: {t: {exclude_columns: [big]}}");
  rig.pipeline.Configure(rig.settings);
  rig.pipeline.CatchUp();
  rig.Source("UPDATE t SET id = 2");
  const Outcome outcome = rig.pipeline.Run({"run", "--until-caught-up"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "too large to stage", outcome.output);
  rig.ExpectEqual("t", "id");
}

TEST_F(Limits, DroppedColumnsCountUntilAResync) {
  rig.Source("CREATE TABLE t (id INT PRIMARY KEY" + ForEach(1599, ", c{} TINYINT") +
             ") ENGINE MyISAM;"
             "INSERT INTO t (id) VALUES (1)");
  rig.pipeline.CatchUp();
  rig.Source("ALTER TABLE t DROP c0; ALTER TABLE t ADD fresh INT DEFAULT 7");
  ExpectRefusal({"at most 1600 columns, dropped ones included", "binlogsync resync"});
  EXPECT_EQ(rig.pipeline.Run({"resync", "t"}).status, 0);
  ExpectEqualWith("", "id, fresh");
}

}  // namespace
}  // namespace binlogsync::test
