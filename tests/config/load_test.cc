#include "common/config/load.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <sstream>

#include "common/model/error.h"
#include "tests/support/scratch.h"

namespace binlogsync {
namespace {

using Names = std::vector<std::string>;

// Four lines, the last inside `target`.
std::string WithUrls(const std::string& rest, const std::string& source = "mysql://cdc@db/shop",
                     const std::string& target = "postgresql://etl@wh/dw") {
  return "source:\n  url: " + source + "\ntarget:\n  url: " + target + "\n" + rest;
}

std::string RefusalOf(const std::string& yaml) {
  try {
    ParseConfig(yaml, "c.yaml");
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kConfig);
    return error.Describe();
  }
  return "accepted";
}

TEST(Load, TwoUrlsAreEnough) {
  const Config config =
      ParseConfig(WithUrls("", "mysql://cdc:p%40ss%2F+@[::1]:3307/商店", "postgres://etl:it's@wh/dw"));
  EXPECT_EQ(config.source.address.host, "::1");
  EXPECT_EQ(config.source.address.port, 3307);
  EXPECT_EQ(config.source.address.user, "cdc");
  EXPECT_EQ(config.source.address.password, "p@ss/+");
  EXPECT_EQ(config.source.selection.databases, Names{"商店"});
  EXPECT_EQ(config.target.connection, R"(dbname='dw' host='wh' password='it\'s' user='etl')");
  EXPECT_EQ(config.staging.connection, "");
  EXPECT_TRUE(config.state_directory.is_absolute());
}

TEST(Load, ReadsEveryKey) {
  const Config config = ParseConfig(R"yaml(
name: eu-1
state_directory: state
log_level: Warning
source:
  url: mariadb://cdc@/shop?socket=/run/my.sock&ssl-mode=REQUIRED&ssl-ca=/ca.pem
  server_id: 4294967295
  databases: [crm, shop_*]
  include: orders
  exclude: ["*_old"]
staging: {url: "postgresql://a:1,b:2/stage?sslmode=require", max_size: 1.5 GiB}
target:
  url: postgresql:///dw
  schema: raw
  lowercase: yes
  indexes: true
  zero_dates: null
  existing: truncate
  on_drop: keep
  types: {BIGINT UNSIGNED: "numeric(20, 0)", datetime: timestamp(3) with time zone, vector: "real[]"}
  batch_size: 64k
snapshot: {workers: 2}
databases: {crm: {target_schema: sales, actual_charset: GBK}}
tables:
  users: {exclude_columns: [secret], indexes: false, columns: {Bio: {actual_charset: utf8}}}
  crm.users: {target_name: people, target_schema: hr, existing: adopt, actual_charset: big5, columns: {bio: {type: text}}}
)yaml",
                                    "/etc/sync/c.yaml");
  EXPECT_EQ(config.name, "eu-1");
  EXPECT_EQ(config.state_directory, "/etc/sync/state");
  EXPECT_EQ(config.log_level, log::Level::kWarning);
  EXPECT_EQ(config.source.address.socket, "/run/my.sock");
  EXPECT_EQ(config.source.address.tls, mysql::TlsMode::kRequired);
  EXPECT_EQ(config.source.address.tls_ca, "/ca.pem");
  EXPECT_EQ(config.source.server_id, 4294967295U);
  EXPECT_EQ(config.source.selection, (Selection{{"shop", "crm", "shop_*"}, {"orders"}, {"*_old"}}));
  EXPECT_EQ(config.staging.connection, "dbname='stage' host='a,b' port='1,2' sslmode='require'");
  EXPECT_EQ(config.staging.max_bytes, 3U << 29);
  EXPECT_EQ(config.target.schema, "raw");
  EXPECT_TRUE(config.target.lowercase && config.target.indexes && config.target.zero_dates_as_null);
  EXPECT_EQ(config.target.existing, ExistingTables::kTruncate);
  EXPECT_EQ(config.target.on_drop, OnDrop::kKeep);
  EXPECT_EQ(config.target.types.at("bigint unsigned"), "numeric(20, 0)");
  EXPECT_EQ(config.target.batch_bytes, 65536U);
  EXPECT_EQ(config.snapshot.workers, 2U);
  EXPECT_EQ(config.databases.at("crm").target_schema, "sales");
  EXPECT_EQ(config.databases.at("crm").actual_charset, "gbk");
  const TableConfig& users = config.tables.at("crm.users");
  EXPECT_EQ(users.target_schema + "." + users.target_name, "hr.people");
  EXPECT_EQ(users.existing, ExistingTables::kAdopt);
  EXPECT_EQ(users.actual_charset, "big5");
  EXPECT_EQ(users.indexes, false);
  EXPECT_EQ(users.exclude_columns, Names{"secret"});
  EXPECT_EQ(users.columns.at("bio").type, "text");
  EXPECT_EQ(users.columns.at("bio").actual_charset, "utf8mb4");
}

