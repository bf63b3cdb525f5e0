#include "cli/jobs/bound_sql.h"
#include "cli/jobs/job_file.h"
#include "cli/jobs/parameters.h"
#include "cli/jobs/table_sheet.h"
#include "common/text/charset.h"
#include "tests/jobs/job_site.h"

namespace binlogsync::test {
namespace {

using Server = binlogsync::TargetKind;

std::string ErrorOf(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.code() == ErrorCode::kConfig ? error.Describe() : "";
  }
  return "";
}

TEST(JobParameters, AreSplitAsAShellWould) {
  const jobs::Parameters expected{{"a", "2"}, {"from", "2018-06-15 00:00:00"}, {"q", "it's = \"x\""}, {"e", ""}};
  EXPECT_EQ(jobs::ParseParameters({R"( -Da=1  -Dfrom='2018-06-15 00:00:00')", R"(-Dq="it's = \"x\"" -De=)"}, {"a=2"}),
            expected);
  for (const char* wrong : {"a=1", "-Da", "-D=1", "-Da='1", "-Dday=2018-06-15 00:00:00"}) {
    EXPECT_TRUE(Has(ErrorOf([&] { jobs::ParseParameters({wrong}, {}); }), "-p: ")) << wrong;
  }
}

TEST(JobParameters, StayDataInSql) {
  const jobs::Parameters values{{"s", R"(a'b\)"}, {"n", "-7"},       {"z", "007"}, {"t", "x`@table"},
                                {"d", "$$"},      {"l", "1, 'a,b'"}, {"m", "1,2"}};
  const jobs::NamedTable table{"\"s\".\"o'k\"", "o'k"};
  const std::vector<std::tuple<Server, std::string, std::string>> cases{
      {Server::kMysql, "a = ${s} AND b LIKE '%${s}' ;\n", R"(a = 'a''b\\' AND b LIKE '%a''b\\')"},
      {Server::kPostgres, R"(${s}, '\', '${s}', E'\'${s}')", R"('a''b\', '\', 'a''b\', E'\'a''b\\')"},
      {Server::kMysql, R"('it\'s ${n}', 1-${n}, ${z}, t_${z})", R"('it\'s -7', 1- -7, '007', t_007)"},
      {Server::kMysql, "`${t}` # it's ${unset}\n /* ' */ ${n} $${n}", "`x``@table` # it's ${unset}\n /* ' */ -7 ${n}"},
      {Server::kMysql, "a IN (${l}) OR ${n} <> b OR (a, b) = (${n}, ${n}) OR c BETWEEN ${n} AND ${n} LIMIT ${n}, ${n}",
       "a IN ('1', 'a,b') OR '-7' <> b OR (a, b) = ('-7', '-7') OR c BETWEEN '-7' AND '-7' LIMIT -7, -7"},
      {Server::kMysql, "SELECT ${n}, a = ${n} + 1, ${n} < ${n}", "SELECT -7, a = -7 + 1, -7 < '-7'"},
      {Server::kPostgres, "@table '@table' @tables a@table '${t}'", R"("s"."o'k" 'o''k' @tables a@table 'x`@table')"},
  };
  for (const auto& [server, sql, bound] : cases) EXPECT_EQ(jobs::BindSql(sql, server, values, &table), bound);
  const std::vector<std::tuple<Server, std::string, std::string>> refused{
      {Server::kMysql, "'${unset}'", "unset is not set"},
      {Server::kMysql, "t_${s}", "part of a name"},
      {Server::kMysql, "${1}", "malformed"},
      {Server::kMysql, "id IN (0, ${m})", "is a list"},
      {Server::kOdbc, "${s}", "backslash"},
      {Server::kPostgres, "DO $$ ${d} $$", "dollar quotes"}};
  for (const auto& each : refused) {
    EXPECT_TRUE(Has(ErrorOf([&] { jobs::BindSql(std::get<1>(each), std::get<0>(each), values); }), std::get<2>(each)));
  }
}

TEST(JobTableList, IsReadAsSpreadsheetsSaveIt) {
  const ScratchDirectory files;
  const auto read = [&](const std::string& contents) {
    WriteFile(files / "list.csv", contents);
    return jobs::ReadTableSheet(files / "list.csv", "gbk");
  };
  const std::string plain = "owner,table_name\r\nshop,订单\r\ncrm,a b\r\n";
  const std::vector<jobs::ListedSource> expected{{{"shop", "订单"}}, {{"crm", "a b"}}};
  for (const std::string& contents : std::vector<std::string>{
           plain, "\uFEFF" + plain, text::FromUtf8("gbk", plain).text, text::FromUtf8("utf16le", "\uFEFF" + plain).text,
           "shop;订单;;\r\r;;\rcrm;a b", "\"OWNER\"\t\"Table_Name\"\t\n\"shop\"\t 订单 \t\n\t\t\ncrm\t\"a b\"\n\n",
           "sep=;\nTables to move;;\nTABLE_NAME;note;Owner\n订单;\"x;\n\"\"y\"\"\";shop\na b;1,5;crm\n订单;;shop\n",
           "库名,表名\n`shop`,`订单`\ncrm,a b\n", "shop.`订单`\n`crm`.`a b`\n", "```csv\n" + plain + "```\n",
           "# remark\nshop.订单  # another\n\ncrm.a b\n"}) {
    EXPECT_TRUE(read(contents) == expected) << contents;
  }
  EXPECT_TRUE((read("owner;table_name\n;t\n") == std::vector<jobs::ListedSource>{{{"", "t"}}}));
  EXPECT_TRUE((read("t\nq : select a, b from t;\n") ==
               std::vector<jobs::ListedSource>{{{"", "t"}}, {{"", "q"}, "select a, b from t"}}));
  for (const auto& each : std::map<std::string, std::string>{{"owner,table_name\n", "names no table"},
                                                             {"owner,table_name\nshop,\n", "line 2"},
                                                             {"a,b,c\n", "line 1"},
                                                             {"a,\"b\n", "not closed"},
                                                             {"a,\xFF\xFF", "neither UTF-8 nor gbk"}}) {
    EXPECT_TRUE(Has(ErrorOf([&] { read(each.first); }), each.second));
  }
}

TEST(JobFile, NamesWhatIsWrong) {
  const ScratchDirectory files;
  for (const auto& each : std::map<std::string, std::string>{
           {"", "not a job"},
           {"copy: {tabels: [t]}", "line 3: copy.tabels: unknown key; the nearest valid one is 'tables'"},
           {"copy: {tables: []}", "names no table"},
           {"copy: {tables: {t: {where: 'a = ${unset}'}}}", "copy.tables.t.where: the parameter unset is not set"},
           {"copy: {tables: {t: {query: SELECT 1, where: a}}}", "do not apply to a query"},
           {"copy: {defaults: {error_limit: 101%}}", "a share such as 2%"},
           {"copy: {defaults: {incremental: {overlap: 1s}}}", "column is missing"}}) {
    WriteFile(files / "j.yaml",
              "source: {url: 'mysql://u@127.0.0.1/d'}\ntarget: {url: 'postgresql://u@127.0.0.1/d'}\n" + each.first);
    EXPECT_TRUE(Has(ErrorOf([&] { jobs::ReadJobFile(files / "j.yaml", {}); }), each.second));
  }
}

}  // namespace
}  // namespace binlogsync::test
