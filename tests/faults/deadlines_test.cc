// The two clients by themselves. The calls of a test run side by side, since each waits for seconds.

#include "common/service/deadlines.h"

#include <fmt/core.h>

#include <future>
#include <map>

#include "common/mysql/source.h"
#include "snapshot/read_view.h"
#include "tests/faults/rig.h"
#include "tests/support/targets.h"

namespace binlogsync::test {
namespace {

using namespace std::chrono_literals;

class Deadlines : public testing::Test {
 protected:
  using Calls = std::map<std::string, std::function<void()>>;

  Deadlines() {
    deadlines::Set(1s, 1s);
    server.Run("CREATE TABLE t (v text)", target);
  }
  ~Deadlines() override { deadlines::Set(30s, 3s); }

  // Each call's error, or "done".
  static std::map<std::string, std::string> RunSideBySide(const Calls& calls) {
    std::map<std::string, std::future<void>> running;
    for (const auto& [name, call] : calls) running[name] = std::async(std::launch::async, call);
    std::map<std::string, std::string> outcomes;
    for (auto& [name, future] : running) {
      try {
        future.get();
        outcomes[name] = "done";
      } catch (const Error& error) {
        outcomes[name] = fmt::format("[{}] {}", ToString(error.code()), error.what());
      }
    }
    return outcomes;
  }

  // Connects through a proxy of its own, which `use` may break.
  std::function<void()> InPostgres(std::function<void(postgres::Connection&, Proxy&)> use) {
    return [this, use = std::move(use)] {
      Proxy link(port);
      postgres::Connection connection(link.Through(server.Url(target)), postgres::Role::kTarget);
      use(connection, link);
    };
  }

  static mysql::Address Through(const Proxy& link, const MySqlServer& source) {
    mysql::Address address = source.cdc();
    address.port = link.port();
    return address;
  }

  static std::function<void()> InMySql(MySqlServer& source, std::function<void(mysql::Connection&, Proxy&)> use) {
    return [&source, use = std::move(use)] {
      Proxy link(source.port());
      mysql::Connection connection(Through(link, source));
      use(connection, link);
    };
  }

  // MySQL's connections use TLS, and MariaDB's do not.
  static std::vector<MySqlServer*> Sources() {
    std::vector<MySqlServer*> sources{&SharedMySql(ChosenFlavour(), BankOptions())};
    if (IsInstalled(Flavour::kMySql84)) sources.push_back(&SharedMySql(Flavour::kMySql84, BankOptions()));
    return sources;
  }

  Calls BrokenCalls(const std::function<void(Proxy&)>& harm) {
    Calls calls;
    const auto add = [&](const std::string& name, const std::function<void(postgres::Connection&)>& call,
                         const std::string& copy = "") {
      calls[name] = InPostgres([=](postgres::Connection& connection, Proxy& link) {
        if (!copy.empty()) connection.StartCopy(copy);
        harm(link);
        call(connection);
      });
    };
    add("Execute", [](auto& connection) { connection.Execute("SELECT 1"); });
    add("Run", [this](auto& connection) { connection.Run("SELECT length($1)", {flood}); });
    add("RunPipelined", [](auto& connection) { connection.RunPipelined(std::vector<postgres::Query>{{"SELECT 1"}}); });
    add(
        "PutCopyData", [this](auto& connection) { connection.PutCopyData(flood); }, "COPY t FROM STDIN");
    add(
        "EndCopy", [](auto& connection) { connection.EndCopy(); }, "COPY t FROM STDIN");
    calls["CopyOut"] = InPostgres([harm](postgres::Connection& connection, Proxy& link) {
      std::once_flag once;
      connection.CopyOut("COPY (SELECT repeat('x', 1000000) FROM generate_series(1, 1000)) TO STDOUT",
                         [&](std::string_view) { std::call_once(once, harm, link); });
    });
    for (MySqlServer* source : Sources()) {
      const std::string name = ToString(source->flavour());
      calls[name + " write"] = InMySql(*source, [this, harm](mysql::Connection& connection, Proxy& link) {
        harm(link);
        connection.Query("DO '" + flood + "'");
      });
      calls[name + " Describe"] = InMySql(*source, [harm](mysql::Connection& connection, Proxy& link) {
        harm(link);
        connection.Describe("SELECT 1");
      });
      calls[name + " Stream"] = InMySql(*source, [harm](mysql::Connection& connection, Proxy& link) {
        std::once_flag once;
        connection.Stream("SELECT REPEAT('x', 1000000) FROM information_schema.collations",
                          [&](mysql::RowView) { std::call_once(once, harm, link); });
      });
    }
    return calls;
  }