TEST(Load, TheExampleIsValidWithEveryLineUncommented) {
  const std::string example = test::ReadFile(SOURCE_DIRECTORY "/config/binlogsync.example.yaml");
  EXPECT_EQ(ParseConfig(example).source.address.password, "PASSWORD");

  std::istringstream lines(example.substr(example.find("\n\n")));
  std::string uncommented;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.find_first_not_of(' ');
    uncommented += (start != std::string::npos && line[start] == '#' ? line.erase(start, 2) : line) + "\n";
  }
  EXPECT_EQ(ParseConfig(uncommented).tables.at("shop.users").target_name, "customers");
}

TEST(Load, RefusesWithLineAndKey) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {WithUrls("  indexs: true"), "line 5: target.indexs: unknown key; the nearest valid one is 'indexes'"},
      {WithUrls("snapshots: {}"), "line 5: snapshots: unknown key; the nearest valid one is 'snapshot'"},
      {WithUrls("  types: {jsn: text}"), "nearest valid one is 'json'"},
      {WithUrls("  url: postgresql:///other"), "line 5: target.url: is given twice"},
      {WithUrls("tables:\n  t:\n    columns: {a: {}, A: {}}"), "line 7: tables.t.columns.A: is given twice"},
      {WithUrls("  indexes: maybe"), "line 5: target.indexes: expected true or false, found 'maybe'"},
      {WithUrls("  existing: drop"), "expected one of refuse, truncate, adopt"},
      {WithUrls("  schema:"), "line 5: target.schema: has no value"},
      {WithUrls("  schema: [a]"), "expected a single value"},
      {WithUrls("  schema: binlogsync"), "holds the bookkeeping"},
      {WithUrls("  schema: ${BINLOGSYNC_NOT_SET}"), "BINLOGSYNC_NOT_SET is not set"},
      {WithUrls("  schema: ${open"), "malformed ${...}"},
      {WithUrls("  batch_size: 16"), "expected a size from 1KB"},
      {WithUrls("  batch_size: 1,5MB"), "expected a size"},
      {WithUrls("  batch_size: -1MB"), "expected a size"},
      {WithUrls("snapshot: {workers: 0}"), "from 1 to 64"},
      {WithUrls("snapshot: 4"), "expected keys with values"},
      {WithUrls("name: ../up"), "letters, digits"},
      {WithUrls("  types: {json: text not null}"), "expected a type name"},
      {WithUrls("  types: {json: 'text, extra int'}"), "expected a type name"},
      {WithUrls("  types: {json: \"text\\n); drop table t\"}"), "expected a type name"},
      {WithUrls("databases: {shop: {actual_charset: klingon}}"), "expected a MySQL character set"},
      {WithUrls("tables:\n  t:\n    exclude_columns: a, b"), "put it in brackets"},
      {WithUrls("tables: {log_*: {}}"), "patterns are not allowed"},
      {WithUrls("---\nname: b"), "line 6: a second YAML document"},
      {WithUrls("tables: {caf\xE9: {}}"), "line 5: tables: holds bytes that are not UTF-8"},
      {WithUrls("name: [a"), "not valid YAML"},
      {WithUrls("", "mysql://cdc@db"), "no source database"},
      {WithUrls("", "mysql://cdc@db:99999/shop"), "line 2: source.url: the URL's port"},
      {WithUrls("", "mysql://db/shop"), "names no user"},
      {WithUrls("", "mysql://cdc@db/shop?ssl=1"), "use only socket, ssl-mode and ssl-ca"},
      {"", "source.url is missing"},
      {"source: {url: 'mysql://cdc@db/shop'}", "target.url is missing"},
  };
  for (const auto& [yaml, expected] : cases) {
    const std::string refusal = RefusalOf(yaml);
    EXPECT_NE(refusal.find(expected), std::string::npos) << yaml << "\n" << refusal;
  }
}

TEST(Load, NoErrorShowsAPassword) {
  Names files{WithUrls("staging: postgresql://u:hunter2@h/d"), WithUrls("staging: {url:postgresql://u:hunter2@h/d}"),
              WithUrls("  indexes: postgresql://u:hunter2@h/d"), WithUrls("  password: hunter2")};
  for (const std::string rest :
       {"://u:hunter2%zz@h/d", "://u:a@hunter2@h/d", "://u:1/hunter2@h/d", "://u:1?hunter2@h/d", "://u:1#hunter2@h/d",
        "://u:hunter2/d", "://u:hunter2@[h/d", "://u:hunter2@h/d?x=y", "://u:hunter2%00@h/d", ":/u:hunter2@h/d"}) {
    files.push_back(WithUrls("", "mysql" + rest));
    files.push_back(WithUrls("", "mysql://cdc@db/shop", "postgresql" + rest));
  }
  for (const std::string& yaml : files) {
    const std::string refusal = RefusalOf(yaml);
    EXPECT_NE(refusal, "accepted") << yaml;
    EXPECT_EQ(refusal.find("hunter2"), std::string::npos) << refusal;
  }
}

