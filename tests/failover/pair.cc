#include "tests/failover/pair.h"

#include <fmt/core.h>

#include <map>

#include "common/mysql/source.h"

namespace binlogsync::test {
namespace {

bool IsMariadb(const MySqlServer& server) { return server.flavour() == Flavour::kMariaDb; }

Position EndOf(const MySqlServer& server) {
  mysql::Connection connection(server.root());
  return mysql::CurrentPosition(connection);
}

// Started once, and wired anew for each test.
MySqlServer& PairMember(Flavour flavour, int number) {
  Options options = GtidOptions(flavour);
  options.insert(options.end(), {"--log-slave-updates", "--skip-slave-start", "--sync-binlog=0", "--relay-log=relay",
                                 "--performance-schema=OFF", fmt::format("--report-host=member{}", number)});
  return SharedMySql(flavour, options);
}

void Clear(MySqlServer& server) {
  server.Run(IsMariadb(server) ? "STOP SLAVE; RESET SLAVE ALL" : "STOP REPLICA; RESET REPLICA ALL");
  server.Run("SET GLOBAL read_only = OFF; DROP DATABASE IF EXISTS shop; DROP DATABASE IF EXISTS other");
  ResetBinlog(server);
  if (IsMariadb(server)) server.Run("SET GLOBAL gtid_slave_pos = ''");
}

}  // namespace

void Replicate(MySqlServer& replica, const MySqlServer& primary) {
  const char* const mariadb =
      "SET GLOBAL read_only = ON; CHANGE MASTER TO master_host = '127.0.0.1', master_port = {}, master_user = 'cdc',"
      " master_password = 'p@ss/word', master_use_gtid = current_pos; START SLAVE";
  const char* const mysql =
      "SET GLOBAL read_only = ON; CHANGE REPLICATION SOURCE TO source_host = '127.0.0.1', source_port = {},"
      " source_user = 'cdc', source_password = 'p@ss/word', source_auto_position = 1, get_source_public_key = 1;"
      "START REPLICA";
  replica.Run(fmt::format(fmt::runtime(IsMariadb(replica) ? mariadb : mysql), primary.port()));
}

void StopReplication(MySqlServer& replica) { replica.Run(IsMariadb(replica) ? "STOP SLAVE" : "STOP REPLICA"); }

void AwaitLevel(const MySqlServer& replica, const MySqlServer& primary) {
  const GtidSet goal = *EndOf(primary).gtids;
  if (!Eventually([&] { return EndOf(replica).gtids->Contains(goal); })) {
    throw std::runtime_error("the replica does not catch up: " + replica.Log());
  }
}

void Promote(MySqlServer& replica) {
  StopReplication(replica);
  replica.Run("SET GLOBAL read_only = OFF");
}

void ResetBinlog(MySqlServer& server) {
  server.Run(IsMariadb(server) ? "RESET MASTER" : "RESET BINARY LOGS AND GTIDS");
}

void PurgeAllButTheLastFile(MySqlServer& server) {
  server.Run("FLUSH LOCAL BINARY LOGS");
  const std::string last = EndOf(server).file;
  const auto is_purged = [&] {
    server.Run("PURGE BINARY LOGS TO '" + last + "'");
    return server.Run("SHOW BINARY LOGS").starts_with(last);
  };
  if (!Eventually(is_purged)) throw std::runtime_error("the server keeps its binlogs");
}

void Pair::SetUp() {
  SKIP_UNLESS_INSTALLED(GetParam());
  first = &PairMember(GetParam(), 1);
  second = &PairMember(GetParam(), 2);
  for (MySqlServer* server : {first, second}) StopReplication(*server);
  // A dump that an earlier test has left would hold up a reset on MariaDB.
  for (MySqlServer* server : {first, second}) {
    if (IsMariadb(*server)) server->Run("KILL USER cdc");
    Clear(*server);
  }
  first->Run("CREATE DATABASE shop");
  Replicate(*second, *first);
  target = postgres.CreateDatabase();
  staging = postgres.CreateDatabase();
  address.emplace(first->port());
  settings = {ListOf({address->port()}), postgres.Url(target), postgres.Url(staging)};
  settings.top_level = {"metrics: {miner: off, loader: off}"};
  pipeline.emplace(settings);
}

std::string Pair::ListOf(const std::vector<std::uint16_t>& ports) {
  std::string hosts;
  for (const std::uint16_t port : ports) hosts += fmt::format("{}127.0.0.1:{}", hosts.empty() ? "" : ",", port);
  return "mysql://cdc:p%40ss%2Fword@" + hosts + "/shop";
}

void Pair::UseUrl(const std::string& url) {
  settings.source_url = url;
  pipeline->Configure(settings);
}

void Pair::MoveAddressTo(const MySqlServer& server) {
  address->Redirect(server.port());
  address->Break(Proxy::Fault::kCut);
  address->Resume();
}

void Pair::AwaitTarget(const std::string& query, const std::string& answer) {
  if (!Eventually([&] { return Target(query) == answer; }, std::chrono::seconds(60))) {
    throw std::runtime_error(query + " does not give " + answer + "\n" + pipeline->Log());
  }
}

void Pair::ExpectEqualTo(const MySqlServer& server) {
  EXPECT_EQ(Difference(server, "shop", postgres, target), "") << pipeline->Log();
}

std::string Pair::AwaitRefusal(const std::string& text) {
  Outcome status;
  const auto is_refused = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    status = pipeline->Run({"status"});
    return status.status == 1 && status.output.find(text) != std::string::npos;
  };
  if (Eventually(is_refused, std::chrono::seconds(60))) return status.output;
  throw std::runtime_error("no refusal says " + text + ":\n" + status.output + pipeline->Log());
}

void Pair::RunNextStep(const std::string& refusal) {
  ASSERT_NE(refusal.find("`binlogsync resync '*'`"), std::string::npos) << refusal;
  const Outcome outcome = pipeline->Run({"resync", "*"});
  ASSERT_EQ(outcome.status, 0) << outcome.output;
}

int Pair::CountCopies() const {
  const std::string log = pipeline->Log();
  int count = 0;
  for (std::size_t at = 0; (at = log.find("info    copying ", at)) != std::string::npos; ++at) ++count;
  return count;
}

}  // namespace binlogsync::test
