#include <fmt/core.h>

#include "common/mysql/connection.h"
#include "tests/pipeline/fixture.h"
#include "tests/support/proxy.h"

namespace binlogsync::test {
namespace {

// Two authorities, "ca" and "other", and a certificate of the first that names 127.0.0.1 but not localhost.
std::string Pem(const std::string& name) {
  static const ScratchDirectory kFolder;
  const auto make = [](const std::string& subject, const std::vector<std::string>& more) {
    Command command{{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                     "-subj", "/CN=" + subject, "-keyout", kFolder / (subject + "-key.pem"), "-out",
                     kFolder / (subject + ".pem")}};
    command.words.insert(command.words.end(), more.begin(), more.end());
    OutputOf(command);
  };
  if (!std::filesystem::exists(kFolder / "server.pem")) {
    make("ca", {});
    make("other", {});
    make("server", {"-CA", kFolder / "ca.pem", "-CAkey", kFolder / "ca-key.pem", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"});
  }
  return kFolder / (name + ".pem");
}

// It takes no connection over TCP without TLS.
MySqlServer& TlsSource(Flavour flavour) {
  return SharedMySql(flavour, {"--ssl-cert=" + Pem("server"), "--ssl-key=" + Pem("server-key"),
                               "--require-secure-transport=ON", "--general-log", "--general-log-file=queries.log"});
}

MySqlServer& PlainSource(Flavour flavour) {
  return SharedMySql(flavour, flavour == Flavour::kMariaDb ? QueryLogOptions() : Options{"--tls-version="});
}

// Its user `etl` needs a password, and gets in without TLS only to the database `postgres`.
PostgresServer& TlsPostgres() {
  Pem("server");  // Its folder must outlast the server.
  static PostgresServer server({"log_connections=on", "fsync=off"});
  const std::filesystem::path data = server.data_directory();
  if (std::filesystem::exists(data / "server.key")) return server;
  std::filesystem::copy(Pem("server"), data / "server.crt");
  std::filesystem::copy(Pem("server-key"), data / "server.key");
  OutputOf({{"chown", "--reference", data, data / "server.crt", data / "server.key"}});
  WriteFile(data / "pg_hba.conf",
            "host all postgres,cdc 127.0.0.1/32 trust\nhostssl all etl 127.0.0.1/32 scram-sha-256\n"
            "host postgres etl 127.0.0.1/32 scram-sha-256\n");
  postgres::Connection admin = server.Connect("postgres", "postgres");
  admin.Execute("CREATE ROLE etl LOGIN PASSWORD 'etl-secret'");
  admin.Execute("ALTER SYSTEM SET ssl = on");
  admin.Execute("SELECT pg_reload_conf()");
  Eventually([&] { return server.Run("SHOW ssl", "postgres") == "on"; });
  return server;
}

std::string SourceUrl(const std::string& host, std::uint16_t port, const std::string& rest) {
  return fmt::format("mysql://cdc:p%40ss%2Fword@{}:{}/{}", host, port, rest);
}

std::string EtlUrl(const std::string& host, std::uint16_t port, const std::string& rest) {
  return fmt::format("postgresql://etl:etl-secret@{}:{}/{}", host, port, rest);
}

// Runs the daemons until one of them logs `text`, and every command that ends at once. None may succeed.
void ExpectRefusal(PipelineSettings settings, const std::string& text, bool is_staging = false) {
  settings.top_level = {"metrics: {miner: off, loader: off}"};
  Pipeline pipeline(settings);
  pipeline.Start();
  EXPECT_TRUE(Eventually([&] { return pipeline.Log().find(text) != std::string::npos; }, std::chrono::seconds(60)))
      << pipeline.Log();
  const Outcome check = pipeline.Run({"check"});
  EXPECT_EQ(check.status, 1);
  EXPECT_CONTAINS(check.output, text);
  using Words = std::vector<std::string>;
  for (const Words& words : is_staging ? std::vector<Words>{{"status"}, {"inspect"}}
                                       : std::vector<Words>{{"wait", "--timeout", "0"}, {"verify"}, {"resync", "*"}}) {
    EXPECT_EQ(pipeline.Run(words).status, 1) << words[0];
  }
}

class Tls : public testing::TestWithParam<Flavour> {
 protected:
  void SetUp() override { SKIP_UNLESS_INSTALLED(GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(On, Tls, testing::Values(Flavour::kMySql84, Flavour::kMariaDb),
                         [](const auto& each) { return TestName(each.param); });

// The servers take nothing else, so this holds for every connection.
TEST_P(Tls, AndTheLeastGrantsAreEnoughForEverything) {
  MySqlServer& source = TlsSource(GetParam());
  PostgresServer& postgres = TlsPostgres();
  const std::string database = source.CreateDatabase();
  source.Run(
      "CREATE USER least IDENTIFIED BY 'least-secret'; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO least;"
      "GRANT SELECT, SHOW VIEW, LOCK TABLES ON " +
      database + ".* TO least; FLUSH PRIVILEGES");
  const auto least_url = [&](const std::string& name) {
    postgres.Run(fmt::format("REVOKE ALL ON DATABASE {0} FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC;"
                             "GRANT CONNECT, CREATE ON DATABASE {0} TO etl",
                             name),
                 name);
    return EtlUrl("127.0.0.1", postgres.port(), name + "?sslmode=verify-full&sslrootcert=" + Pem("ca"));
  };
  const std::string target = postgres.CreateDatabase();
  Pipeline pipeline(
      {fmt::format("mysql://least:least-secret@127.0.0.1:{}/{}?ssl-ca={}", source.port(), database, Pem("ca")),
       least_url(target), least_url(postgres.CreateDatabase())});
  source.Run(
      "CREATE TABLE parents (id VARCHAR(9) PRIMARY KEY); CREATE TABLE loose (v INT); CREATE TABLE plain (v INT) ENGINE "
      "MyISAM;"
      "CREATE TABLE kids (id INT PRIMARY KEY, parent VARCHAR(9), FOREIGN KEY (parent) REFERENCES parents (id) ON "
      "DELETE CASCADE);"
      "INSERT INTO parents VALUES ('a'), ('b'); INSERT INTO kids VALUES (1, 'a'), (2, 'b'); INSERT INTO loose VALUES "
      "(1), (1);"
      "INSERT INTO plain VALUES (1)",
      database);
  const auto expect_success = [&](const std::vector<std::string>& words) {
    const Outcome outcome = pipeline.Run(words);
    EXPECT_EQ(outcome.status, 0) << outcome.output << pipeline.Log();
  };
  expect_success({"check"});
  pipeline.Start();
  pipeline.Wait();
  source.Run(
      "DELETE FROM parents WHERE id = 'a'; DELETE FROM loose LIMIT 1; ALTER TABLE kids ADD n INT DEFAULT 3;"
      "ALTER TABLE loose MODIFY v TINYINT; RENAME TABLE plain TO renamed; CREATE TABLE later (id INT PRIMARY KEY);"
      "SET binlog_format = STATEMENT; INSERT INTO later VALUES (1)",
      database);
  expect_success({"resync", "parents"});
  pipeline.Wait();
  for (const char* verb : {"verify", "inspect", "rejected", "check"}) expect_success({verb});
  EXPECT_TRUE(Eventually([&] { return pipeline.Run({"status"}).status == 0; }));
  EXPECT_EQ(pipeline.Log().find("_refused"), std::string::npos) << pipeline.Log();
  postgres.Connect(target, "postgres").Execute("GRANT etl TO cdc");
  EXPECT_EQ(Difference(source, database, postgres, target), "");
}

TEST_P(Tls, OfTheSourceIsVerifiedBeforeAnyLogin) {
  MySqlServer& source = TlsSource(GetParam());
  const std::string postgres = SharedPostgres().Url(SharedPostgres().CreateDatabase());
  const std::filesystem::path queries = source.data_directory() / "queries.log";
  const std::size_t logged = ReadFile(queries).size();
  for (const std::string& url : {
           SourceUrl("127.0.0.1", source.port(), "d?ssl-ca=" + Pem("other")),
           SourceUrl("127.0.0.1", source.port(), "d?ssl-mode=required&ssl-ca=" + Pem("other")),
           SourceUrl("127.0.0.1", source.port(), "d?ssl-mode=preferred&ssl-ca=" + Pem("other")),
           SourceUrl("127.0.0.1", source.port(), "d?ssl-mode=required&ssl-ca=" + Pem("missing")),
           SourceUrl("127.0.0.1", source.port(), "d?ssl-mode=verify_identity"),
           SourceUrl("localhost", source.port(), "d?ssl-ca=" + Pem("ca")),
           SourceUrl(fmt::format("localhost:{},localhost", source.port()), source.port(), "d?ssl-ca=" + Pem("ca")),
       }) {
    SCOPED_TRACE(url);
    ExpectRefusal({url, postgres, postgres}, "ssl-mode and ssl-ca");
  }
  EXPECT_EQ(ReadFile(queries).find("cdc@", logged), std::string::npos);
}

TEST_P(Tls, ASourceWithoutItGetsNoLogin) {
  const std::string postgres = SharedPostgres().Url(SharedPostgres().CreateDatabase());
  Proxy wire(PlainSource(GetParam()).port());
  wire.LoseAnswerTo("cdc", Proxy::Fault::kCut);
  for (const std::string& query : {std::string("ssl-mode=required"), "ssl-mode=required&ssl-ca=" + Pem("ca"),
                                   "ssl-mode=preferred&ssl-ca=" + Pem("ca"), "ssl-ca=" + Pem("ca")}) {
    SCOPED_TRACE(query);
    ExpectRefusal({SourceUrl("127.0.0.1", wire.port(), "d?" + query), postgres, postgres}, "ssl-mode and ssl-ca");
    ASSERT_FALSE(wire.HasLostAnswer());
  }
}

TEST(CachingSha2Password, WorksOnAColdCacheAndNeverTravelsInTheClear) {
  SKIP_UNLESS_INSTALLED(Flavour::kMySql84);
  using enum mysql::TlsMode;
  MySqlServer* const plain = &PlainSource(Flavour::kMySql84);
  MySqlServer* const secure = &TlsSource(Flavour::kMySql84);
  for (const auto& [server, mode] :
       {std::pair{plain, kDisabled}, {plain, kPreferred}, {secure, kPreferred}, {secure, kVerifyIdentity}}) {
    ASSERT_EQ(server->Run("FLUSH PRIVILEGES; SELECT plugin FROM mysql.user WHERE user = 'cdc'"),
              "caching_sha2_password");
    Proxy wire(server->port());
    mysql::Address address = server->cdc();
    wire.LoseAnswerTo(address.password, Proxy::Fault::kCut);
    address.port = wire.port();
    address.tls = mode;
    if (mode == kVerifyIdentity) address.tls_ca = Pem("ca");
    EXPECT_NO_THROW(mysql::Connection{address}) << static_cast<int>(mode);
    EXPECT_FALSE(wire.HasLostAnswer()) << static_cast<int>(mode);
  }
}

// The database `postgres` would let the user in without TLS.
TEST(TlsOfPostgres, IsVerifiedBeforeAnyLoginAndNoAuthorityIsIgnored) {
  MySqlServer& source = PlainSource(Flavour::kMariaDb);
  const std::string source_url = source.Url(source.CreateDatabase());
  const std::string good = SharedPostgres().Url(SharedPostgres().CreateDatabase());
  const std::uint16_t port = TlsPostgres().port();
  const std::size_t logged = TlsPostgres().Log().size();
  const std::vector<std::pair<std::string, std::string>> refusals{
      {EtlUrl("127.0.0.1", port, "postgres?sslmode=verify-full&sslrootcert=" + Pem("other")),
       "certificate verify failed"},
      {EtlUrl("127.0.0.1", port, "postgres?sslrootcert=" + Pem("other")), "certificate verify failed"},
      {EtlUrl("127.0.0.1", port, "postgres?sslmode=prefer&sslrootcert=" + Pem("other")), "certificate verify failed"},
      {EtlUrl("127.0.0.1", port, "postgres?sslmode=require&sslrootcert=" + Pem("missing")), "does not exist"},
      {EtlUrl("localhost", port, "postgres?sslrootcert=" + Pem("ca")), "does not match host name"},
      {good + "?sslrootcert=" + Pem("ca"), "does not support SSL"}};
  for (const auto& [url, text] : refusals) {
    SCOPED_TRACE(url);
    ExpectRefusal({source_url, url, good}, text);
    ExpectRefusal({source_url, good, url}, text, /*is_staging=*/true);
  }
  EXPECT_EQ(TlsPostgres().Log().find("user=etl", logged), std::string::npos);
  EXPECT_EQ(Pipeline({source_url, good + "?sslmode=disable&sslrootcert=" + Pem("ca")}).Run({"check"}).status, 2);
  EXPECT_EQ(Pipeline({source_url + "?ssl-mode=disabled&ssl-ca=" + Pem("ca"), good}).Run({"check"}).status, 2);
}

}  // namespace
}  // namespace binlogsync::test
