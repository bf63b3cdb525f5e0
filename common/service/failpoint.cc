#include "common/service/failpoint.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "common/service/log.h"

namespace binlogsync::failpoint {
namespace {

struct Choice {
  Choice() {
    const char* setting = std::getenv("BINLOGSYNC_FAILPOINT");
    const std::string_view text = setting == nullptr ? "" : setting;
    const std::size_t colon = text.find(':');
    place = std::ranges::find(kNames, text.substr(0, colon)) - kNames.begin();
    if (colon != std::string_view::npos) passes_left = std::strtoll(setting + colon + 1, nullptr, 10);
  }

  std::size_t place = 0;
  std::atomic<std::int64_t> passes_left = 1;
};

}  // namespace

void Pass(Name name) {
  static Choice chosen;
  if (name.place != chosen.place || --chosen.passes_left != 0) return;
  log::Warning("killed at failpoint {}", kNames.at(name.place));
  std::raise(SIGKILL);
}

}  // namespace binlogsync::failpoint
