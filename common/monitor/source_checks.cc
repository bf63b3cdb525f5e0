#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/monitor/report.h"
#include "common/monitor/server_checks.h"
#include "common/mysql/source.h"

namespace binlogsync::monitor {
namespace {

constexpr std::int64_t kSecondsInDay = 86400;
constexpr int kAdvisedDays = 7;

// Those that the server lacks are absent.
using Variables = std::map<std::string, std::string>;

Variables ReadVariables(mysql::Connection& source, std::string_view names) {
  Variables variables;
  for (const mysql::Row& row : source.Query(fmt::format("SHOW GLOBAL VARIABLES WHERE Variable_name IN ({})", names))) {
    variables[row.at(0).value_or("")] = row.at(1).value_or("");
  }
  return variables;
}

std::string SetForGood(const mysql::Connection& source, std::string_view assignment) {
  if (!source.is_mariadb() && source.server_version() >= 80000) return fmt::format("SET PERSIST {};", assignment);
  return fmt::format("SET GLOBAL {}; and set it in the server's configuration too", assignment);
}

// The privileges in SHOW GRANTS, which has those of active roles too.
class Grants {
 public:
  explicit Grants(mysql::Connection& source) : source_(source) {
    for (const mysql::Row& row : source.Query("SHOW GRANTS")) {
      const std::string line = row.at(0).value_or("");
      const std::size_t on = line.find(" ON ");
      const std::size_t scope_end = line.find(".* TO ");
      if (!line.starts_with("GRANT ") || scope_end == std::string::npos || on > scope_end) continue;
      grants_.push_back({"," + line.substr(5, on - 5) + ",", line.substr(on + 4, scope_end - on - 4)});
    }
  }

  // On all of the database, or with none given, on the server.
  [[nodiscard]] bool Has(std::string_view privilege, const std::string& database = "") const {
    return std::ranges::any_of(grants_, [&](const Grant& grant) {
      const auto lists = [&](std::string_view name) {
        return grant.privileges.find(fmt::format(", {},", name)) != std::string::npos;
      };
      return (lists(privilege) || lists("ALL PRIVILEGES")) && Covers(grant.scope, database);
    });
  }

 private:
  struct Grant {
    std::string privileges;
    std::string scope;  // "*", or a quoted LIKE pattern.
  };

  [[nodiscard]] bool Covers(const std::string& scope, const std::string& database) const {
    if (scope == "*" || database.empty()) return scope == "*";
    return source_.QueryValue(fmt::format("SELECT {} LIKE {}", mysql::QuoteText(mysql::QuoteName(database)),
                                          mysql::QuoteText(scope))) == "1";
  }

