#include "target/mysql/entry_points.h"

#include <fmt/core.h>

#include <regex>

#include "common/monitor/server_checks.h"
#include "target/mysql/catalog.h"
#include "target/mysql/dialect.h"
#include "target/mysql/driver.h"
#include "target/mysql/errors.h"
#include "target/sql/entry_points.h"
#include "target/sql/triggers.h"

namespace binlogsync::mysql {
namespace {

constexpr std::array kPrivileges{"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP", "TRIGGER"};

// Those of kPrivileges that the session lacks on the whole database.
std::string LackingPrivileges(Connection& target, const std::vector<Row>& grants, const std::string& database) {
  static const std::regex kGrant(R"(GRANT ([A-Z_, ]+) ON (\*|`(.+)`)\.\* TO .*)");
  std::string held;
  for (const Row& row : grants) {
    const std::string line = row[0].value_or("");
    std::smatch parts;
    if (!std::regex_match(line, parts, kGrant)) continue;
    const std::string covers = fmt::format("SELECT {} LIKE {}", QuoteText(database), QuoteText(parts[3].str()));
    if (parts[2] == "*" || target.QueryValue(covers) == "1") held += ", " + parts[1].str() + ",";
  }
  std::string lacking;
  for (const char* privilege : kPrivileges) {
    if (held.find(", ALL PRIVILEGES,") != std::string::npos ||
        held.find(fmt::format(", {},", privilege)) != std::string::npos)
      continue;
    lacking += fmt::format("{}{}", lacking.empty() ? "" : ", ", privilege);
  }
  return lacking;
}

void CheckServer(Connection& target, monitor::Findings& findings) {
  const Row facts =
      target.Query("SELECT @@version, @@read_only, @@log_bin AND @@binlog_format = 'STATEMENT', @@max_allowed_packet")
          .at(0);
  const std::string version = facts[0].value_or("");
  const std::string name = (target.is_mariadb() ? "MariaDB " : "MySQL ") + version.substr(0, version.find('-'));
  if (target.server_version() < (target.is_mariadb() ? 100300 : 50709)) {
    findings.Warn("target", name + " is older than any release that binlogsync is made for",
                  "upgrade to MySQL 5.7 or MariaDB 10.3 at least");
  } else {
    findings.Fine("target",
                  fmt::format("connected to {}, which takes values of up to {} bytes", name, facts[3].value_or("")));
  }
  if (facts[1] != "0" && facts[1] != "OFF")
    findings.Problem("target", "the target server is read-only", "point target.url at the primary");
  if (facts[2] == "1")
    findings.Problem("target", "the target logs statements, and so refuses READ COMMITTED",
                     "SET GLOBAL binlog_format = ROW;");
}

void WarnOfTriggers(Connection& target, const std::vector<Layout>& layouts, monitor::Findings& findings) {
  const MysqlDialect dialect(ReadServerFacts(target));
  for (const Layout& layout : layouts) {
    const sql::Place place{dialect.ObjectName(layout.schema), dialect.ObjectName(layout.name)};
    for (const std::string& trigger : ReadTriggers(target, place)) {
      const sql::TriggerWarning warning(dialect, place, trigger);
      findings.Warn("target", warning.text, warning.fix);
    }
  }
}

void CheckMysqlTarget(const Config& config, const std::vector<Layout>& layouts, monitor::Findings& findings,
                      const std::stop_token& stop) {
  std::set<std::string> databases{config.target.database.empty() ? std::string(kBookkeepingSchema)
                                                                 : config.target.database};
  for (const Layout& layout : layouts) databases.insert(layout.schema);
  OnTarget([&] {
    monitor::WithSource(config.target.address, stop, [&](Connection& target) {
      CheckServer(target, findings);
      const std::string account = monitor::SourceAccount(target);
      const std::vector<Row> grants = target.Query("SHOW GRANTS");
      bool may_fill_all = true;
      for (const std::string& database : databases) {
        const std::string lacking = LackingPrivileges(target, grants, database);
        if (lacking.empty()) continue;
        const std::string fix = fmt::format("GRANT {} ON {}.* TO {};", lacking, QuoteName(database), account);
        if (lacking == "TRIGGER") {
          findings.Warn(
              "target",
              fmt::format("{} cannot see triggers in {}, so a new copy of a table would drop them", account, database),
              fix);
          continue;
        }
        may_fill_all = false;
        findings.Problem("target", fmt::format("{} lacks {} on the database {}", account, lacking, database), fix);
      }
      if (may_fill_all) findings.Fine("target", account + " may create the tables");
      WarnOfTriggers(target, layouts, findings);
    });
  });
}

}  // namespace

const TargetEntryPoints kEntryPoints = sql::EntryPointsOver<ConnectToTarget>(CheckMysqlTarget);

}  // namespace binlogsync::mysql
