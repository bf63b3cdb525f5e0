#pragma once

#include <gtest/gtest.h>

#include "tests/files/reader.h"
#include "tests/support/bank.h"

namespace binlogsync::test {

inline std::string NewStaging() {
  static PostgresServer server({"fsync=off"});
  return server.Url(server.CreateDatabase());
}

// A database of MariaDB's that goes to a directory.
class FilesFixture : public testing::Test {
 protected:
  // `files` is the inside of a YAML mapping in braces.
  [[nodiscard]] PipelineSettings Settings(const std::string& files) const {
    return {
        source.Url(database), "file://" + out.string(), staging, {}, {"batch_interval: 0s", "files: {" + files + "}"}};
  }

  void Source(const std::string& script) { source.Run(script, database); }

  std::string Differs(Reader& reader) {
    reader.ReadDirectory(out);
    return FirstDifference(ContentsOf(source, database, /*as_printed=*/true), reader.contents());
  }

  // Of the only file of a table's plain rows.
  std::string RowsOf(const std::string& table) {
    for (const std::string& name : NumberedFiles(out)) {
      if (name.find("." + table + ".") != std::string::npos) return Unpacked(out / name);
    }
    return "no file of " + table;
  }

  MySqlServer& source = SharedMySql(Flavour::kMariaDb, BankOptions());
  std::string database = source.CreateDatabase();
  std::string staging = NewStaging();
  ScratchDirectory scratch;
  std::filesystem::path out = scratch / "out";
};

#define EXPECT_HAS(whole, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, whole)

}  // namespace binlogsync::test
