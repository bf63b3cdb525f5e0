#include "common/model/value.h"

#include <chrono>

namespace binlogsync {

DateTime DateTime::FromUnixMicroseconds(std::int64_t microseconds) {
  const std::chrono::sys_time<std::chrono::microseconds> moment{std::chrono::microseconds{microseconds}};
  const auto midnight = std::chrono::floor<std::chrono::days>(moment);
  const std::chrono::year_month_day date{midnight};
  const std::chrono::hh_mm_ss time{moment - midnight};
  return {static_cast<int>(date.year()),
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day())),
          static_cast<int>(time.hours().count()),
          static_cast<int>(time.minutes().count()),
          static_cast<int>(time.seconds().count()),
          static_cast<int>(time.subseconds().count())};
}

}  // namespace binlogsync
