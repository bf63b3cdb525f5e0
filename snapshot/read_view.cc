#include "snapshot/read_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "common/mysql/source.h"
#include "common/service/deadlines.h"

namespace binlogsync::snapshot {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kOptionPreventsStatement = 1290;
constexpr unsigned kNoSuchTable = 1146;

// A write lock waits out every open transaction on the tables. A read lock would too, but overlapping writers starve
// it.
class TableLock {
 public:
  TableLock(mysql::Connection& source, std::span<const TableName> tables) : source_(source) {
    // If this process or the network freezes, the server ends the session and lets its writers go on.
    source_.Query(fmt::format("SET lock_wait_timeout = 1, @own_wait_timeout = @@wait_timeout, wait_timeout = {}",
                              deadlines::Connecting().count()));
    try {
      Take(tables, "WRITE");
    } catch (const mysql::ServerError& error) {
      if (error.number() != kOptionPreventsStatement) throw;
      Take(tables, "READ");  // All that a read-only replica allows.
    }
  }

  // If this is not reached, the caller drops the connection and the lock with it.
  void Release() {
    source_.Query("UNLOCK TABLES");
    source_.Query("SET lock_wait_timeout = DEFAULT, wait_timeout = @own_wait_timeout");
  }

 private:
  void Take(std::span<const TableName> tables, std::string_view mode) {
    std::string list;
    for (const TableName& table : tables)
      list += fmt::format("{}{} {}", list.empty() ? "" : ", ", mysql::QuoteName(table), mode);
    try {
      source_.Query("LOCK TABLES " + list);
    } catch (const mysql::ServerError& error) {
      if (error.number() != kLockWaitTimeout) throw;
      throw mysql::ServerError(error.code(), error.number(),
                               fmt::format("a long transaction on the source keeps {} from being locked for the moment "
                                           "that starts its copy",
                                           tables.front().ToString()),
                               "wait, or end that transaction (see information_schema.innodb_trx and XA RECOVER)");
    }
  }

  mysql::Connection& source_;
};

// A transaction is in the binlog, and so may have been applied, a moment before it becomes visible.
template <class Read>
Position ReadUntilIncludes(const Position& least, Read read) {
  for (int tries = 0; tries < 500; ++tries) {
    if (Position position = read(); position.Includes(least)) return position;
    std::this_thread::sleep_for(10ms);
  }
  throw Error(ErrorCode::kSourceUnavailable,
              fmt::format("the source does not show the transactions up to {}", least.ToString()),
              "check that source.url names the server that is being followed");
}

Position MariaDbSnapshot(mysql::Connection& source, const Position& least) {
  return ReadUntilIncludes(least, [&] { return mysql::OpenSnapshot(source); });
}

std::vector<TableName> NamesOf(std::span<const Table> tables) {
  std::vector<TableName> names;
  for (const Table& table : tables) names.push_back(table.name);
  return names;
}

bool HasSnapshots(const Table& table) { return table.engine == "innodb" || table.engine == "rocksdb"; }

}  // namespace

Position VisiblePositions::Find(mysql::Connection& source, std::span<const TableName> tables, const Position& least) {
  {
    const std::string server = mysql::ServerIdentity(source);
    const std::lock_guard lock(mutex_);
    const bool is_recent = recent_ && recent_->server == server && std::chrono::steady_clock::now() - found_at_ < 2s;
    if (is_recent && recent_->Includes(least)) return *recent_;
    std::optional<Position> visible;
    if (source.is_mariadb()) {
      visible = MariaDbSnapshot(source, least);
      source.Query("COMMIT");
    } else if (least.gtids) {
      visible = ReadUntilIncludes(least, [&] { return mysql::CurrentPosition(source); });
    }
    if (visible) {
      found_at_ = std::chrono::steady_clock::now();
      return *(recent_ = visible);
    }
  }
  // What is logged by now is visible once the transactions that are open on each table have ended.
  Position position = ReadUntilIncludes(least, [&] { return mysql::CurrentPosition(source); });
  for (const TableName& table : tables) {
    try {
      TableLock(source, {&table, 1}).Release();
    } catch (const mysql::ServerError& error) {
      if (error.number() != kNoSuchTable) throw;
    }
  }
  return position;
}

ReadViews OpenReadViews(mysql::Connection& source, std::span<const Table> tables, std::size_t wanted,
                        const Position& least) {
  const bool has_snapshots = std::ranges::all_of(tables, HasSnapshots);
  ReadViews views;
  while (views.connections.size() < (has_snapshots ? std::max<std::size_t>(wanted, 1) : 1)) {
    views.connections.emplace_back(mysql::ConnectAgain(source))
        .Query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  }
  if (!has_snapshots) {
    std::string list;
    for (const Table& table : tables) list += (list.empty() ? "" : ", ") + mysql::QuoteName(table.name) + " READ";
    views.connections[0].Query("SET lock_wait_timeout = 1");
    views.connections[0].Query("LOCK TABLES " + list);
    views.position = ReadUntilIncludes(least, [&] { return mysql::CurrentPosition(source); });
  } else if (source.is_mariadb()) {
    // With no lock, only views that no commit came between are the same.
    views.position = MariaDbSnapshot(views.connections[0], least);
    for (auto view = views.connections.begin() + 1; view != views.connections.end(); ++view) {
      const Position position = mysql::OpenSnapshot(*view);
      if (position.Includes(views.position) && views.position.Includes(position)) continue;
      views.connections.erase(view, views.connections.end());
      break;
    }
  } else {
    ReadUntilIncludes(least, [&] { return mysql::CurrentPosition(source); });
    TableLock lock(source, NamesOf(tables));
    for (mysql::Connection& view : views.connections) view.Query("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    views.position = mysql::CurrentPosition(source);
    lock.Release();
  }
  return views;
}

Position PositionAfterReads(mysql::Connection& source) {
  if (!source.is_mariadb()) {
    // A transaction is visible a moment before its GTID joins gtid_executed; until then a thread owns the GTID.
    const auto owned = [&] { return source.QueryValue("SELECT REPLACE(@@global.gtid_owned, '\\n', '')") + ","; };
    const std::string committing = owned();
    for (std::size_t at = 0, end = 0; (end = committing.find(',', at)) != std::string::npos; at = end + 1) {
      const std::string one = committing.substr(at, end - at + 1);
      while (one != "," && owned().find(one) != std::string::npos) std::this_thread::sleep_for(2ms);
    }
  }
  return mysql::CurrentPosition(source);
}

}  // namespace binlogsync::snapshot
