#include "common/mysql/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace binlogsync::mysql {
namespace {

constexpr unsigned kPrivilegeMissing = 1227;

// The columns of SHOW MASTER STATUS.
enum StatusColumn { kFile, kOffset, kOnlyDatabases, kIgnoredDatabases, kExecutedGtids };

// Those of SHOW SLAVE STATUS. The six filters are side by side.
enum ChannelColumn { kReceiverRuns = 10, kApplierRuns, kFirstFilter, kLastFilter = 17, kReceiverError = 34 };

[[noreturn]] void ThrowNoBinlog() {
  throw Error(ErrorCode::kSourceUnsuitable, "the source writes no binlog",
              "set log_bin, server_id and binlog_format=ROW in its configuration and restart it");
}

Row BinlogStatus(Connection& source) {
  const bool renamed = !source.is_mariadb() && source.server_version() >= 80200;
  std::vector<Row> rows = source.Query(renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (rows.empty()) ThrowNoBinlog();
  return std::move(rows[0]);
}

Position PlaceOf(const Row& status) {
  return {.file = status.at(kFile).value_or(""), .offset = std::stoull(status.at(kOffset).value_or("0"))};
}

// Not gtid_current_pos, which also counts what a replica applied without logging it.
Position MariadbEnd(Connection& source) {
  const Row state = source.Query("SELECT @@global.server_id, @@global.gtid_binlog_pos").at(0);
  Position end = PlaceOf(BinlogStatus(source));
  end.server = state.at(0).value_or("");
  end.gtids = GtidSet::Parse(state.at(1).value_or(""));
  return end;
}

// The server passes these two through globals, which a SHOW STATUS of another session can overwrite on the way.
Position SnapshotPlace(Connection& source) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  constexpr std::string_view kShow = "SHOW SESSION STATUS LIKE 'binlog_snapshot_%'";
  std::vector<Row> rows = source.Query(kShow);
  for (std::vector<Row> before; before != rows;) before = std::exchange(rows, source.Query(kShow));
  if (rows.size() != 2 || rows[0].at(1).value_or("").empty()) ThrowNoBinlog();
  return PlaceOf({rows[0].at(1), rows[1].at(1)});
}

std::vector<Row> MysqlChannels(Connection& source) {
  return source.Query(source.server_version() >= 80022 ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS");
}

// Its source is there and will not serve it, as after a reset. No promotion leaves a channel so.
bool IsTurnedAway(const Row& channel) {
  return channel.at(kApplierRuns) == "Yes" &&
         (channel.at(kReceiverError) == "1236" || channel.at(kReceiverError) == "13114");
}

ReplicaHealth HealthOfChannels(const std::vector<Row>& channels, std::size_t shift) {
  ReplicaHealth health;
  for (const Row& row : channels) {
    health.is_broken =
        health.is_broken || row.at(shift + kReceiverRuns) != "Yes" || row.at(shift + kApplierRuns) != "Yes";
    for (std::size_t column = kFirstFilter; column <= kLastFilter; ++column) {
      health.has_filters = health.has_filters || !row.at(shift + column).value_or("").empty();
    }
  }
  return health;
}

bool IsReplica(Connection& source) {
  if (!source.is_mariadb()) return !MysqlChannels(source).empty();
  try {
    return !source.Query("SHOW ALL SLAVES STATUS").empty();
  } catch (const ServerError& error) {
    if (error.number() != kPrivilegeMissing) throw;
    return IsReplicating(source);  // This needs no SLAVE MONITOR, but misses a replica that is stopped.
  }
}

bool ListHolds(const std::string& comma_separated, const std::string& name) {
  return ("," + comma_separated + ",").find("," + name + ",") != std::string::npos;
}

}  // namespace

Position CurrentPosition(Connection& source) {
  if (source.is_mariadb()) return MariadbEnd(source);
  const Row server = source.Query("SELECT @@global.server_uuid, @@global.gtid_mode").at(0);
  const Row status = BinlogStatus(source);
  Position end = PlaceOf(status);
  end.server = server.at(0).value_or("");
  // In the permissive modes some transactions have no GTID.
  if (server.at(1) == "ON") end.gtids = GtidSet::Parse(status.at(kExecutedGtids).value_or(""));
  return end;
}

Position OpenSnapshot(Connection& source) {
  source.Query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  source.Query("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  Position snapshot = SnapshotPlace(source);
  // Its GTIDs are read before its offset, so they are the snapshot's if the binlog has not grown.
  Position end = MariadbEnd(source);
  if (end.file == snapshot.file && end.offset == snapshot.offset) return end;

  const std::optional<std::string> gtids =
      source.Query(fmt::format("SELECT BINLOG_GTID_POS({}, {})", QuoteText(snapshot.file), snapshot.offset))
          .at(0)
          .at(0);
  if (!gtids) {
    throw Error(ErrorCode::kSourceUnavailable,
                fmt::format("the source cannot tell the GTIDs at {}", snapshot.ToString()));
  }
  snapshot.server = end.server;
  snapshot.gtids = GtidSet::Parse(*gtids);
  return snapshot;
}

void RequireRowBinlog(Connection& source) {
  const std::string_view log_updates =
      !source.is_mariadb() && source.server_version() >= 80026 ? "log_replica_updates" : "log_slave_updates";
  const Row settings =
      source.Query(fmt::format("SELECT @@global.log_bin, @@global.binlog_format, @@global.{}", log_updates)).at(0);
  if (settings.at(0) != "1") ThrowNoBinlog();
  if (settings.at(1) != "ROW") {
    throw Error(
        ErrorCode::kSourceUnsuitable,
        fmt::format("the source's binlog_format is {}, not ROW", settings.at(1).value_or("")),
        "run SET GLOBAL binlog_format = 'ROW', set it in the server's configuration too, and reconnect writers");
  }
  if (settings.at(2) != "1" && IsReplica(source)) {
    throw Error(ErrorCode::kSourceUnsuitable, "the source is a replica that does not log what it applies",
                fmt::format("set {}=ON in its configuration and restart it", log_updates));
  }
}

void RequireLoggedDatabases(Connection& source, const Selection& selection) {
  const Row status = BinlogStatus(source);
  const std::string only = status.at(kOnlyDatabases).value_or("");
  const std::string ignored = status.at(kIgnoredDatabases).value_or("");
  if (only.empty() && ignored.empty()) return;
  for (const Row& row : source.Query("SHOW DATABASES")) {
    const std::string database = row.at(0).value_or("");
    const bool logged = only.empty() ? !ListHolds(ignored, database) : ListHolds(only, database);
    if (!logged && selection.ContainsDatabase(database)) {
      throw Error(ErrorCode::kSourceUnsuitable,
                  fmt::format("the source leaves database {} out of its binlog", database),
                  fmt::format("change {} in its configuration and restart it",
                              only.empty() ? "binlog_ignore_db" : "binlog_do_db"));
    }
  }
}

std::string ServerIdentity(Connection& source) {
  return source.QueryValue(source.is_mariadb() ? "SELECT @@global.server_id" : "SELECT @@global.server_uuid");
}

Connection ConnectAgain(Connection& source) {
  Connection again(source.address());
  if (ServerIdentity(again) == ServerIdentity(source)) return again;
  throw Error(ErrorCode::kSourceUnavailable, "source: two connections to one address reached different servers",
              "have the address lead to one server at a time");
}

bool IsReadOnly(Connection& source) {
  const std::string setting = source.QueryValue("SELECT @@global.read_only");
  return setting != "0" && setting != "OFF";
}

bool IsReplicating(Connection& source) try {
  if (source.is_mariadb()) {
    return !source.Query("SHOW GLOBAL STATUS WHERE Variable_name = 'Slaves_running' AND Value <> '0'").empty();
  }
  return std::ranges::any_of(MysqlChannels(source),
                             [](const Row& row) { return row.at(kReceiverRuns) == "Yes" || IsTurnedAway(row); });
} catch (const ServerError& error) {
  if (error.number() != kPrivilegeMissing) throw;
  return false;
}

ReplicaHealth HealthOfReplica(Connection& source) try {
  constexpr std::size_t kMariadbLeadingColumns = 2;
  return source.is_mariadb() ? HealthOfChannels(source.Query("SHOW ALL SLAVES STATUS"), kMariadbLeadingColumns)
                             : HealthOfChannels(MysqlChannels(source), 0);
} catch (const ServerError& error) {
  if (error.number() != kPrivilegeMissing) throw;
  if (!source.is_mariadb()) return {};
  // Any account sees this much of the connection that has no name.
  return {
      .is_broken = !source.Query("SHOW GLOBAL STATUS WHERE Variable_name = 'Slave_running' AND Value = 'OFF'").empty(),
      .has_filters =
          !source
               .Query(
                   "SHOW GLOBAL VARIABLES WHERE Variable_name RLIKE '^replicate_(wild_)?(do|ignore)_' AND Value <> ''")
               .empty()};
}

bool IgnoresNameCase(Connection& source) { return source.QueryValue("SELECT @@lower_case_table_names") != "0"; }

}  // namespace binlogsync::mysql
