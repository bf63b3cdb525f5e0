#include "common/monitor/findings.h"

#include "common/monitor/reporter.h"
#include "common/mysql/hosts.h"
#include "common/service/abandonable.h"
#include "common/service/retry.h"

namespace binlogsync::monitor {
namespace {

// The work loop connects and resumes first.
constexpr std::chrono::seconds kHeadStart{1};
constexpr std::chrono::seconds kAnswerPatience{30};
constexpr std::size_t kMostLogged = 20;

void LogFindings(const Findings& findings) {
  std::size_t amiss = 0;
  for (const Finding& finding : findings.all()) {
    if (finding.kind == Finding::Kind::kFine || ++amiss > kMostLogged) continue;
    log::Warning("check: {}. Next step: {}", finding.text, finding.fix);
  }
  if (amiss > kMostLogged) log::Warning("check: {} more findings. Next step: binlogsync check", amiss - kMostLogged);
}

}  // namespace

bool Findings::Attempt(std::string topic, const std::function<void()>& check) {
  try {
    check();
    return true;
  } catch (const Error& error) {
    if (IsTransient(error.code())) throw;
    Trouble trouble = Trouble::Of(error);
    Problem(std::move(topic), std::move(trouble.cause), std::move(trouble.remedy));
    return false;
  }
}

void WithSource(const mysql::Address& address, const std::stop_token& stop,
                const std::function<void(mysql::Connection&)>& use, const Position& read) {
  mysql::Connection source =
      RunAbandonable(stop, [address, read] { return mysql::ConnectPreferring(address, read, kAnswerPatience); });
  const std::stop_callback interrupt(stop, [&source] { source.Interrupt(); });
  use(source);
}

void WithPostgres(const std::string& connection, postgres::Role role, const std::stop_token& stop,
                  const std::function<void(postgres::Connection&)>& use) {
  postgres::Connection server =
      RunAbandonable(stop, [connection, role] { return postgres::Connection(connection, role); });
  const std::stop_callback interrupt(stop, [&server] { server.Interrupt(); });
  use(server);
}

std::jthread CheckInBackground(std::function<void(Findings&, const std::stop_token&)> check) {
  return std::jthread([checks = std::move(check)](const std::stop_token& stop) {
    if (!SleepFor(kHeadStart, stop)) return;
    KeepTryingQuietly(stop, [&] {
      Findings findings;
      checks(findings, stop);
      LogFindings(findings);
    });
  });
}

}  // namespace binlogsync::monitor