  mysql::Connection& source_;
  std::vector<Grant> grants_;
};

void CheckSourceVersion(mysql::Connection& source, Findings& findings) {
  const std::uint32_t version = source.server_version();
  const std::string name = fmt::format("{} {}.{}.{}", source.is_mariadb() ? "MariaDB" : "MySQL", version / 10000,
                                       version / 100 % 100, version % 100);
  if (version >= (source.is_mariadb() ? 100300 : 50700)) return findings.Fine("source", "connected to " + name);
  findings.Warn("source", name + " is older than any release that binlogsync is made for",
                "upgrade to MySQL 5.7 or MariaDB 10.3 at least");
}

// Returns whether the binlog's status may be read.
bool CheckReplicationGrants(mysql::Connection& source, const Grants& grants, Findings& findings) {
  // MariaDB 10.5 renamed it.
  const bool is_client = grants.Has("REPLICATION CLIENT") || grants.Has("BINLOG MONITOR") || grants.Has("SUPER");
  const bool is_replica = grants.Has("REPLICATION SLAVE") || grants.Has("REPLICATION REPLICA");
  const std::string account = SourceAccount(source);
  if (is_client && is_replica) {
    findings.Fine("grants", account + " may read the binlog");
  } else {
    const std::string lacking = fmt::format("{}{}{}", is_replica ? "" : "REPLICATION SLAVE",
                                            is_client || is_replica ? "" : ", ", is_client ? "" : "REPLICATION CLIENT");
    findings.Problem("grants", fmt::format("{} lacks {}", account, lacking),
                     fmt::format("GRANT {} ON *.* TO {};", lacking, account));
  }
  return is_client;
}

void CheckDatabaseGrants(mysql::Connection& source, const Grants& grants, const Selection& selection,
                         Findings& findings) {
  const std::string account = SourceAccount(source);
  const auto grant = [&](std::string_view privileges, const std::string& database) {
    return fmt::format("GRANT {} ON {}.* TO {};", privileges, mysql::QuoteName(database), account);
  };
  std::vector<std::string> visible;
  for (const mysql::Row& row : source.Query("SHOW DATABASES")) visible.push_back(row.at(0).value_or(""));
  // The loader does not start without any.
  const bool sees_any =
      std::ranges::any_of(visible, [&](const std::string& name) { return selection.ContainsDatabase(name); });
  for (const std::string& pattern : selection.databases) {
    const Selection one{.databases = {pattern}, .ignore_case = selection.ignore_case};
    if (std::ranges::any_of(visible, [&](const std::string& name) { return one.ContainsDatabase(name); })) continue;
    if (pattern.find_first_of("*?") != std::string::npos || grants.Has("SELECT", pattern)) {
      const std::string text = fmt::format("{} sees no database \"{}\"", account, pattern);
      const std::string fix = "check its spelling and letter case in source.url and source.databases";
      sees_any ? findings.Warn("source", text + " yet", fix) : findings.Problem("source", text, fix + ", or create it");
    } else {
      findings.Problem("grants", fmt::format("{} may not read database {}", account, pattern),
                       grant("SELECT, SHOW VIEW, LOCK TABLES", pattern));
    }
  }
  for (const std::string& database : visible) {
    if (!selection.ContainsDatabase(database)) continue;
    if (!grants.Has("SELECT", database)) {
      findings.Warn("grants", fmt::format("{} may not read all of {}, so tables may be missed", account, database),
                    grant("SELECT, SHOW VIEW, LOCK TABLES", database));
    } else if (!grants.Has("LOCK TABLES", database)) {
      findings.Warn("grants", fmt::format("{} may not lock tables in {}, which some copies need", account, database),
                    grant("LOCK TABLES", database));
    } else {
      findings.Fine("grants", fmt::format("{} may read and lock the tables of {}", account, database));
    }
  }
}

void CheckRetention(mysql::Connection& source, Variables& variables, Findings& findings) {
  const std::int64_t seconds = RetentionSeconds(source);
  if (seconds == 0) {
    findings.Fine("retention", "no server variable makes binlogs expire");
  } else if (const std::string kept = "binlogs are kept for " + ShowDuration(seconds * 1000);
             seconds >= kSecondsInDay) {
    findings.Fine("retention", kept);
  } else {
    findings.Warn("retention", kept + ", and after a longer outage every table must be copied again",
                  SetForGood(source, fmt::format("binlog_expire_logs_seconds = {}", kAdvisedDays * kSecondsInDay)));
  }
  for (const char* limit : {"max_binlog_total_size", "binlog_space_limit"}) {
    if (!variables.contains(limit) || variables[limit] == "0") continue;
    return findings.Warn("retention", fmt::format("{} may purge binlogs before their time", limit),
                         SetForGood(source, fmt::format("{} = 0", limit)));
  }
}

void CheckSafeSettings(mysql::Connection& source, Variables& variables, Findings& findings) {
  struct Setting {
    const char* name;
    const char* safe;
    const char* otherwise;
  };
  for (const auto& [name, safe, otherwise] :
       {Setting{"sync_binlog", "1", "a crash of the source's host can lose changes that the target already has"},
        Setting{"binlog_row_image", "FULL", "changes apply more slowly, and some make a table be copied again"},
        Setting{"binlog_checksum", "CRC32", "a damaged event may go unnoticed"}}) {
    const std::string is = fmt::format("{} is {}", name, variables[name]);
    if (variables[name] == safe) {
      findings.Fine("binlog", is);
    } else {
      findings.Warn("binlog", fmt::format("{}: {}", is, otherwise),
                    SetForGood(source, fmt::format("{} = {}", name, safe)));
    }
  }
}

bool HasReplica(mysql::Connection& source, const std::string& id) try {
  const bool renamed = !source.is_mariadb() && source.server_version() >= 80022;
  return std::ranges::any_of(source.Query(renamed ? "SHOW REPLICAS" : "SHOW SLAVE HOSTS"),
                             [&](const mysql::Row& replica) { return replica.at(0) == id; });
} catch (const Error& error) {
  if (IsTransient(error.code())) throw;
  return false;  // MariaDB lists them only to administrators.
}

void CheckServerIds(mysql::Connection& source, const std::string& theirs, std::uint32_t configured,
                    Findings& findings) {
  const std::string ours = std::to_string(configured);
  if (theirs == "0") {
    findings.Problem("server id", "the source's server_id is 0, so it serves no replica",
                     SetForGood(source, "server_id = 1"));
  } else if (configured != 0 && (ours == theirs || HasReplica(source, ours))) {
    findings.Problem(
        "server id",
        fmt::format("source.server_id {} is also that of {}", ours, ours == theirs ? "the source" : "a replica"),
        "remove source.server_id from the config, and one is picked");
  } else {
    findings.Fine("server id", fmt::format("the source has {}; the miner {}", theirs,
                                           configured == 0 ? "picks its own" : "has " + ours));
  }
}

void RequireSoundReplica(mysql::Connection& replica) {
  const mysql::ReplicaHealth health = mysql::HealthOfReplica(replica);
  if (health.is_broken) {
    throw Error(ErrorCode::kSourceUnsuitable, "its replication does not run",
                "see SHOW REPLICA STATUS there and start it again, or take the host off the list");
  }
  if (health.has_filters) {
    throw Error(ErrorCode::kSourceUnsuitable, "it has replication filters, so its binlog may lack changes",
                "remove its replicate-do and replicate-ignore settings, or take the host off the list");
  }
}

void CheckListedHosts(const mysql::Address& address, Findings& findings) {
  if (address.more_hosts.empty()) return;
  std::set<std::string> identities;
  std::string primary;
  for (const mysql::Address& host : address.EachHost()) {
    try {
      mysql::Connection source(host);
      mysql::RequireRowBinlog(source);
      const Position end = mysql::CurrentPosition(source);
      if (!end.gtids) throw Error(ErrorCode::kSourceUnsuitable, "it writes no GTIDs", "set gtid_mode=ON on every host");
      if (!identities.insert(end.server).second) {
        throw Error(ErrorCode::kSourceUnsuitable, "another listed host has the same identity",
                    "list each server once, and give each its own server_id and server_uuid");
      }
      if (mysql::IsReadOnly(source) || mysql::IsReplicating(source)) {
        RequireSoundReplica(source);
      } else if (primary.empty()) {
        primary = host.Place();
      } else {
        findings.Warn("failover",
                      fmt::format("{} and {} both take writes, and only one is read", primary, host.Place()),
                      "set read_only on the one that is not the primary, or take it off the list");
      }
      findings.Fine("failover", host.Place() + " answers, and writes a ROW binlog with GTIDs");
    } catch (const Error& error) {
      findings.Warn("failover", fmt::format("{} could not take over: {}", host.Place(), error.what()),
                    Trouble::Of(error).remedy);
    }
  }
}

}  // namespace

std::int64_t RetentionSeconds(mysql::Connection& source) {
  Variables variables =
      ReadVariables(source, "'binlog_expire_logs_seconds', 'expire_logs_days', 'binlog_expire_logs_auto_purge'");
  if (variables["binlog_expire_logs_auto_purge"] == "OFF") return 0;
  const auto number = [&variables](const char* name) { return std::strtod(variables[name].c_str(), nullptr); };
  const double seconds = number("binlog_expire_logs_seconds");
  return static_cast<std::int64_t>(seconds > 0 ? seconds : number("expire_logs_days") * kSecondsInDay);
}

std::string SourceAccount(mysql::Connection& source) {
  const std::string account = source.QueryValue("SELECT CURRENT_USER()");
  const std::size_t at = account.rfind('@');
  return mysql::QuoteText(account.substr(0, at)) + "@" + mysql::QuoteText(account.substr(at + 1));
}

void CheckSource(mysql::Connection& source, const Config& config, Findings& findings) {
  CheckSourceVersion(source, findings);
  Selection selection = config.source.selection;
  selection.ignore_case = mysql::IgnoresNameCase(source);
  Variables variables = ReadVariables(source,
                                      "'log_bin', 'sync_binlog', 'binlog_row_image', 'binlog_checksum', 'server_id',"
                                      " 'max_binlog_total_size', 'binlog_space_limit'");
  const Grants grants(source);
  const bool sees_binlog = CheckReplicationGrants(source, grants, findings);
  CheckDatabaseGrants(source, grants, selection, findings);
  findings.Attempt("binlog", [&] {
    try {
      mysql::RequireRowBinlog(source);
    } catch (const mysql::ServerError&) {
      if (sees_binlog) throw;  // Otherwise it is the grant that was just reported.
    }
    findings.Fine("binlog", "it is on, in ROW format");
  });
  if (variables["log_bin"] != "ON") return;
  if (sees_binlog) findings.Attempt("binlog", [&] { mysql::RequireLoggedDatabases(source, selection); });
  CheckSafeSettings(source, variables, findings);
  CheckRetention(source, variables, findings);
  CheckServerIds(source, variables["server_id"], config.source.server_id, findings);
  CheckListedHosts(config.source.address, findings);
}

}  // namespace binlogsync::monitor
