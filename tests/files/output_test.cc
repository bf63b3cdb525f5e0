// What the files look like, and how the target treats its directory and standard output.

#include <fmt/core.h>

#include <set>

#include "tests/files/fixture.h"

namespace binlogsync::test {
namespace {

namespace fs = std::filesystem;

class Output : public FilesFixture {
 protected:
  // Copies into a new directory.
  Outcome Snapshot(const std::string& files) {
    out = scratch / std::to_string(++runs_);
    return Pipeline(Settings(files)).Run({"snapshot"});
  }

  // Runs to the end with standard output led on as `redirection` says.
  Outcome Print(const std::string& redirection) {
    WriteFile(scratch / "c.yaml", fmt::format("state_directory: state\nsource: {{url: '{}'}}\nstaging: {{url: '{}'}}\n"
                                              "target: {{url: 'stdout:'}}",
                                              source.Url(database), staging));
    return RunCommand(
        {.words = {"bash", "-c", R"(cd "$1"; set -o pipefail; "$0" run --until-caught-up -c c.yaml )" + redirection,
                   BINLOGSYNC_PROGRAM, scratch.path()}});
  }

 private:
  int runs_ = 0;
};

TEST_F(Output, ValuesArePrintedAsDocumented) {
  Source(R"(SET time_zone = '+00:00';
    CREATE TABLE t (u BIGINT UNSIGNED, d DECIMAL(4,2), f FLOAT, b BIT(4), y YEAR, day DATE, dt DATETIME(6),
                    ts TIMESTAMP NULL, tm TIME, s TEXT, e ENUM('x'), raw BINARY(2), g POINT, n INT);
    INSERT INTO t VALUES (18446744073709551615, 1.5, 0.1, 5, 0, '2020-00-31', '2020-01-02 15:04:05.000006',
                          '2021-07-01 20:00:00', '-30:00:01', 'é,"\n', 'x', 'A', POINT(0, 0), NULL))");
  const std::string point = "0101000000" + std::string(32, '0');
  const std::vector<std::pair<std::string, std::string>> expected{
      {"", R"({"u":18446744073709551615,"d":"1.50","f":0.1,"b":5,"y":0,"day":"2020-00-31",)"
           R"("dt":"2020-01-02 15:04:05.000006","ts":"2021-07-01 20:00:00","tm":"-30:00:01","s":"é,\"\n","e":"x",)"
           R"("raw":"4100","g":")" +
               point + "\",\"n\":null}\n"},
      {"format: csv, null_text: x, time_zone: America/New_York, date_format: d/M/yy, "
       "datetime_format: \"yyyy-MM-dd'T'hh:mm:ss.SSSXXX\"",
       "u,d,f,b,y,day,dt,ts,tm,s,e,raw,g,n\n18446744073709551615,1.50,0.1,5,0,31/0/20,2020-01-02T03:04:05.000+00:00,"
       "2021-07-01T04:00:00.000-04:00,-30:00:01,\"é,\"\"\n\",\"x\",4100," +
           point + ",x\n"},
      {"format: text, delimiter: ',;', null_text: '', encoding: latin1, time_zone: '+08:00'",
       "18446744073709551615,;1.50,;0.1,;5,;0,;2020-00-31,;2020-01-02 15:04:05.000006,;2021-07-02 04:00:00,;-30:00:01,;"
       "\xE9\\,\"\\n,;x,;4100,;" +
           point + ",;\n"},
  };
  for (const auto& [files, rows] : expected) {
    const Outcome outcome = Snapshot(files);
    ASSERT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_EQ(RowsOf("t"), rows);
  }
}

