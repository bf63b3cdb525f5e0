#include "target/files/moments.h"

#include <fmt/core.h>
#include <unicode/timezone.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <iterator>

#include "common/model/error.h"

namespace binlogsync::files {

MomentPattern::MomentPattern(std::string_view pattern) {
  constexpr auto kKnown = std::to_array<std::string_view>(
      {"yyyy", "yy", "MM", "M", "dd", "d", "HH", "H", "hh", "h", "mm", "m", "ss", "s", "SSS", "SSSSSS", "XXX"});
  bool is_quoted = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    std::size_t size = 1;
    if (rest.starts_with("''")) {
      parts_.push_back({'\''});
      size = 2;
    } else if (rest[0] == '\'') {
      is_quoted = !is_quoted;
    } else if (is_quoted || std::isalpha(static_cast<unsigned char>(rest[0])) == 0) {
      parts_.push_back({rest[0]});
    } else {
      size = std::min(rest.find_first_not_of(rest[0]), rest.size());
      if (std::ranges::count(kKnown, rest.substr(0, size)) == 0) {
        throw Error(ErrorCode::kConfig,
                    fmt::format("{} in the date format {} is not supported", rest.substr(0, size), pattern),
                    "use yyyy, yy, MM, dd, HH, hh, mm, ss, SSS, SSSSSS or XXX, and put other letters in single quotes");
      }
      parts_.push_back({rest[0], size});
    }
    rest.remove_prefix(size);
  }
  if (is_quoted) throw Error(ErrorCode::kConfig, fmt::format("the date format {} has an unclosed quote", pattern));
}

void MomentPattern::Append(const DateTime& at, int offset_seconds, std::string& out) const {
  for (const auto& [character, width] : parts_) {
    const auto print = [&out](int number, std::size_t digits) {
      fmt::format_to(std::back_inserter(out), "{:0{}}", number, digits);
    };
    switch (width == 0 ? '\0' : character) {
      case 'y': print(width == 2 ? at.year % 100 : at.year, width); break;
      case 'M': print(at.month, width); break;
      case 'd': print(at.day, width); break;
      case 'H': print(at.hour, width); break;
      case 'h': print((at.hour + 11) % 12 + 1, width); break;
      case 'm': print(at.minute, width); break;
      case 's': print(at.second, width); break;
      case 'S': print(width == 3 ? at.microsecond / 1000 : at.microsecond, width); break;
      case 'X':
        out += offset_seconds < 0 ? '-' : '+';
        print(std::abs(offset_seconds) / 3600, 2);
        out += ':';
        print(std::abs(offset_seconds) / 60 % 60, 2);
        break;
      default: out += character;
    }
  }
}

struct TimeZone::Rules {
  std::unique_ptr<icu::TimeZone> zone;
};

TimeZone::TimeZone(const std::string& name) {
  if (name.empty()) return;
  const std::string id = name[0] == '+' || name[0] == '-' ? "GMT" + name : name;
  Rules rules{std::unique_ptr<icu::TimeZone>(icu::TimeZone::createTimeZone(icu::UnicodeString::fromUTF8(id)))};
  if (*rules.zone == icu::TimeZone::getUnknown()) {
    throw Error(ErrorCode::kConfig, fmt::format("the time zone {} is not known", name),
                "use a name such as Asia/Shanghai, or an offset such as +08:00");
  }
  rules_ = std::make_shared<Rules>(std::move(rules));
}

int TimeZone::Localize(DateTime& at) const {
  if (!rules_ || at.month == 0) return 0;
  const std::chrono::sys_days day(std::chrono::year(at.year) / at.month / at.day);
  const std::int64_t seconds =
      ((std::int64_t{day.time_since_epoch().count()} * 24 + at.hour) * 60 + at.minute) * 60 + at.second;
  std::int32_t standard = 0;
  std::int32_t summer = 0;
  UErrorCode status = U_ZERO_ERROR;
  rules_->zone->getOffset(1000 * static_cast<double>(seconds), /*local=*/0, standard, summer, status);
  const int offset = (standard + summer) / 1000;
  at = DateTime::FromUnixMicroseconds((seconds + offset) * 1'000'000 + at.microsecond);
  return offset;
}

}  // namespace binlogsync::files
