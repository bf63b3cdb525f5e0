#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/verbs.h"
#include "common/monitor/report.h"
#include "common/monitor/server_checks.h"
#include "common/program/staging_server.h"
#include "common/service/printable.h"
#include "loader/state.h"
#include "loader/table_checks.h"

namespace binlogsync::cli {
namespace {

using monitor::Finding;
using monitor::Findings;

// Here an outage is a finding too. Returns whether the checks ran to their end.
bool Examine(Findings& findings, const std::string& topic, const std::function<void()>& checks) try {
  checks();
  return true;
} catch (const Error& error) {
  const std::string_view cause = error.what();
  const std::string prefix = topic + ": ";
  findings.Problem(topic, std::string(cause.substr(cause.starts_with(prefix) ? prefix.size() : 0)),
                   monitor::Trouble::Of(error).remedy);
  return false;
}

void CheckStaging(const Config& config, Findings& findings, const std::stop_token& stop) {
  if (config.staging.connection.empty()) {
    CheckPrivateStaging(config);
    return findings.Fine("staging", "a private PostgreSQL in " + config.state_directory.string());
  }
  monitor::WithPostgres(config.staging.connection, postgres::Role::kStaging, stop, [&](postgres::Connection& staging) {
    monitor::CheckPostgres(staging, "staging", {std::string(kBookkeepingSchema)}, findings);
  });
}

// The errors that the daemons have left in the target.
void CheckStoredErrors(TargetInspector& target, Findings& findings) {
  constexpr std::string_view kNextStep = ". Next step: ";
  for (const auto& [who, error] : target.Load(loader::kErrorRecords)) {
    const std::size_t end = error.rfind(kNextStep);
    const std::string step = end == std::string::npos ? "remove the cause" : error.substr(end + kNextStep.size());
    findings.Problem("pipeline", "it has stopped: " + error.substr(0, end),
                     step + "; this stands until the pipeline has run again");
  }
}

Findings CheckAll(const Config& config, const std::stop_token& stop) {
  Findings findings;
  std::vector<Layout> layouts;
  const bool knows_tables = Examine(findings, "source", [&] {
    monitor::WithSource(config.source.address, stop, [&](mysql::Connection& source) {
      monitor::CheckSource(source, config, findings);
      layouts = loader::CheckTables(source, config, findings);
    });
  });
  Examine(findings, "staging", [&] { CheckStaging(config, findings, stop); });
  Examine(findings, "target", [&] {
    CheckTarget(config, layouts, findings, stop);
    const std::unique_ptr<TargetInspector> target = OpenInspector(config);
    if (knows_tables) loader::CheckConflicts(*target, config, layouts, findings);
    CheckStoredErrors(*target, findings);
  });
  return findings;
}

int Check(const Config& config, const std::stop_token& stop) {
  constexpr std::array kMarks{"ok", "warning", "PROBLEM"};
  const Findings findings = CheckAll(config, stop);
  if (stop.stop_requested()) return kExitFailed;
  for (const Finding& finding : findings.all()) {
    fmt::print("{:<8} {:<10} {}\n", kMarks.at(static_cast<std::size_t>(finding.kind)), finding.topic,
               Printable(finding.text));
    if (!finding.fix.empty()) fmt::print("{:<8} {:<10} {}\n", "", "  fix:", Printable(finding.fix));
  }
  const auto problems = std::ranges::count(findings.all(), Finding::Kind::kProblem, &Finding::kind);
  fmt::print("\n{}. Problems: {}, warnings: {}.\n", problems == 0 ? "Ready" : "Not ready", problems,
             std::ranges::count(findings.all(), Finding::Kind::kWarning, &Finding::kind));
  return problems == 0 ? kExitDone : kExitFailed;
}

}  // namespace

Verb CheckVerb() {
  return {"check",
          "Checks servers, grants and tables, changing nothing, and gives the fix for each finding; exits with 1 on a "
          "problem",
          {},
          Check};
}

}  // namespace binlogsync::cli