  // Greenplum, if the environment chooses it, passes the tests of locks and of a lost answer.
  const TargetKind kind = TargetKind::FromEnvironment();
  TargetServer& server = kind.is_greenplum() ? kind.server() : TargetPostgres();
  const std::string target = server.CreateDatabase();
  const std::uint16_t port = std::stoi(server.Url("").substr(server.Url("").rfind(':') + 1));
  const std::string flood = std::string(24 << 20, 'x');  // More than the sockets' buffers take.
};

TEST_F(Deadlines, EndEachCallOnADeadLink) {
  // In the first the server can be asked about the session, and in the second it cannot.
  Calls calls = BrokenCalls([](Proxy& link) { link.Break(Proxy::Fault::kSilence); });
  for (auto& [name, call] : BrokenCalls([](Proxy& link) { link.Stall(); })) calls[name + ", stalled"] = call;
  for (const auto& [name, outcome] : RunSideBySide(calls)) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "_unavailable]", outcome) << name;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "no answer for 1 s", outcome) << name;
  }
}

TEST_F(Deadlines, EndConnecting) {
  Proxy to_target(TargetPostgres().port());
  to_target.Stall();
  Calls calls{{"PostgreSQL", [&] {
                 postgres::Connection(to_target.Through(TargetPostgres().Url(target)), postgres::Role::kTarget);
               }}};
  for (MySqlServer* source : Sources()) {
    for (const bool greets : {false, true}) {
      calls[fmt::format("{} {}", ToString(source->flavour()), greets)] = [source, greets] {
        Proxy link(source->port());
        greets ? link.LoseAnswerTo(std::string(1, '\0'), Proxy::Fault::kSilence) : link.Stall();
        mysql::Connection connection(Through(link, *source));
        // After a failed TLS handshake there is a second try, without it.
        link.Stall();
        connection.Query("DO 1");
      };
    }
  }
  for (const auto& [name, outcome] : RunSideBySide(calls)) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "_unavailable]", outcome) << name;
  }
}

TEST_F(Deadlines, SpareAServerThatIsAtWork) {
  TargetPostgres().Run(
      "CREATE FUNCTION slow(text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3); RETURN $1; "
      "END';"
      "INSERT INTO t VALUES (''); CREATE TABLE checked (v text CHECK (v <> 'slow' OR slow(v) = v))",
      target);
  TargetPostgres().Connect("postgres", "postgres").Execute("CREATE ROLE " + target + " LOGIN CONNECTION LIMIT 1");
  Calls calls{
      {"CREATE INDEX", InPostgres([](auto& connection, Proxy&) { connection.Execute("CREATE INDEX ON t (slow(v))"); })},
      {"COPY", InPostgres([this](auto& connection, Proxy&) {
         connection.StartCopy("COPY checked FROM STDIN");
         connection.PutCopyData("slow\n" + flood + "\n");
         connection.EndCopy();
       })},
      {"no connection left", [this] { TargetPostgres().Connect(target, target).Execute("SELECT pg_sleep(3)"); }}};
  for (MySqlServer* source : Sources()) {
    const std::string name = ToString(source->flavour());
    calls[name] = InMySql(*source, [](auto& connection, Proxy&) { connection.Query("DO SLEEP(3)"); });
    calls[name + " slow reader"] = InMySql(*source, [](auto& connection, Proxy&) {
      connection.Stream("SELECT 1", [](mysql::RowView) { std::this_thread::sleep_for(3s); });
      connection.Query("DO 1");
    });
  }
  for (const auto& [name, outcome] : RunSideBySide(calls)) EXPECT_EQ(outcome, "done") << name;
}

