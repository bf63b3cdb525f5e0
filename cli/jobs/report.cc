#include "cli/jobs/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/service/printable.h"

namespace binlogsync::jobs {

void Outcome::StopClock() {
  const auto taken = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::system_clock::now() - started_at);
  milliseconds = std::max<std::int64_t>(taken.count(), 1);
  rows_per_second = rows_written * 1000 / milliseconds;
}

std::string ReportAsTable(const Report& report) {
  std::size_t width = 5;
  for (const Outcome& table : report.tables) width = std::max(width, table.name.size());
  const auto line = [width](const auto& name, const auto&... cells) {
    return fmt::format("{:{}}  {:12} {:>11} {:>11} {:>9} {:>11} {:>8} {:>9}\n", name, width, cells...);
  };
  const auto line_of = [&](const std::string& name, const Outcome& outcome) {
    return line(Printable(name), outcome.status, outcome.rows_read, outcome.rows_written, outcome.rows_rejected,
                outcome.values_substituted, fmt::format("{:.1f}", static_cast<double>(outcome.milliseconds) / 1000),
                outcome.rows_per_second);
  };
  std::string text = line("TABLE", "STATUS", "READ", "WRITTEN", "REJECTED", "SUBSTITUTED", "SECONDS", "ROWS/S");
  for (const Outcome& table : report.tables) text += line_of(table.name, table);
  return text + line_of("total", report.job);
}

}  // namespace binlogsync::jobs