TEST(Load, TakesValuesFromTheEnvironment) {
  setenv("BINLOGSYNC_TEST_PASSWORD", "p@ss/w#rd 100%", 1);
  setenv("BINLOGSYNC_TEST_URL", "postgresql://etl:a%40b@wh/dw", 1);
  const Config config = ParseConfig(
      WithUrls("  schema: a$${b}", "mysql://cdc:${BINLOGSYNC_TEST_PASSWORD}@db/shop", "${BINLOGSYNC_TEST_URL}"));
  EXPECT_EQ(config.source.address.password, "p@ss/w#rd 100%");
  EXPECT_EQ(config.target.connection, "dbname='dw' host='wh' password='a@b' user='etl'");
  EXPECT_EQ(config.target.schema, "a${b}");
}

TEST(Load, ReadsPasswordFilesBesideTheConfig) {
  const test::ScratchDirectory folder;
  test::WriteFile(folder / "c.yaml", WithUrls("  password_file: secret"));
  for (const char* contents : {"a %40\\", "a %40\\\n",
                               "\xEF\xBB\xBF"
                               "a %40\\ \r\n \r\n"}) {
    test::WriteFile(folder / "secret", contents);
    EXPECT_EQ(LoadConfig(folder / "c.yaml").target.connection,
              R"(dbname='dw' host='wh' password='a %40\\' user='etl')");
  }
  for (const char* contents : {"", "one\ntwo\n"}) {
    test::WriteFile(folder / "secret", contents);
    EXPECT_THROW(LoadConfig(folder / "c.yaml"), Error);
  }
  EXPECT_THROW(LoadConfig(folder / "absent.yaml"), Error);
  EXPECT_THROW(LoadConfig(folder.path()), Error);
}

TEST(Load, ReadsAListOfHostsAndKeepsTheStateDirectoryOfAnyOfThem) {
  const auto load = [](const std::string& hosts) {
    return ConfigFromUrls("mysql://u:a,b@" + hosts + "/shop", "postgresql://etl@127.0.0.1/dw");
  };
  std::string places;
  for (const mysql::Address& host : load("a,[::1]:3307,c:1").source.address.EachHost()) {
    places += host.Place() + " " + host.password + " ";
  }
  EXPECT_EQ(places, "a:3306 a,b [::1]:3307 a,b c:1 a,b ");
  for (const char* hosts : {"a,", ",a", "a,,b", "a,b:0", "a,b:70000", "a,b:x"}) {
    EXPECT_THROW(load(hosts), Error) << hosts;
  }

  // In a child that is not root, whose state is where XDG_STATE_HOME says.
  const test::ScratchDirectory home;
  std::filesystem::permissions(home.path(), std::filesystem::perms::all);
  const auto keeps_state = [&] {
    constexpr uid_t kNobody = 65534;
    if (geteuid() == 0 && seteuid(kNobody) != 0) return false;
    setenv("XDG_STATE_HOME", home.path().c_str(), 1);
    const std::filesystem::path state = load("a").state_directory;
    const bool keeps_first = load("a,b").state_directory == state;
    std::filesystem::create_directories(state);
    return keeps_first && load("b,a").state_directory == state && load("b,c").state_directory != state;
  };
  EXPECT_EXIT(std::_Exit(keeps_state() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST(Load, StateDirectoryFollowsTheServersButNotThePasswords) {
  const auto state = [](const char* source, const char* target) {
    return ConfigFromUrls(source, target).state_directory;
  };
  const auto usual = state("mysql://cdc@db/shop", "postgresql://etl@wh/dw");
  EXPECT_EQ(usual, ParseConfig(WithUrls("")).state_directory);
  EXPECT_EQ(usual, state("mysql://cdc:new@db:3306/shop", "postgresql://etl:new@wh:5432/dw"));
  EXPECT_NE(usual, state("mysql://cdc@db/crm", "postgresql://etl@wh/dw"));
  EXPECT_NE(usual, state("mysql://cdc@db2/shop", "postgresql://etl@wh/dw"));
  EXPECT_NE(usual, state("mysql://cdc@db/shop", "postgresql://etl@wh/dw2"));
  EXPECT_NE(usual, ParseConfig(WithUrls("name: other")).state_directory);
}

}  // namespace
}  // namespace binlogsync