TEST_F(Output, ACharacterThatTheEncodingLacksStopsOrIsRecorded) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, s TEXT); INSERT INTO t VALUES (1, '亅')");
  Pipeline pipeline(Settings("format: csv, encoding: gbk, delimiter: '|'"));
  pipeline.CatchUp();
  EXPECT_EQ(RowsOf("t"), "id|s\n1|\"\x81|\"\n");
  const std::vector<std::string> before = NumberedFiles(out);
  Source("INSERT INTO t VALUES (2, 'fits'), (3, 'a😀')");
  const Outcome stopped = pipeline.Run({"run", "--until-caught-up"});
  EXPECT_EQ(stopped.status, 1);
  EXPECT_HAS(stopped.output, "column s, key (3): a value has a character that gbk lacks");
  EXPECT_EQ(NumberedFiles(out), before);

  pipeline.Configure(Settings("format: csv, encoding: gbk, delimiter: '|', unencodable: substitute"));
  pipeline.CatchUp();
  EXPECT_HAS(ReadFile(out / NumberedFiles(out).back()), "|t|3|\"a?\"\n");
  EXPECT_HAS(ReadFile(*fs::directory_iterator(out / "altered_values")),
             R"x("key":"(3)","column":"s","original":"61f09f9880")x");

  Source("CREATE TABLE k (s VARCHAR(9) PRIMARY KEY); INSERT INTO k VALUES ('😀')");
  EXPECT_HAS(pipeline.Run({"run", "--until-caught-up"}).output, "a key takes no substitute");
}

TEST_F(Output, WhatCannotWorkIsRefusedBeforeAnythingIsWritten) {
  for (const auto& [files, message] : std::vector<std::pair<std::string, std::string>>{
           {"encoding: utf16", "the encoding utf16 is not supported"},
           {"format: csv, delimiter: '\\t'", "delimiter cannot be told from values"},
           {"format: csv, null_text: 'a,b'", "null_text holds the delimiter"},
           {"format: sql, time_zone: UTC", "time_zone does not apply to SQL"},
           {"time_zone: Mars/Olympus", "Mars/Olympus is not known"},
           {"date_format: YYYY-MM-DD", "YYYY in the date format"}}) {
    const Outcome outcome = Snapshot(files);
    EXPECT_EQ(outcome.status, 2) << files;
    EXPECT_HAS(outcome.output, message);
    EXPECT_FALSE(fs::exists(out)) << files;
  }
  Pipeline pipeline(Settings(""));
  EXPECT_HAS(pipeline.Run({"verify"}).output, "verify needs a database");
  EXPECT_HAS(pipeline.Run({"check"}).output, out.string() + " can be written");
  EXPECT_FALSE(fs::exists(out));
}

TEST_F(Output, ADirectoryIsPrivateAndHoldsEveryName) {
  const std::string long_name = "ééééééééééééééééééééééééééééééé/../../../../../";
  Source("CREATE TABLE `../up` (id INT); INSERT INTO `../up` VALUES (1)");
  Source("CREATE TABLE t (id INT); INSERT INTO t VALUES (2)");
  PipelineSettings settings = Settings("");
  settings.target.emplace_back("schema: ..");
  settings.top_level.push_back("tables: {t: {target_name: '" + long_name + "'}}");
  Pipeline(settings).CatchUp();
  EXPECT_EQ(RowsOf("%2E%2E.%2E%2E%2Fup"), "{\"id\":1}\n");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 1);
  EXPECT_EQ(fs::status(out).permissions(), fs::perms::owner_all);
  for (const std::string& name : NumberedFiles(out)) EXPECT_EQ(fs::status(out / name).permissions(), fs::perms(0600));

  ASSERT_EQ(Snapshot("readers: group").status, 0);
  EXPECT_EQ(fs::status(out).permissions(), fs::perms(0750));
  EXPECT_EQ(fs::status(out / NumberedFiles(out).back()).permissions(), fs::perms(0640));
  EXPECT_EQ(fs::status(out / ".binlogsync").permissions(), fs::perms::owner_all);
}

TEST_F(Output, ACommittedFileWaitsForItsNameAndLeftoversGo) {
  Source("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)");
  Pipeline pipeline(Settings(""));
  pipeline.CatchUp();
  Reader reader({});
  ASSERT_EQ(Differs(reader), "");
  const fs::path next = out / fmt::format("{:012}.changes.jsonl", NumberedFiles(out).size() + 1);
  for (const std::string& name : NumberedFiles(out)) fs::remove(out / name);  // As a reader may.
  WriteFile(next, "the user's");
  WriteFile(out / ".binlogsync/stream/staged/torn", "{");
  Source("INSERT INTO t VALUES (1)");
  EXPECT_HAS(pipeline.Run({"run", "--until-caught-up"}).output, next.string() + " is in the way");
  EXPECT_EQ(pipeline.Run({"wait", "--timeout", "0"}).status, 1);
  EXPECT_EQ(ReadFile(next), "the user's");

  fs::rename(next, out / "mine");
  pipeline.CatchUp();
  EXPECT_EQ(Differs(reader), "");
  const std::string status = source.Run("SHOW MASTER STATUS");
  EXPECT_EQ(reader.position.substr(0, reader.position.find(':')), status.substr(0, status.find('\t')));
  EXPECT_TRUE(fs::is_empty(out / ".binlogsync/stream/staged"));
  EXPECT_EQ(ReadFile(out / "mine"), "the user's");
}

