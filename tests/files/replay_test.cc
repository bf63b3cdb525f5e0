// The output, applied in order, gives the source's rows.

#include <fmt/core.h>

#include <set>

#include "tests/files/fixture.h"

namespace binlogsync::test {
namespace {

// 乗 and 亅 end in the bytes of \ and | in GBK.
constexpr const char* kShop = R"(
  CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(30), price DECIMAL(8,2), at TIMESTAMP(3) NULL, raw BLOB);
  INSERT INTO item VALUES (1, 'a,b|c\t"d"\r\n\\', 1.5, '2020-02-29 01:02:03.4', X'00FF5C'), (2, '', NULL, NULL, ''),
    (3, NULL, 0, 0, NULL), (4, '\\N', -1, NULL, NULL), (5, '乗亅乗', 2, NULL, NULL), (6, 'x\0y', 3, NULL, NULL);
  CREATE TABLE log (what VARCHAR(9), day DATE);
  INSERT INTO log VALUES ('a', '2020-00-00'), ('a', '2020-00-00'), ('A ', NULL), ('A', NULL);
  CREATE TABLE parent (code VARCHAR(9) PRIMARY KEY);
  CREATE TABLE child (id INT PRIMARY KEY, code VARCHAR(9), note TEXT,
    FOREIGN KEY (code) REFERENCES parent (code) ON DELETE CASCADE ON UPDATE CASCADE);
  CREATE TABLE leaf (id INT PRIMARY KEY, child INT, FOREIGN KEY (child) REFERENCES child (id) ON DELETE SET NULL);
  INSERT INTO parent VALUES ('abc'), ('big'), ('stays');
  INSERT INTO child VALUES (1, 'ABC', 'one'), (2, 'stays', 'two');
  INSERT INTO child SELECT seq, 'big', REPEAT('n', 300) FROM seq_10_to_300;
  INSERT INTO leaf VALUES (1, 1), (2, 20);
  CREATE TABLE late (id INT PRIMARY KEY, code VARCHAR(9));
  INSERT INTO late VALUES (1, 'stays');)";

constexpr const char* kDescribedChanges = R"(
  UPDATE item SET name = CONCAT(name, '亅') WHERE id > 3; UPDATE item SET id = 7 WHERE id = 1;
  DELETE FROM item WHERE id = 2; DELETE FROM log WHERE what = 'a' AND day IS NOT NULL LIMIT 1;
  DELETE FROM log WHERE LENGTH(what) = 1 AND day IS NULL;
  UPDATE parent SET code = 'new' WHERE code = 'abc'; DELETE FROM parent WHERE code = 'big';
  ALTER TABLE child ADD n INT NOT NULL DEFAULT 4 FIRST, CHANGE note remark MEDIUMTEXT;
  UPDATE parent SET code = 'newer' WHERE code = 'new';
  ALTER TABLE item DROP raw, MODIFY id BIGINT AFTER price; INSERT INTO item (id) VALUES (8);
  CREATE TABLE ghost LIKE item; INSERT INTO ghost SELECT * FROM item WHERE id > 3;
  RENAME TABLE item TO old, ghost TO item; DELETE FROM old WHERE id = 3;
  RENAME TABLE old TO x, log TO old, x TO log; RENAME TABLE log TO gone; DROP TABLE gone;
  CREATE TABLE log (id INT); INSERT INTO log VALUES (1); TRUNCATE log; INSERT INTO log VALUES (2), (2);)";

constexpr const char* kChangesThatNeedCopies = R"(
  ALTER TABLE late ADD FOREIGN KEY (code) REFERENCES parent (code) ON UPDATE CASCADE;
  ALTER TABLE old MODIFY day DATETIME;
  SET binlog_row_image = MINIMAL; UPDATE item SET price = 9 WHERE id = 4;)";

