#include "target/odbc/entry_points.h"

#include <fmt/core.h>

#include <set>

#include "common/monitor/findings.h"
#include "common/service/abandonable.h"
#include "target/odbc/driver.h"
#include "target/odbc/session.h"
#include "target/sql/entry_points.h"
#include "target/sql/triggers.h"

namespace binlogsync::odbc {
namespace {

void ReportFacts(Session& session, monitor::Findings& findings) {
  const Connection& connection = session.connection();
  const std::string& dialect = session.dialect_name();
  findings.Fine("target",
                fmt::format("{} {} through {}, in the dialect {}", connection.InfoText(SQL_DBMS_NAME),
                            connection.InfoText(SQL_DBMS_VER), connection.InfoText(SQL_DRIVER_NAME), dialect));
  if (dialect == "dm8" || dialect == "yashandb") {
    findings.Warn("target", "this dialect follows the vendor's manuals, and has not been run against its server",
                  "try it on a copy first, and run binlogsync verify");
  }
  if (session.facts().empty_is_null) {
    findings.Warn("target", "it takes an empty string for NULL, so each one is recorded as an altered value",
                  "if the server has a setting that keeps the two apart, use it");
  }
  const sql::ActualColumn text =
      session.dialect().Declare({.source = {.type = ColumnType::kVarchar, .length = 1}}, true);
  if (text.ignores_case || text.ignores_trailing_spaces) {
    findings.Warn(
        "target",
        fmt::format("it compares text without {}, so keys that the source tells apart by that stop the pipeline",
                    text.ignores_case ? "regard to case" : "its trailing spaces"),
        "give such key columns a binary type, with tables.<table>.columns.<column>.type");
  }
  if (!connection.is_watched()) {
    findings.Fine("target", "the driver has no TCP socket that can be watched, so only its own time limits apply");
  }
}

void CheckOdbcTarget(const Config& config, const std::vector<Layout>& layouts, monitor::Findings& findings,
                     const std::stop_token& stop) {
  const std::unique_ptr<Session> session = RunAbandonable(stop, [config] { return std::make_unique<Session>(config); });
  const std::stop_callback interrupt(stop, [&session] { session->connection().Interrupt(); });
  ReportFacts(*session, findings);
  const Dialect& dialect = session->dialect();
  for (const Layout& layout : layouts) {
    const sql::Place place{dialect.ObjectName(layout.schema), dialect.ObjectName(layout.name)};
    for (const std::string& trigger : session->Triggers(place)) {
      const sql::TriggerWarning warning(dialect, place, trigger);
      findings.Warn("target", warning.text, warning.fix);
    }
  }
  std::set<std::string> schemas;
  for (const Layout& layout : layouts) schemas.insert(dialect.ObjectName(layout.schema));
  for (const std::string& schema : schemas) {
    if (!session->connection().Run(dialect.manners().schema_query, {schema}).empty()) continue;
    findings.Attempt("target", [&] { std::ignore = dialect.CreateSchema(schema); });
  }
}

}  // namespace

const TargetEntryPoints kEntryPoints = sql::EntryPointsOver<ConnectDriver>(CheckOdbcTarget);

}  // namespace binlogsync::odbc