TEST_F(Output, ADirectoryHasOneLoaderAndOneForm) {
  Source("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
  Pipeline pipeline(Settings(""));
  pipeline.Start();
  pipeline.Wait();
  EXPECT_HAS(pipeline.Run({"snapshot"}).output, "another loader is running");
  EXPECT_EQ(pipeline.Run({"resync", "t"}).status, 0);
  pipeline.Wait();
  EXPECT_HAS(pipeline.Run({"status"}).output, "streaming");
  pipeline.Stop();
  Reader reader({});
  EXPECT_EQ(Differs(reader), "");
  EXPECT_EQ(reader.seen["rows"], 2);

  EXPECT_HAS(Pipeline(Settings("format: csv")).Run({"snapshot"}).output, "was started with other settings");
  PipelineSettings other = Settings("");
  other.top_level.emplace_back("name: other");
  EXPECT_HAS(Pipeline(other).Run({"snapshot"}).output, "belongs to the pipeline default");

  const fs::path state = out / ".binlogsync/stream/state.db";
  constexpr std::size_t kLastByteOfUserVersion = 63;
  WriteFile(state, ReadFile(state).replace(kLastByteOfUserVersion, 1, "\2"));
  EXPECT_HAS(pipeline.Run({"snapshot"}).output, "has format 2");
  fs::remove_all(out / ".binlogsync");
  EXPECT_HAS(pipeline.Run({"snapshot"}).output, "numbered files of which its state knows nothing");
}

TEST_F(Output, AJobAddsOrReplacesPlainRows) {
  Source("CREATE TABLE t (id INT PRIMARY KEY, s TEXT); INSERT INTO t VALUES (1, 'a'), (2, '😀')");
  const auto files_after = [&](const std::string& settings) {
    WriteFile(scratch / "job.yaml",
              fmt::format("source: {{url: '{}'}}\ntarget: {{url: 'file:out', files: {{format: csv, encoding: gbk}}}}\n"
                          "copy: {{tables: {{t: {{error_limit: 1, {}}}}}}}",
                          source.Url(database), settings));
    OutputOf({.words = {BINLOGSYNC_PROGRAM, "copy", scratch / "job.yaml"}});
    std::multiset<std::string> files;
    for (const auto& entry : fs::directory_iterator(out)) {
      if (entry.path().filename().string().starts_with(database + ".t.")) files.insert(ReadFile(entry));
    }
    return files;
  };
  using Files = std::multiset<std::string>;
  EXPECT_EQ(files_after("incremental: {column: id}"), Files({"id,s\n1,a\n"}));
  EXPECT_HAS(ReadFile(*fs::directory_iterator(out / "rejected_rows")), R"("row":{"id":"2","s":"😀"})");
  Source("INSERT INTO t VALUES (3, 'c')");
  EXPECT_EQ(files_after("incremental: {column: id}"), Files({"id,s\n1,a\n", "id,s\n3,c\n"}));
  EXPECT_EQ(files_after("mode: truncate"), Files({"id,s\n1,a\n3,c\n"}));
}

TEST_F(Output, StandardOutputLosesNothingToAClosedPipe) {
  Source("CREATE TABLE t (id INT, s TEXT); INSERT INTO t SELECT seq, REPEAT('s', 99) FROM seq_1_to_3000");
  const Outcome cut = Print("| head -c 5000 >> printed");
  EXPECT_EQ(cut.status, 2);
  EXPECT_HAS(cut.output, "the reader of standard output has closed it");
  Source("DELETE FROM t WHERE id > 10");
  const Outcome whole = Print(">> printed");
  ASSERT_EQ(whole.status, 0) << whole.output;
  Reader reader({});
  reader.ReadStandardOutput(ReadFile(scratch / "printed"));
  EXPECT_EQ(FirstDifference(ContentsOf(source, database, true), reader.contents()), "");
  EXPECT_EQ(reader.seen["insert"], 3000);
}

}  // namespace
}  // namespace binlogsync::test