constexpr const char* kChangesOfKeptRows = R"(
  UPDATE parent SET code = 'moved' WHERE code = 'stays';
  SET binlog_row_image = MINIMAL; UPDATE item SET price = 8 WHERE id = 7;
  BEGIN; UPDATE item SET id = 0 WHERE id = 4; UPDATE item SET id = 4 WHERE id = 5;
  UPDATE item SET id = 5 WHERE id = 0; COMMIT;)";

// Pipes the files that are new to the client, which is not told their encoding.
void ReplaySql(MySqlServer& server, const std::filesystem::path& directory, std::size_t& files_read) {
  std::string script = "SET sql_log_bin = 0;\n";
  for (const auto names = NumberedFiles(directory); files_read < names.size(); ++files_read) {
    script += Unpacked(directory / names[files_read]);
  }
  server.Run(script);
}

struct Form {
  Reader::Dialect dialect;
  std::string settings;
};

void PrintTo(const Form& form, std::ostream* out) { *out << form.dialect.format; }

class Replay : public FilesFixture, public testing::WithParamInterface<Form> {};

TEST_P(Replay, GivesTheSourcesRowsAfterEveryKindOfChange) {
  const auto& [dialect, files] = GetParam();
  PipelineSettings settings =
      Settings(fmt::format("format: {}, encoding: {}, {}", dialect.format, dialect.encoding, files));
  settings.target.push_back("schema: " + database + "_copy");
  Pipeline pipeline(settings);
  Reader reader(dialect);
  std::size_t files_read = 0;
  const auto differs_after = [&, is_sql = dialect.format == "sql"](const std::string& script) {
    Source(script);
    pipeline.CatchUp();
    if (!is_sql) return Differs(reader);
    ReplaySql(source, out, files_read);
    return FirstDifference(ContentsOf(source, database, false), ContentsOf(source, database + "_copy", false));
  };
  const auto copies = [&] {
    return std::ranges::count_if(NumberedFiles(out),
                                 [](const auto& name) { return name.find(".changes.") == name.npos; });
  };
  ASSERT_EQ(differs_after(kShop), "");
  EXPECT_EQ(copies(), 6);
  ASSERT_EQ(differs_after(kDescribedChanges), "");
  EXPECT_EQ(copies(), 6) << "the binlog and the kept rows describe these changes";
  ASSERT_EQ(differs_after(kChangesThatNeedCopies), "");
  const auto copied = copies();
  ASSERT_EQ(differs_after(kChangesOfKeptRows), "");
  EXPECT_EQ(copies(), copied) << "a table is copied only once to keep its rows";
  EXPECT_TRUE(std::filesystem::is_empty(out / ".binlogsync/stream/staged"));
}

INSTANTIATE_TEST_SUITE_P(Of, Replay,
                         testing::Values(Form{{"jsonl"}, ""},
                                         Form{{"csv", '|', "GBK"}, "delimiter: '|', compression: gzip"},
                                         Form{{"text", '|', "GBK"}, "delimiter: '|', compression: bzip2"},
                                         Form{{"sql", ',', "GBK"}, ""}),
                         [](const auto& each) { return each.param.dialect.format; });

class SqlCases : public testing::TestWithParam<Flavour> {};

