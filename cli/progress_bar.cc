#include "cli/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "common/service/retry.h"

namespace binlogsync::cli {
namespace {

constexpr int kBarWidth = 20;
constexpr std::chrono::milliseconds kRedrawInterval{200};
constexpr std::size_t kRateSamples = 25;

std::string Count(double number) {
  if (number >= 1e6) return fmt::format("{:.1f}M", number / 1e6);
  return number >= 1e4 ? fmt::format("{:.0f}k", number / 1e3) : fmt::format("{:.0f}", number);
}

std::string Duration(double seconds) {
  if (seconds >= 5400) return fmt::format("{:.1f} h", seconds / 3600);
  return seconds >= 90 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.0f} s", std::max(seconds, 1.0));
}

void Draw(const loader::CopyProgress& progress, const std::stop_token& stop) {
  std::deque<std::uint64_t> samples{0};
  while (SleepFor(kRedrawInterval, stop)) {
    samples.push_back(progress.rows_copied);
    if (samples.size() > kRateSamples) samples.pop_front();
    const std::chrono::duration<double> span = kRedrawInterval * (samples.size() - 1);
    const double rate = static_cast<double>(samples.back() - samples.front()) / span.count();
    const std::uint64_t left = progress.tables_left;
    // The cursor goes back to the start, where the next log line overwrites the bar.
    fmt::print(stderr, "\x1B[K{}\r", left == 0 ? "" : ProgressLine(samples.back(), progress.rows_expected, rate, left));
  }
  fmt::print(stderr, "\x1B[K");
}

}  // namespace

std::string ProgressLine(std::uint64_t copied, std::uint64_t expected, double rows_per_second,
                         std::uint64_t tables_left) {
  const double share = expected == 0 ? 0 : std::min(0.99, static_cast<double>(copied) / static_cast<double>(expected));
  const auto filled = static_cast<std::size_t>(share * kBarWidth);
  const bool can_tell = rows_per_second > 0 && expected > copied;
  return fmt::format("[{:-<{}}] {:3.0f}%  {} rows  {} rows/s  {}  {} table{}", std::string(filled, '#'), kBarWidth,
                     share * 100, Count(static_cast<double>(copied)), Count(rows_per_second),
                     can_tell      ? Duration(static_cast<double>(expected - copied) / rows_per_second) + " left"
                     : copied == 0 ? "starting"
                                   : "finishing",
                     tables_left, tables_left == 1 ? "" : "s");
}

ProgressBar::ProgressBar(const loader::CopyProgress& progress) {
  if (isatty(STDERR_FILENO) != 0)
    thread_ = std::jthread([&progress](const std::stop_token& stop) { Draw(progress, stop); });
}

}  // namespace binlogsync::cli
