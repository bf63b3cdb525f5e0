#include "common/monitor/reporter.h"

#include <limits>
#include <utility>

#include "common/monitor/tracker.h"
#include "common/service/abandonable.h"
#include "common/service/notify.h"
#include "common/service/retry.h"
#include "common/staging/tables.h"

namespace binlogsync::monitor {
namespace {

constexpr metrics::Metric kState{"binlogsync_state", "1 for the state that the stage is in"};
constexpr metrics::Metric kCurrentError{"binlogsync_current_error", "1 for the error that holds the stage up now"};

// So that the lag is known soon after a start.
constexpr int kQuickBeats = 10;

// A counter that appeared with its first error would show no increase.
void StartErrorCounts(const std::string& stage) {
  for (int code = 0; ToString(static_cast<ErrorCode>(code)) != "unknown"; ++code) {
    metrics::Count(metrics::kErrors, {{"stage", stage}, {"code", std::string(ToString(static_cast<ErrorCode>(code)))}},
                   0);
  }
}

}  // namespace

void KeepTryingQuietly(const std::stop_token& stop, const std::function<void()>& work) {
  do {
    try {
      return work();
    } catch (const Error& error) {
      log::Debug("monitoring: {}", error.what());
    }
  } while (SleepFor(kBeatInterval, stop));
}

Reporter::Reporter(const Config& config, std::string staging_connection, vitals::Stage stage, Subject& subject)
    : config_(config), staging_connection_(std::move(staging_connection)), stage_(stage), subject_(subject) {
  StartErrorCounts(std::string(ToString(stage)));
  if (const auto& listen = stage == vitals::Stage::kMiner ? config.metrics.miner : config.metrics.loader) {
    Pages pages = subject.MorePages();
    pages["/metrics"] = [this] { return Metrics(); };
    pages["/healthz"] = [this] { return Health(); };
    pages.try_emplace("/", pages["/healthz"]);
    server_.emplace(stage, *listen, std::move(pages));
  }
  ticker_ = std::jthread([this](const std::stop_token& stop) { KeepTicking(stop); });
  exchanger_ = std::jthread([this](const std::stop_token& stop) { KeepTryingQuietly(stop, [&] { Exchange(stop); }); });
}

void Reporter::Exchange(const std::stop_token& stop) {
  postgres::Connection staging =
      RunAbandonable(stop, [connection = staging_connection_] { return staging::ConnectToStaging(connection); });
  const std::stop_callback interrupt(stop, [&staging] { staging.Interrupt(); });
  PrepareHeartbeats(staging, config_.name);
  for (int quick_beats = kQuickBeats;; quick_beats = std::max(quick_beats - 1, 0)) {
    if (stage_ == vitals::Stage::kLoader || !has_inherited_) {
      const StagingView view = ViewStaging(staging, config_.name);
      if (!std::exchange(has_inherited_, true)) {
        Tracker::Of(stage_).Inherit((stage_ == vitals::Stage::kMiner ? view.miner : view.loader).stage);
      }
      subject_.Learn(view);
    }
    const Heartbeat own = subject_.Assess();
    if (own.stage.state != state::kStandby) WriteHeartbeat(staging, config_.name, stage_, own);
    if (!SleepFor(quick_beats > 0 ? kBeatInterval / 5 : kBeatInterval, stop)) return;
  }
}

void Reporter::KeepTicking(const std::stop_token& stop) {
  while (SleepFor(kBeatInterval, stop)) {
    const Heartbeat own = subject_.Assess();
    SetServiceStatus(stage_, Summary(own.stage));
    subject_.Tick(own);
  }
}

Reply Reporter::Metrics() const {
  const Heartbeat own = subject_.Assess();
  const std::string stage(ToString(stage_));
  std::vector<metrics::Gauge> gauges;
  for (const std::string_view each : AllStates()) {
    if (each == state::kDead || each == state::kUnknown) continue;
    gauges.push_back({kState, {{"stage", stage}, {"state", std::string(each)}}, each == own.stage.state ? 1.0 : 0.0});
  }
  if (own.stage.error) gauges.push_back({kCurrentError, {{"stage", stage}, {"code", own.stage.error->code}}, 1});
  if (own.stage.state != state::kStandby) subject_.AddGauges(own, gauges);
  return {metrics::Render(config_.name, stage, gauges), "text/plain; version=0.0.4; charset=utf-8"};
}

Reply Reporter::Health() const {
  const StageReport own = subject_.Assess().stage;
  std::string body = Summary(own) + "\n";
  if (own.error) body += fmt::format("[{}] {}. Next step: {}\n", own.error->code, own.error->cause, own.error->remedy);
  return {.body = std::move(body), .status = IsHealthy(own.state) ? 200U : 503U};
}

void AddPurgeGauge(vitals::Stage stage, const Heartbeat& miner, const StageReport& own,
                   std::vector<metrics::Gauge>& gauges) {
  const metrics::Labels labels{{"stage", std::string(ToString(stage))}};
  if (const std::optional<std::int64_t> seconds = SecondsUntilPurge(miner, own)) {
    gauges.push_back({kUntilPurge, labels, static_cast<double>(*seconds)});
  } else if (miner.source && miner.source->retention_seconds == 0) {
    gauges.push_back({kUntilPurge, labels, std::numeric_limits<double>::infinity()});
  }
}

}  // namespace binlogsync::monitor
