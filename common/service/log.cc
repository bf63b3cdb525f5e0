#include "common/service/log.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "common/service/printable.h"

namespace binlogsync::log {
namespace {

spdlog::logger& Logger() {
  // Never destroyed, as other threads may still log while the process exits.
  static auto* const logger = [] {
    auto* made = new spdlog::logger("", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    // On a terminal a line first clears what a progress bar has left there.
    made->set_pattern(std::string(isatty(STDERR_FILENO) != 0 ? "\x1B[K" : "") + "%Y-%m-%d %H:%M:%S.%e %^%-7l%$ %v");
    return made;
  }();
  return *logger;
}

spdlog::level::level_enum ToSpdlog(Level level) {
  switch (level) {
    case Level::kDebug: return spdlog::level::debug;
    case Level::kInfo: return spdlog::level::info;
    case Level::kWarning: return spdlog::level::warn;
    case Level::kError: break;
  }
  return spdlog::level::err;
}

}  // namespace

void SetLevel(Level level) { Logger().set_level(ToSpdlog(level)); }

void Write(Level level, std::string_view line) { Logger().log(ToSpdlog(level), Printable(line)); }

}  // namespace binlogsync::log
