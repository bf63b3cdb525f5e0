// How sessions find out whether others are alive, and end those that are not.

#include <fmt/core.h>
#include <libpq-fe.h>

#include <array>

#include "common/model/random_name.h"
#include "common/postgres/bookkeeping_lock.h"
#include "common/postgres/session_state.h"
#include "common/service/abandonable.h"
#include "common/service/log.h"
#include "common/service/retry.h"

namespace binlogsync::postgres {
namespace {

// Of a row `s` of pg_stat_activity. Greenplum 6 lacks the second column.
constexpr std::string_view kIsAtWork =
    "(coalesce(s.state, '') NOT LIKE 'idle%' AND (row_to_json(s)->>'wait_event_type') IS DISTINCT FROM 'Client')";

// How often a holder shows that it lives, and a standby looks.
std::chrono::milliseconds LeasePulse() { return deadlines::Takeover() / 6; }

std::string LockNumber(std::string_view name) {
  return fmt::format("('x' || left(md5({}), 16))::bit(64)::bigint", name);
}

std::string HoldersOf(std::string_view name) {
  return fmt::format(
      "(SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND database = (SELECT oid "
      "FROM pg_database WHERE datname = current_database()) AND (classid::bigint << 32) | objid::bigint = {})",
      LockNumber(name));
}

// The lock that is shared by the sessions that assist the holder of `name`.
std::string AssistantsOf(std::string_view name) { return fmt::format("{}: assistants", name); }

// Threads that were left to finish connecting may use it while the process ends, so it is never destroyed.
struct Registry {
  static Registry& Get() {
    static auto* const kOnly = new Registry;
    return *kOnly;
  }