TEST_F(Deadlines, TellALostAnswerFromASlowOneAndEndItsSession) {
  Proxy link(port);
  const std::string url = link.Through(server.Url(target));
  {
    postgres::Connection lost(url, postgres::Role::kTarget);
    lost.Execute("BEGIN; SELECT pg_sleep(2)");
    link.LoseAnswerTo("LOCK TABLE", Proxy::Fault::kSilence);
    EXPECT_THROW(lost.Execute("LOCK TABLE t"), Error);
  }
  postgres::Connection(url, postgres::Role::kTarget).Execute("SET lock_timeout = '100s'; INSERT INTO t VALUES ('')");
}

TEST_F(Deadlines, LeaveALockWithAHolderWhoIsIdleOrBusy) {
  postgres::Connection idle = server.Connect(target);
  postgres::Connection busy = server.Connect(target);
  postgres::Connection standby = server.Connect(target);
  ASSERT_TRUE(idle.TryLock("idle") && busy.TryLock("busy"));
  postgres::Connection other_standby = server.Connect(target);
  auto working = std::async(std::launch::async, [&] { busy.Execute("SELECT pg_sleep(3)"); });
  while (working.wait_for(50ms) != std::future_status::ready) {
    ASSERT_FALSE(standby.TryLock("idle") || other_standby.TryLock("busy"));
  }
  working.get();
  idle.Execute("SELECT 1");
}

TEST_F(Deadlines, TakeALockFromASilentHolderAndShutOutItsAssistants) {
  Proxy link(port);
  const auto connect = [&] { return postgres::Connection(link.Through(server.Url(target)), postgres::Role::kTarget); };
  postgres::Connection holder = connect();
  postgres::Connection assistant = connect();
  postgres::Connection late = connect();
  ASSERT_TRUE(holder.TryLock("lock"));
  assistant.Assist("lock");
  assistant.Execute("BEGIN; LOCK TABLE t");
  link.Stall();

  postgres::Connection standby = server.Connect(target);
  ASSERT_TRUE(Eventually([&] { return standby.TryLock("lock"); }));
  standby.Execute("BEGIN; LOCK TABLE t NOWAIT; COMMIT");
  link.Resume();
  EXPECT_THROW(holder.Execute("SELECT 1"), Error);
  EXPECT_THROW(assistant.Execute("COMMIT"), Error);
  EXPECT_THROW(late.Assist("lock"), Error);
}

TEST_F(Deadlines, FreeASourceTableThatALostSessionHasLocked) {
  SKIP_UNLESS_INSTALLED(Flavour::kMySql84);
  MySqlServer& source = SharedMySql(Flavour::kMySql84, BankOptions());
  const std::vector<TableName> tables{{source.CreateDatabase(), "t"}};
  source.Run("CREATE TABLE t (v INT)", tables[0].database);
  Proxy link(source.port());
  mysql::Address address = Through(link, source);
  address.tls = mysql::TlsMode::kDisabled;
  mysql::Connection warms_the_password_cache(source.cdc());
  mysql::Connection connection(address);
  link.LoseAnswerTo("LOCK TABLES", Proxy::Fault::kCutClient);
  EXPECT_THROW(snapshot::VisiblePositions().Find(connection, tables, mysql::CurrentPosition(connection)), Error);
  ASSERT_TRUE(link.HasLostAnswer());
  source.Run("SET lock_wait_timeout = 100; INSERT INTO t VALUES (1)", tables[0].database);
}

}  // namespace
}  // namespace binlogsync::test
