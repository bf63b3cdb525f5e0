#include <gtest/gtest.h>

#include "common/config/load.h"
#include "common/config/odbc_string.h"
#include "target/odbc/diagnostics.h"
#include "tests/support/scratch.h"

namespace binlogsync::test {
namespace {

Config WithTarget(const std::string& keys) {
  return ParseConfig("source: {url: 'mysql://u@127.0.0.1/shop'}\ntarget: {" + keys + "}", "binlogsync.yaml");
}

TEST(OdbcUrl, VariablesAndPasswordFilesStayOneValue) {
  const std::string password = "a;DSN=b}{ %41+@:";
  setenv("ODBC_TEST_SECRET", password.c_str(), 1);
  const ScratchDirectory files;
  WriteFile(files / "password", password + "\n");
  for (const std::string& keys : {std::string("url: 'odbc:DSN=dw;PWD=${ODBC_TEST_SECRET}'"),
                                  std::string("url: 'odbc: DSN = dw;;PWD={${ODBC_TEST_SECRET}}'"),
                                  "url: 'odbc:DSN=dw', password_file: " + (files / "password").string()}) {
    const Config config = WithTarget(keys + ", dialect: DM8");
    EXPECT_EQ(config.target.connection, "DSN=dw;PWD={a;DSN=b}}{ %41+@:};") << keys;
    EXPECT_EQ(OdbcString(config.target.connection).password(), password);
    EXPECT_EQ(config.target.dialect, "dm8");
    EXPECT_EQ(config.state_directory, WithTarget("url: 'odbc:DSN=dw'").state_directory);
  }
}

TEST(OdbcUrl, AMalformedOneIsRefusedAndNotRepeated) {
  for (const char* text :
       {"UID=u;PWD=hush", "DSN=d;PWD={hush", "DSN=d;PWD={hu}sh", "DSN=d;PWD=x;hush", "DSN=d;PWD=hush;pwd=x"}) {
    try {
      WithTarget("url: 'odbc:" + std::string(text) + "'");
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kConfig);
      EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "hush", error.Describe());
    }
  }
  EXPECT_THROW(WithTarget("url: 'postgresql://127.0.0.1/d', dialect: dm8"), Error);
  EXPECT_EQ(FindOdbcPassword("--target=odbc:DSN=d;Pwd ={a;b};UID=u"), "{a;b};UID=u");
}

TEST(OdbcDiagnostics, TellOutagesFromRefusalsAndQuoteNoValue) {
  using Fault = sql::DriverError::Fault;
  const std::vector<std::tuple<odbc::Diagnostic, bool, Fault, std::string>> cases{
      {{"HY000", 2013, "[ma-3.1.15]Lost connection"}, true, Fault::kOther, "Lost connection"},
      {{"40P01", 1, "ERROR: deadlock detected\nDETAIL: hush"}, true, Fault::kOther, "deadlock detected"},
      {{"HY000", -6407, "锁超时"}, true, Fault::kLocked, "锁超时"},
      {{"HY000", 0, "YAS-02024 lock wait timeout"}, true, Fault::kLocked, "YAS-02024 lock wait timeout"},
      {{"HY000", 0, "YAS-02030 unique constraint violated"},
       false,
       Fault::kDuplicate,
       "YAS-02030 unique constraint violated"},
      {{"23000", 1062, "[ma-3.1.15]Duplicate entry 'it's hush' for key 'k'"},
       false,
       Fault::kDuplicate,
       "Duplicate entry"},
      {{"22003", 1264, "[ma-3.1.15]Out of range value for column 'n'"},
       false,
       Fault::kRow,
       "Out of range value for column 'n'"},
      {{"22P02", 1, "ERROR: invalid input syntax for type uuid: \"hush\""},
       false,
       Fault::kRow,
       "invalid input syntax for type uuid"},
      {{"01004", 0, "String data, right truncated"}, false, Fault::kRow, "String data, right truncated"},
      {{"28000", 0, "bad login PWD=secret"}, false, Fault::kOther, "bad login PWD=***"},
  };
  for (const auto& [diagnostic, is_transient, fault, text] : cases) {
    const sql::DriverError error = odbc::ErrorOf(diagnostic, "secret", /*carried_rows=*/true);
    EXPECT_EQ(IsTransient(error.code()), is_transient) << text;
    EXPECT_EQ(error.fault(), fault) << text;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "target: " + text + " (SQLSTATE", error.what());
  }
}

}  // namespace
}  // namespace binlogsync::test