// All the cases of tests/cases at once, each in a database of its own.
TEST_P(SqlCases, ReplayIntoARealServer) {
  SKIP_UNLESS_INSTALLED(GetParam());
  if (GetParam() != Flavour::kMariaDb && NumberFromEnvironment("BINLOGSYNC_ALL_PAIRS", 0) == 0) {
    GTEST_SKIP() << "scripts/test-long runs it";
  }
  MySqlServer& server = SharedMySql(GetParam(), BankOptions());
  std::map<std::string, std::filesystem::path> cases;
  std::string listed;
  std::string mapped;
  for (const auto& file : std::set<std::filesystem::path>(std::filesystem::directory_iterator(CASE_DIRECTORY), {})) {
    const std::string text = ReadFile(file);
    const std::size_t start = text.find("-- servers:");
    if (text.find(ToString(GetParam()), start) > text.find('\n', start)) continue;
    const std::string& database = cases.emplace(server.CreateDatabase(), file).first->first;
    listed += database + ", ";
    mapped += fmt::format("{0}: {{target_schema: {0}_copy}}, ", database);
  }
  const ScratchDirectory out;
  Pipeline pipeline({server.Url(""),
                     "file://" + out.path().string(),
                     NewStaging(),
                     {"databases: [" + listed + "]"},
                     {"files: {format: sql}"},
                     {},
                     {"databases: {" + mapped + "}"}});
  std::size_t files_read = 0;
  for (const bool is_stream : {false, true}) {
    for (const auto& [database, file] : cases) {
      const std::string text = ReadFile(file);
      const std::size_t split = text.find("\n-- stream\n");
      server.Run(is_stream ? text.substr(split) : text.substr(0, split), database);
    }
    pipeline.CatchUp();
    ReplaySql(server, out.path(), files_read);
    for (const auto& [database, file] : cases) {
      EXPECT_EQ(FirstDifference(ContentsOf(server, database, false), ContentsOf(server, database + "_copy", false)), "")
          << file.stem() << (is_stream ? " after the stream" : " after the copy");
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, SqlCases, testing::Values(Flavour::kMariaDb, Flavour::kMySql84),
                         [](const auto& each) { return TestName(each.param); });

TEST(SqlFiles, OfOneServerLoadIntoTheOther) {
  SKIP_UNLESS_INSTALLED(Flavour::kMySql84);
  MySqlServer& mysql = SharedMySql(Flavour::kMySql84, BankOptions());
  MySqlServer& mariadb = SharedMySql(Flavour::kMariaDb, BankOptions());
  for (const auto& [from, to, columns] :
       {std::tuple(&mysql, &mariadb, "k VARCHAR(5) COLLATE utf8mb4_0900_as_cs, v JSON, w ENUM('x')"),
        std::tuple(&mariadb, &mysql,
                   "k VARCHAR(5) COLLATE utf8mb4_nopad_bin, v TEXT COLLATE latin1_nopad_bin, w INET6")}) {
    const std::string database = from->CreateDatabase();
    const std::string copy = database + "_crossed";
    const ScratchDirectory out;
    Pipeline pipeline({from->Url(database),
                       "file://" + out.path().string(),
                       NewStaging(),
                       {},
                       {"files: {format: sql}", "schema: " + copy}});
    from->Run(
        fmt::format(
            "CREATE TABLE t ({}, PRIMARY KEY (k)); INSERT INTO t (k, v) VALUES ('a', '1'), ('A', '2'), ('a ', '3');"
            "CREATE TABLE bag AS SELECT * FROM t",
            columns),
        database);
    pipeline.CatchUp();
    from->Run("DELETE FROM t WHERE v = 2; DELETE FROM bag WHERE v = 2", database);
    pipeline.CatchUp();
    std::size_t files_read = 0;
    ReplaySql(*to, out.path(), files_read);
    for (const std::string table : {"t", "bag"}) {
      EXPECT_EQ(to->Run("SELECT HEX(k), v FROM " + table + " ORDER BY 1", copy), "61\t1\n6120\t3");
    }
    EXPECT_EQ(Unpacked(out.path() / NumberedFiles(out.path()).front()).find("bin."), std::string::npos)
        << "no position before the rows";
  }
}

using Killed = FilesFixture;

TEST_F(Killed, ADirectoryHasEachChangeOnce) {
  database += "_bank";
  Reader reader({});
  RunCrashTest({.source = source, .database = database, .settings = Settings(""), .difference = [&] {
                  return Differs(reader);
                }});
  EXPECT_EQ(reader.seen["truncate"] + reader.seen["drop"], 0);
}

}  // namespace
}  // namespace binlogsync::test
