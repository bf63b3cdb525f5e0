#include <fmt/core.h>

#include "common/monitor/server_checks.h"

namespace binlogsync::monitor {
namespace {

constexpr std::int64_t kOldestPostgres = 130000;

// Returns whether the user may create tables in them all.
bool CheckSchemas(postgres::Connection& server, const std::string& topic, const std::set<std::string>& schemas,
                  const std::string& user, Findings& findings) {
  bool may_fill_all = true;
  std::string missing;
  for (const std::string& schema : schemas) {
    const postgres::Result rights = server.Run(
        "SELECT has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE') FROM pg_namespace"
        " WHERE nspname = $1",
        {schema});
    if (rights.rows() == 0) {
      missing += (missing.empty() ? "" : ", ") + schema;
    } else if (rights.Integer(0, 0) == 0) {
      may_fill_all = false;
      findings.Problem(topic, fmt::format("{} may not create tables in schema {}", user, schema),
                       fmt::format("GRANT USAGE, CREATE ON SCHEMA {} TO {};", postgres::QuoteName(schema), user));
    }
  }
  const postgres::Result database =
      server.Run("SELECT current_database()::text, has_database_privilege(current_database(), 'CREATE')");
  if (missing.empty() || database.Integer(0, 1) != 0) return may_fill_all;
  findings.Problem(topic, fmt::format("{} may not create schemas, and needs {}", user, missing),
                   fmt::format("GRANT CREATE ON DATABASE {} TO {};", postgres::QuoteName(database.Bytes(0, 0)), user));
  return false;
}

}  // namespace

void CheckPostgres(postgres::Connection& server, const std::string& topic, const std::set<std::string>& schemas,
                   Findings& findings) {
  const postgres::Result facts = server.Run(R"(
    SELECT current_user::text, current_database()::text, current_setting('server_version_num')::bigint,
      coalesce(substring(version() FROM '(?:Greenplum|Greengage|Cloudberry)[A-Za-z ]* [0-9.]+'), ''),
      pg_is_in_recovery(), current_setting('transaction_read_only') = 'on',
      has_database_privilege(current_database(), 'TEMPORARY'))");
  const std::string user = postgres::QuoteName(facts.Bytes(0, 0));
  const std::string database = postgres::QuoteName(facts.Bytes(0, 1));
  const std::string cluster = facts.Text(0, 3);
  const std::string version = server.ServerParameter("server_version");
  const std::string name = cluster.empty() ? "PostgreSQL " + version.substr(0, version.find(' ')) : cluster;
  if (cluster.empty() && facts.Integer(0, 2) < kOldestPostgres) {
    findings.Warn(topic, name + " is older than any release that binlogsync is made for",
                  "upgrade to PostgreSQL 13 at least");
  } else {
    findings.Fine(topic, "connected to " + name);
  }

  if (facts.Integer(0, 4) != 0) {
    findings.Problem(topic, fmt::format("the {} server is a standby", topic),
                     fmt::format("point {}.url at the primary", topic));
  } else if (facts.Integer(0, 5) != 0) {
    findings.Problem(
        topic, fmt::format("{}'s transactions are read-only", user),
        fmt::format("ALTER ROLE {} IN DATABASE {} SET default_transaction_read_only = off;", user, database));
  }
  if (!cluster.empty() && facts.Integer(0, 6) == 0) {
    findings.Problem(topic, fmt::format("{} may not create temporary tables", user),
                     fmt::format("GRANT TEMPORARY ON DATABASE {} TO {};", database, user));
  }
  if (CheckSchemas(server, topic, schemas, user, findings)) findings.Fine(topic, user + " may create the tables");
}

}  // namespace binlogsync::monitor
