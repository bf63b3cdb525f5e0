#include "common/mysql/source.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/miner/mining.h"

namespace binlogsync::test {
namespace {

class SourceConnection : public testing::TestWithParam<Flavour> {
 protected:
  void SetUp() override { SKIP_UNLESS_INSTALLED(GetParam()); }
  static MySqlServer& server() { return UsualSource(GetParam()); }
};
INSTANTIATE_FOR_EACH_FLAVOUR(SourceConnection);

TEST_P(SourceConnection, KeepsTextAsDataAndNullApartFromEmpty) {
  mysql::Connection source(server().cdc());
  const std::string text("'\\'\0😀", 8);
  EXPECT_EQ(source.Query(fmt::format("SELECT {} AS {}, '', NULL", mysql::QuoteText(text), mysql::QuoteName("a`b"))),
            (std::vector<mysql::Row>{{text, "", std::nullopt}}));
  EXPECT_EQ(source.is_mariadb(), GetParam() == Flavour::kMariaDb);
  EXPECT_EQ(CodeOf([&] { source.Query("SELECT nothing"); }), ErrorCode::kSourceRefused);
}

TEST_P(SourceConnection, TellsWhatMayPassFromWhatWillNot) {
  const std::string database = server().CreateDatabase();
  mysql::Connection root(server().root());
  root.Query(fmt::format("CREATE TABLE {}.t (n INT)", database));
  mysql::Connection source(server().cdc());
  EXPECT_EQ(CodeOf([&] { root.Query(fmt::format("LOAD DATA LOCAL INFILE '/dev/null' INTO TABLE {}.t", database)); }),
            ErrorCode::kSourceRefused);
  root.Query(fmt::format("LOCK TABLES {}.t WRITE", database));
  source.Query("SET lock_wait_timeout = 0");
  EXPECT_EQ(CodeOf([&] { source.Query(fmt::format("SELECT n FROM {}.t", database)); }), ErrorCode::kSourceUnavailable);
  root.Query("KILL " + source.QueryValue("SELECT CONNECTION_ID()"));
  EXPECT_EQ(CodeOf([&] { source.Query("SELECT 1"); }), ErrorCode::kSourceUnavailable);

  mysql::Connection impatient(server().cdc(), std::chrono::seconds(1));
  EXPECT_EQ(CodeOf([&] { impatient.Query(fmt::format("SELECT n FROM {}.t", database)); }),
            ErrorCode::kSourceUnavailable);

  mysql::Address address = server().cdc();
  address.password = "mistaken";
  const Error error = ErrorOf([&] { mysql::Connection{address}; }).value();
  EXPECT_EQ(error.code(), ErrorCode::kSourceRefused);
  EXPECT_EQ(error.Describe().find("mistaken"), std::string::npos);
}

TEST_P(SourceConnection, HonoursTlsModesWithAColdPasswordCache) {
  const auto uses_tls = [](mysql::TlsMode mode, const std::string& ca = "") {
    server().Run("FLUSH LOCAL PRIVILEGES");
    mysql::Address address = server().cdc();
    address.tls = mode;
    address.tls_ca = ca;
    return mysql::Connection(address).Query("SHOW SESSION STATUS LIKE 'Ssl_cipher'").at(0).at(1) != "";
  };
  using enum mysql::TlsMode;
  const bool has_tls = GetParam() != Flavour::kMySql57 && GetParam() != Flavour::kMariaDb;
  EXPECT_FALSE(uses_tls(kDisabled));
  EXPECT_EQ(uses_tls(kPreferred), has_tls);
  EXPECT_EQ(CodeOf([&] { uses_tls(kVerifyIdentity); }), ErrorCode::kSourceRefused);
  if (!has_tls) {
    EXPECT_EQ(CodeOf([&] { uses_tls(kRequired); }), ErrorCode::kSourceRefused);
    return;
  }
  EXPECT_TRUE(uses_tls(kRequired));
  EXPECT_TRUE(uses_tls(kRequired, server().data_directory() / "ca.pem"));
  EXPECT_EQ(CodeOf([&] { uses_tls(kRequired, server().data_directory() / "client-cert.pem"); }),
            ErrorCode::kSourceRefused);
  // The certificate that the server made for itself names no host.
  EXPECT_EQ(CodeOf([&] { uses_tls(kVerifyIdentity, server().data_directory() / "ca.pem"); }),
            ErrorCode::kSourceRefused);
}

TEST(SourceOnMariadb, SnapshotsHaveExactPositionsUnderWrites) {
  SKIP_UNLESS_INSTALLED(Flavour::kMariaDb);
  MySqlServer server(Flavour::kMariaDb, {"--binlog-ignore-db=unlogged"});
  mysql::Connection source(server.cdc());
  server.Run("RESET MASTER");
  EXPECT_EQ(mysql::OpenSnapshot(source).gtids, GtidSet());
  server.Run("CREATE DATABASE d; CREATE TABLE d.t (n INT); CREATE DATABASE unlogged");
  const std::jthread writer([&](const std::stop_token& stop) {
    for (mysql::Connection root(server.root()); !stop.stop_requested();) root.Query("INSERT INTO d.t VALUES (1)");
  });
  for (int round = 0; round < 50; ++round) {
    const Position position = mysql::OpenSnapshot(source);
    const std::uint64_t rows = std::stoul(source.QueryValue("SELECT COUNT(*) FROM d.t"));
    ASSERT_EQ(position.gtids->ToString(), fmt::format("0-{}-{}", position.server, rows + 2));
  }

  EXPECT_EQ(CodeOf([&] { mysql::RequireLoggedDatabases(source, {{"d"}}); }), std::nullopt);
  EXPECT_EQ(CodeOf([&] { mysql::RequireLoggedDatabases(source, {{"*"}}); }), ErrorCode::kSourceUnsuitable);
  EXPECT_EQ(CodeOf([&] { mysql::RequireRowBinlog(source); }), std::nullopt);
  server.Run(fmt::format("CHANGE MASTER TO master_host = '127.0.0.1', master_port = {}", server.port()));
  mysql::Connection root(server.root());
  EXPECT_EQ(CodeOf([&] { mysql::RequireRowBinlog(root); }), ErrorCode::kSourceUnsuitable);
}

}  // namespace
}  // namespace binlogsync::test
