// The SQL for Greenplum, with no server.

#include <gtest/gtest.h>

#include "common/config/load.h"
#include "common/config/mapping.h"
#include "target/postgres/row_sql.h"

namespace binlogsync::postgres {
namespace {

// What follows the columns of shop.t, or the refusal. The arguments are `greenplum` sections.
std::string ClausesOf(const std::string& for_all, const std::string& for_table) try {
  const Config config = ParseConfig(
      "source: {url: 'mysql://cdc@127.0.0.1/shop'}\ntarget: {url: 'postgresql://etl@127.0.0.1/dw', greenplum: {" +
          for_all + "}}\ntables: {t: {greenplum: {" + for_table + "}}}",
      "c.yaml");
  const Table table{
      .name = {"shop", "t"},
      .columns = {{.name = "id", .length = 4, .nullable = false}, {.name = "Da\"y", .type = ColumnType::kDate}},
      .indexes = {{"PRIMARY", IndexKind::kPrimary, {{"id"}}}}};
  return PlacementClauses(MapTable(config, table));
} catch (const Error& error) {
  EXPECT_EQ(error.code(), ErrorCode::kConfig);
  return error.what();
}

TEST(GreenplumSql, SettingsBecomeClausesOrAreRefused) {
  const std::vector<std::array<std::string, 3>> cases{
      {"", "", R"(WITH (appendonly = false) DISTRIBUTED BY ("id"))"},
      {"storage: column", "", "(appendonly = true, orientation = column, compresstype = zlib, compresslevel = 1)"},
      {"storage: row, compression: zstd", "storage: row, compression_level: 5",
       "row, compresstype = zstd, compresslevel = 5)"},
      {"storage: column, compression: rle_type", "storage: row", "row, compresstype = zlib"},
      {"storage: column", "storage: heap", "(appendonly = false)"},
      {"", "storage: row, compression: none", "compresstype = none) DIS"},
      {"distribution: replicated", "", "DISTRIBUTED REPLICATED"},
      {"distribution: replicated", "distribution: random", "DISTRIBUTED RANDOMLY"},
      {"distribution: replicated", R"(distributed_by: ['da"y', id])", R"(DISTRIBUTED BY ("Da""y", "id"))"},
      {"distribution: replicated", "partitions: {column: id, start: 0, end: \"9'\", every: 3}",
       R"(BY ("id") PARTITION BY RANGE ("id") (START (E'0'::integer) END (E'9'''::integer) EVERY (E'3'::integer), DEFAULT PARTITION other))"},
      {"", R"(partitions: {column: 'Da"y', start: 2020-01-01, end: 2021-01-01, every: 1 month})",
       "END (E'2021-01-01'::date) EVERY (E'1 month'::interval)"},
      {"", "distributed_by: nope", "shop.t has no column nope"},
      {"", "compression: zlib", "only append-optimized"},
      {"", "storage: row, compression: rle_type", "compresses columns"},
      {"", "partitions: {column: id}", "needs column, start, end and every"},
      {"", "distribution: random, distributed_by: id", "disagree"},
      {"distributed_by: id", "", "distributed_by"},
  };
  for (const auto& [for_all, for_table, part] : cases) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, part, ClausesOf(for_all, for_table));
  }
}

// (id integer, f real) with a column of the user's, distributed by id.
BoundTable Bound(const Places& key) {
  return {.sql_name = "s.t",
          .columns = {{"id", {"id", 1, "integer", "integer", true}, {"integer", 23}},
                      {"f", {"f", 2, "real", "real"}, {"real", 700}}},
          .key = key,
          .extra_columns = {{"note", 3, "text", "text"}},
          .placement = {Placement::Spread::kByColumns, {1}}};
}

TEST(GreenplumSql, RowsWaitInATemporaryTableWithTheUsersColumns) {
  const HoldingSql sql(Bound({0}));
  EXPECT_EQ(sql.create, "CREATE TEMP TABLE " + sql.name +
                            " (number bigint, c0 integer, c1 real, c2 text) "
                            "WITH (appendonly = false) ON COMMIT DELETE ROWS DISTRIBUTED RANDOMLY");
  EXPECT_EQ(
      sql.hold,
      "INSERT INTO " + sql.name +
          " SELECT s.number, CASE substr(s.mask, 1, 1) WHEN '1' THEN s.c0 ELSE t.id END, "
          "CASE substr(s.mask, 2, 1) WHEN '1' THEN s.c1 ELSE t.f END, t.\"note\" FROM s.t t, unnest($1::integer[], "
          "$2::real[], $3::integer[], $4::text[]) WITH ORDINALITY s(c0, c1, k0, mask, number) WHERE t.id = s.k0");
  EXPECT_EQ(sql.remove, "DELETE FROM s.t t USING unnest($1::integer[]) s(c0) WHERE t.id = s.c0");
  EXPECT_EQ(sql.put_back, "INSERT INTO s.t (id, f, \"note\") SELECT c0, c1, c2 FROM " + sql.name);
  EXPECT_EQ(HoldingSql(Bound({})).name, sql.name);
}

TEST(GreenplumSql, CopiesAreToldApartBySegmentAndFloatsByTheirBits) {
  const std::string sql = DeleteCopiesSql(Bound({}), /*few_rows=*/false);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "(d.gp_segment_id, d.tableoid, d.ctid) IN", sql);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "ARRAY[float8send(t.f)::text] = ARRAY[float8send(s.c1)::text]", sql);
  EXPECT_EQ(HoldingSql(Bound({})).hold.find("ctid"), std::string::npos);
}

TEST(GreenplumSql, TheLoaderChecksAKeyThatNoIndexCanEnforce) {
  using enum Placement::Spread;
  const std::vector<std::pair<Placement, bool>> cases{{{kNone}, false},
                                                      {{kByColumns, {1}}, false},
                                                      {{kReplicated}, false},
                                                      {{kByColumns, {1, 2}}, true},
                                                      {{kRandom}, true},
                                                      {{.spread = kReplicated, .append_optimized = true}, true},
                                                      {{kByColumns, {1}, false, true}, true}};
  for (const auto& [placement, is_checked] : cases) {
    BoundTable table = Bound({0});
    table.placement = placement;
    EXPECT_FALSE(table.needs_key_check()) << "no two integers merge";
    table.columns[0].merge_mark = "";
    EXPECT_EQ(table.needs_key_check(), is_checked);
  }
  EXPECT_EQ(SharedKeySql(Bound({0})),
            "SELECT ROW(t.id)::text FROM s.t t, unnest($1::integer[]) s(c0) WHERE t.id = s.c0 GROUP BY t.id HAVING "
            "count(*) > 1 LIMIT 1");
}

}  // namespace
}  // namespace binlogsync::postgres