  deadlines::LostSessions<std::string> lost_tags;
  std::mutex mutex;
  std::map<std::pair<std::string, std::string>, std::string> holder_tags;  // By connection string and lock.
};

// Ends the sessions `s` that meet `condition`. Empty if this user may not.
std::optional<int> EndSessions(Connection& connection, const std::string& condition,
                               const std::vector<Param>& params) try {
  return connection.Run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity s WHERE " + condition, params).rows();
} catch (const ServerError& error) {
  if (error.sql_state() != "42501") throw;
  return std::nullopt;
}

// A holder with no assistant, for want of a free connection, has no way to show life while a statement runs.
bool EndSilentHolder(Connection& connection, std::string_view name) {
  const std::string condition = fmt::format(
      "pid IN {0} AND (EXISTS {1} OR NOT {2}) AND now() - $3::int * interval '1 ms' >"
      " (SELECT max(state_change) FROM pg_stat_activity WHERE pid = s.pid OR pid IN {1})",
      HoldersOf("$1"), HoldersOf("$2"), kIsAtWork);
  return EndSessions(connection, condition, {name, AssistantsOf(name), deadlines::Takeover().count()}) > 0;
}

// Returns once they are gone, so that none can commit any more.
void EndAssistants(Connection& connection, std::string_view name) {
  const std::vector<Param> lock{AssistantsOf(name)};
  while (connection.Run(fmt::format("SELECT pg_try_advisory_xact_lock({})", LockNumber("$1")), lock).Integer(0, 0) ==
         0) {
    if (!EndSessions(connection, "pid IN " + HoldersOf("$1"), lock)) return;
    SleepFor(std::chrono::milliseconds(10), {});
  }
}

// In this order: either a new holder finds this session, or this session finds that its holder is gone.
void JoinHolder(Connection& connection, std::string_view name, const std::string& holder_tag) {
  connection.Run(fmt::format("SELECT pg_advisory_lock_shared({})", LockNumber("$1")), {AssistantsOf(name)});
  const std::string holder = fmt::format("SELECT FROM {} h WHERE pid IN {}", HoldersOf("$1"), HoldersOf("$2"));
  if (connection.Run(holder, {name, holder_tag}).rows() == 0) {
    throw Error(ErrorCode::kTargetUnavailable, "the session that held this pipeline's lock has ended");
  }
}

template <class Call>
auto WithParameters(const ServerPlace& place, Call call) {
  const std::string timeout = std::to_string(deadlines::Connecting().count());
  // The user's string overrides what stands before it, and is overridden by what follows unless that is empty.
  const std::array<const char*, 11> keys{"connect_timeout",
                                         "keepalives_idle",
                                         "keepalives_interval",
                                         "keepalives_count",
                                         "dbname",
                                         "client_encoding",
                                         "fallback_application_name",
                                         "host",
                                         "hostaddr",
                                         "port"};
  const std::array<const char*, 11> values{timeout.c_str(),
                                           "10",
                                           "5",
                                           "3",
                                           place.connection.c_str(),
                                           "UTF8",
                                           "binlogsync",
                                           place.host.c_str(),
                                           place.address.c_str(),
                                           place.port.c_str()};
  return call(keys.data(), values.data(), /*expand_dbname=*/1);
}

}  // namespace

pg_conn* ServerPlace::Connect() const { return WithParameters(*this, PQconnectdbParams); }

bool ServerPlace::Responds() const { return WithParameters(*this, PQpingParams) != PQPING_NO_RESPONSE; }

Connection::State::State(ServerPlace server, pg_conn* connected) : place(std::move(server)), handle(connected) {
  if (PQstatus(handle) != CONNECTION_OK) return;
  watch.emplace(PQsocket(handle));
  place = {place.connection, PQhost(handle), PQhostaddr(handle), PQport(handle)};
}

Connection::State::~State() {
  Registry& registry = Registry::Get();
  const PGTransactionStatusType status = PQtransactionStatus(handle);
  if (!tag.empty() && (status != PQTRANS_IDLE || !held_locks.empty())) registry.lost_tags.Add(place.connection, tag);
  if (!held_locks.empty()) {
    const std::lock_guard lock(registry.mutex);
    std::erase_if(registry.holder_tags, [this](const auto& entry) { return entry.second == tag; });
  }
  if (status == PQTRANS_ACTIVE) watch->ShutDown();  // libpq would wait to send the rest.
  PQfinish(handle);
}

void Connection::StartSession(const std::string& settings) {
  const std::string tag = "binlogsync session " + RandomName();
  Execute(fmt::format("{}; SELECT pg_advisory_lock({})", settings, LockNumber(QuoteText(tag))));
  state_->tag = tag;
  // A server that refuses the question, as it does at its limit of connections, gets the benefit of the doubt.
  state_->watch->SetProbe([place = state_->place, role = role_, tag] {
    if (!place.Responds()) return false;
    std::optional<Connection> aside;
    try {
      aside = Connection(place, role);
      const std::string at_work =
          fmt::format("SELECT FROM pg_stat_activity s WHERE pid IN {} AND {}", HoldersOf("$1"), kIsAtWork);
      return aside->Run(at_work, {tag}).rows() > 0;
    } catch (const ServerError& error) {
      return !aside || !error.sql_state().empty();
    }
  });
  Registry::Get().lost_tags.EndEach(state_->place.connection, [this](const std::string& lost) {
    EndSessions(*this, "pid IN " + HoldersOf("$1"), {lost});
  });
}

bool Connection::TryLock(std::string_view name) {
  if (state_->held_locks.contains(std::string(name))) return true;
  if (Run(fmt::format("SELECT pg_try_advisory_lock({})", LockNumber("$1")), {name}).Integer(0, 0) == 0) {
    const auto now = std::chrono::steady_clock::now();
    if (now < state_->next_look_at_holder) return false;
    state_->next_look_at_holder = now + LeasePulse();
    if (EndSilentHolder(*this, name)) log::Warning("ended the silent session that held the lock \"{}\"", name);
    return false;
  }
  std::jthread& presence = state_->held_locks[std::string(name)];
  EndAssistants(*this, name);
  presence = std::jthread(ShowLife, state_->place, role_, std::string(name), state_->tag);
  Registry& registry = Registry::Get();
  const std::lock_guard lock(registry.mutex);
  registry.holder_tags[{state_->place.connection, std::string(name)}] = state_->tag;
  return true;
}

// On a connection of its own, because the holder's may be busy for hours, or idle while its thread waits elsewhere.
void Connection::ShowLife(const std::stop_token& stop, const ServerPlace& place, Role role, const std::string& name,
                          const std::string& holder_tag) {
  while (SleepFor(LeasePulse(), stop)) {
    try {
      Connection aside = RunAbandonable(stop, [place, role] { return Connection(place, role); });
      const std::stop_callback interrupt(stop, [&aside] { aside.Interrupt(); });
      JoinHolder(aside, name, holder_tag);
      while (SleepFor(LeasePulse(), stop)) aside.Execute("");
    } catch (const ServerError& error) {
      log::Debug("showing life: {}", error.what());
    } catch (const Error&) {
      return;
    }
  }
}

void Connection::Assist(std::string_view name) {
  Registry& registry = Registry::Get();
  std::unique_lock lock(registry.mutex);
  const auto holder = registry.holder_tags.find({state_->place.connection, std::string(name)});
  if (holder == registry.holder_tags.end()) return;
  const std::string tag = holder->second;
  lock.unlock();
  JoinHolder(*this, name, tag);
}

bool Connection::IsLocked(std::string_view name) {
  return Run(fmt::format("SELECT pg_try_advisory_xact_lock_shared({})", LockNumber("$1")), {name}).Integer(0, 0) == 0;
}

void BeginCreatingBookkeeping(Connection& connection) {
  connection.Execute(fmt::format(
      "BEGIN; SELECT set_config(name, '{}', true) FROM pg_settings WHERE name = 'idle_in_transaction_session_timeout';"
      " SELECT pg_advisory_xact_lock(hashtext('binlogsync schema'))",
      deadlines::Silence().count()));
}

}  // namespace binlogsync::postgres
