#include "common/config/my_cfg.h"

#include "common/config/mapping.h"
#include "common/model/error.h"
#include "tests/dropin/folder.h"

namespace binlogsync::test {
namespace {

constexpr const char* kMyCfg = R"([src.mysql]
host = "127.0.0.1"
port = "3307"
user = "etl"
password = "p@ss/${w} ;\"%41"
db = "library"
binlogfile = "bin.000007"
binlogfile_offset = "0"
[local.pgsql]
connect_string = "dbname=stage port=5888 user=stager password=hush1"
[desc.pgsql]
connect_string = "host=127.0.0.1 dbname=dw port=5433 user=gp password='hush 2' sslmode=disable"
target_schema = "lake"
ignore_copy_error_count_each_table = "3"
[binlogloader]
loader_table_list = "list.txt"
load_batch = 10
load_batch_gap = 7
)";
constexpr const char* kList = "Books\nloans :\nreaders : select * from members\n";

std::string Replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

class MyCfg : public testing::Test {
 protected:
  std::filesystem::path Saved(const std::string& config, const std::string& list = kList) {
    WriteFile(files_ / "my.cfg", config);
    WriteFile(files_ / "list.txt", list);
    return files_ / "my.cfg";
  }

  std::string Yaml(const std::string& config, const std::string& list = kList) try {
    return TranslateMyCfg(Saved(config, list), ConfigUse::kReplicate, Passwords::kIncluded);
  } catch (const Error& error) {
    return error.Describe();
  }

 private:
  ScratchDirectory files_;
};

TEST_F(MyCfg, GivesEverySetting) {
  const Config config = LoadConfig(Saved(kMyCfg));
  EXPECT_EQ(config.source.address.port, 3307);
  EXPECT_EQ(config.source.address.password, "p@ss/${w} ;\"%41");
  EXPECT_EQ(config.source.selection, (Selection{{"library"}, {"Books", "loans", "members"}}));
  EXPECT_EQ(config.tables.at("members").target_name, "readers");
  EXPECT_EQ(config.source.start_at.value().file, "bin.000007");
  EXPECT_EQ(config.source.start_at.value().offset, 4);
  EXPECT_EQ(config.staging.connection, "dbname='stage' password='hush1' port='5888' user='stager'");
  EXPECT_EQ(config.target.connection,
            "dbname='dw' host='127.0.0.1' password='hush 2' port='5433' sslmode='disable' user='gp'");
  EXPECT_EQ(config.target.schema, "lake");
  EXPECT_EQ(config.target.existing, ExistingTables::kAdopt);
  EXPECT_EQ(config.target.batch_bytes, 10 << 20);
  EXPECT_EQ(config.target.batch_interval, std::chrono::seconds(7));
  EXPECT_EQ(config.mysql2pgsql.ignored_errors, 3);
}

TEST_F(MyCfg, ReadsFilesAsPeopleSaveThem) {
  const std::string expected = Yaml(kMyCfg);
  ASSERT_TRUE(expected.starts_with("source:")) << expected;
  const std::vector<std::pair<std::string, std::string>> changes{
      {"\n", "\r\n"},
      {"\n", "\r"},
      {"\n", " \t\n\n  "},
      {"\n", "\n\u2013a remark = 1\n; another\n# \xB1\xB8\xD7\xA2\n"},
      {"\"\n", "\" --a \"remark\"\n"},
      {"= 7", "=\u00A07 ; seconds"},
      {"= \"", "= \u201C"},
      {"\"\n", "\u201D\n"},
      {"\"3307\"", "3307"},
      {"\"lake\"", "'lake'"},
      {"[src.mysql]\nhost", "\xEF\xBB\xBF[SRC.MySQL]\nHOST"},
      {"[local.pgsql]", "a stray line\ndb = \"second\"\n[local.pgsql]"},
      {"Books", "\xEF\xBB\xBF`Books`  # note: the catalogue\nBooks"},
      {"members", "members;"},
  };
  for (const auto& [from, to] : changes) {
    EXPECT_EQ(Yaml(Replaced(kMyCfg, from, to), Replaced(kList, from, to)), expected) << to;
  }
  std::string wide = "\xFF\xFE";
  for (const char character : std::string(kMyCfg)) wide += {character, '\0'};
  EXPECT_EQ(Yaml(wide), expected);
}

TEST_F(MyCfg, NamesWhatIsWrongButNoPassword) {
  const std::vector<std::array<std::string, 3>> faults{
      {"[desc.pgsql]", "[dest.pgsql]", "connect_string is missing under [desc.pgsql]"},
      {"\"3307\"", "\"33o7\"", "line 3: port must be a whole number"},
      {"\"etl\"", "\"etl", "line 4: the value has no closing quote"},
      {"password = ", "password = hush3 #", "line 5: it is not clear"},
      {"\"library\"", "\"\xCD\xBC\xCA\xE9\"", "line 6: holds bytes that are not UTF-8"},
      {"binlogfile =", "binlogfile:", "line 7: expected = after binlogfile"},
      {"bin.000007", "bin", "line 7: expected a file name"},
      {"'hush 2'", "hush hush", "line 12: the connection string is malformed"},
      {"\"list.txt\"", "\"other.txt\"", "cannot read"},
      {kList, "\n# none\n", "list.txt names no table"},
      {"Books", "Books, shelves", "list.txt, line 1: expected one table name"},
      {"select *", "select id", "list.txt, line 3: only mysql2pgsql can copy"},
  };
  for (const auto& [from, to, message] : faults) {
    const std::string said = Yaml(Replaced(kMyCfg, from, to), Replaced(kList, from, to));
    EXPECT_TRUE(Holds(said, message) && !Holds(said, "hush")) << said;
  }
}

TEST_F(MyCfg, ImportsAsTheSameConfigWithoutPasswords) {
  const std::string yaml = OutputOf({.words = {PROGRAM_DIRECTORY "/binlogsync", "import", Saved(kMyCfg)}});
  EXPECT_FALSE(Holds(yaml, "hush") || Holds(yaml, "ss%2F")) << yaml;
  setenv("SOURCE_PASSWORD", "p@ss", 1);
  setenv("STAGING_PASSWORD", "hush1", 1);
  setenv("TARGET_PASSWORD", "hush 2", 1);
  const Config imported = ParseConfig(yaml);
  const Config direct = LoadConfig(Saved(kMyCfg));
  EXPECT_EQ(imported.source.address.password, "p@ss");
  EXPECT_EQ(imported.staging.connection, direct.staging.connection);
  EXPECT_EQ(imported.target.connection, direct.target.connection);
  EXPECT_EQ(MappingFingerprint(imported), MappingFingerprint(direct));
}

}  // namespace
}  // namespace binlogsync::test
