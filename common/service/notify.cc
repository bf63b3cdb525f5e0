#include "common/service/notify.h"

#include <systemd/sd-daemon.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "common/service/log.h"
#include "common/service/retry.h"

namespace binlogsync {
namespace {

constexpr std::array kStages{vitals::Stage::kMiner, vitals::Stage::kLoader};
// systemd drops a message of more than 4096 bytes.
constexpr std::size_t kLongestStatus = 2000;

std::mutex status_mutex;
std::array<std::string, kStages.size()> status_lines;

std::string StatusOf(vitals::Stage stage, const vitals::Reading& reading) {
  if (reading.error) return fmt::format("[{}] {}", ToString(reading.error->code()), reading.error->Describe());
  const std::lock_guard lock(status_mutex);
  const std::string& line = status_lines.at(static_cast<std::size_t>(stage));
  return line.empty() ? "starting" : line;
}

// Errors quote users' names, in which a line break would start another assignment.
std::string OnOneLine(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' '; }, ' ');
  if (text.size() <= kLongestStatus) return text;
  return text.substr(0, text.rfind(' ', kLongestStatus)) + " ...";
}

void KeepNotifying(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  std::uint64_t microseconds = 0;
  const bool has_watchdog = sd_watchdog_enabled(0, &microseconds) > 0;
  const auto period = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::microseconds(microseconds));
  const std::chrono::milliseconds interval = has_watchdog ? std::clamp(period / 4, 1ms, 1000ms) : 1000ms;
  std::string last_status;
  bool was_hung = false;
  while (SleepFor(interval, stop)) {
    std::string status;
    bool is_hung = false;
    for (const vitals::Stage stage : kStages) {
      const vitals::Reading reading = vitals::Read(stage);
      if (!reading.has_loop) continue;
      is_hung = is_hung || (has_watchdog && reading.IsHung(period / 2));
      status += fmt::format("{}{}: {}", status.empty() ? "" : "; ", ToString(stage), StatusOf(stage, reading));
    }
    if (has_watchdog && !is_hung) sd_notify(0, "WATCHDOG=1");
    if (!std::exchange(was_hung, is_hung) && is_hung) log::Failure("the work loop hangs; the watchdog is not fed");
    if (!status.empty() && std::exchange(last_status, status) != status) {
      sd_notify(0, ("STATUS=" + OnOneLine(status)).c_str());
    }
  }
}

}  // namespace

ServiceNotifier::ServiceNotifier() {
  if (sd_notify(0, "READY=1\nSTATUS=starting") > 0) thread_ = std::jthread(KeepNotifying);
}

ServiceNotifier::~ServiceNotifier() {
  thread_ = {};
  sd_notify(0, "STOPPING=1\nSTATUS=");
}

void SetServiceStatus(vitals::Stage stage, std::string line) {
  const std::lock_guard lock(status_mutex);
  status_lines.at(static_cast<std::size_t>(stage)) = std::move(line);
}

}  // namespace binlogsync
