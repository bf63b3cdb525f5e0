#include <algorithm>
#include <array>
#include <chrono>

#include "common/schema/stored_value.h"

namespace binlogsync::schema {
namespace {

constexpr std::int64_t kSecond = 1'000'000;
constexpr std::array<std::int64_t, 7> kUnitOfScale{1'000'000, 100'000, 10'000, 1000, 100, 10, 1};

// Runs of digits and the single characters between them: "1 2:3" is {"1", "2", "3"} and " :".
struct DigitGroups {
  std::vector<std::string> groups{""};
  std::string separators;

  explicit DigitGroups(std::string_view text) {
    for (const char letter : text) {
      if (IsDigit(letter)) {
        groups.back() += letter;
      } else {
        separators += letter;
        groups.emplace_back();
      }
    }
  }

  // Removes and returns the digits after a final point.
  std::string TakeFraction() {
    if (!separators.ends_with('.')) return "";
    std::string fraction = std::move(groups.back());
    groups.pop_back();
    separators.pop_back();
    return fraction;
  }

  [[nodiscard]] bool AreShort() const {
    return std::ranges::all_of(groups, [](const std::string& each) { return !each.empty() && each.size() <= 4; });
  }

  [[nodiscard]] int Number(std::size_t place) const { return place < groups.size() ? std::stoi(groups[place]) : 0; }
};

// Up to a whole second. Nothing where the servers differ, on rounding twice.
std::optional<std::int64_t> Microseconds(std::string fraction, std::uint32_t scale, const Dialect& dialect) {
  const bool rounds = dialect.RoundsSeconds();
  if (rounds && fraction.size() > 6 && fraction.find_first_not_of('0', 6) != std::string::npos) return std::nullopt;
  fraction.resize(6, '0');
  const std::int64_t unit = kUnitOfScale.at(scale);
  return (std::stoi(fraction) + (rounds ? unit / 2 : 0)) / unit * unit;
}

// Nothing for a day that does not exist.
std::optional<std::int64_t> SinceEpoch(const DateTime& at) {
  const std::chrono::year_month_day date{std::chrono::year(at.year), std::chrono::month(at.month),
                                         std::chrono::day(at.day)};
  if (!date.ok() || at.year == 0) return std::nullopt;
  const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  return (((days * 24 + at.hour) * 60 + at.minute) * 60 + at.second) * kSecond + at.microsecond;
}

std::optional<DateTime> Shifted(const DateTime& at, std::int64_t microseconds) {
  if (microseconds == 0) return at;
  const auto since_epoch = SinceEpoch(at);
  if (!since_epoch) return std::nullopt;
  return DateTime::FromUnixMicroseconds(*since_epoch + microseconds);
}

// Of a zone such as "+05:30", in microseconds.
std::optional<std::int64_t> FixedOffset(std::string_view zone) {
  if (SameName(zone, "UTC")) return 0;
  if (!zone.starts_with('+') && !zone.starts_with('-')) return std::nullopt;
  const DigitGroups parts(zone.substr(1));
  if (parts.separators != ":" || !parts.AreShort()) return std::nullopt;
  return (zone[0] == '-' ? -kSecond : kSecond) * 60 * (parts.Number(0) * 60 + parts.Number(1));
}

enum class Direction : std::uint8_t { kToUtc, kToLocal };

std::optional<DateTime> InOtherZone(const DateTime& at, Direction direction, const Dialect& dialect) {
  const std::string& zone = dialect.session.time_zone;
  const bool to_utc = direction == Direction::kToUtc;
  if (const auto offset = FixedOffset(zone)) return Shifted(at, to_utc ? -*offset : *offset);
  if (zone.empty() || !dialect.convert_zone) return std::nullopt;
  return to_utc ? dialect.convert_zone(at, zone, "+00:00") : dialect.convert_zone(at, "+00:00", zone);
}

// Reads a date with perhaps a time, bar the fraction.
std::optional<DateTime> ReadDateTime(DigitGroups parts) {
  if (parts.separators.empty()) {
    const std::string digits = parts.groups[0];
    if (digits == "0") return DateTime{};
    if (digits.size() != 8 && digits.size() != 14) return std::nullopt;
    parts.groups = {digits.substr(0, 4)};
    for (std::size_t at = 4; at < digits.size(); at += 2) parts.groups.push_back(digits.substr(at, 2));
  } else {
    std::ranges::replace(parts.separators, '/', '-');
    std::ranges::replace(parts.separators, 'T', ' ');
    if (parts.groups.size() < 3 || !std::string_view("-- ::").starts_with(parts.separators)) return std::nullopt;
  }
  if (!parts.AreShort()) return std::nullopt;
  DateTime at{parts.Number(0), parts.Number(1), parts.Number(2), parts.Number(3), parts.Number(4), parts.Number(5)};
  if (parts.groups[0].size() == 2 && at != DateTime{}) at.year += at.year < 70 ? 2000 : 1900;
  if (at.month > 12 || at.day > 31 || at.hour > 23 || at.minute > 59 || at.second > 59) return std::nullopt;
  return at;
}

std::optional<DateTime> WrittenMoment(const Literal& literal, const Column& column, const Dialect& dialect) {
  DigitGroups parts(LiteralText(literal, "ascii").value_or(""));
  const std::string fraction = parts.TakeFraction();
  // A number's leading zeros do not count, and only a full time has a fraction.
  if (literal.kind == Literal::Kind::kNumber && parts.groups[0].size() > 1 && parts.groups[0][0] == '0')
    return std::nullopt;
  if (!fraction.empty() && parts.groups.size() != 6 && parts.groups[0].size() != 14) return std::nullopt;
  const auto microseconds = Microseconds(fraction, column.scale, dialect);
  auto at = ReadDateTime(std::move(parts));
  if (!at || !microseconds) return std::nullopt;
  if (column.type == ColumnType::kDate) return *microseconds == 0 ? at : std::nullopt;
  at = Shifted(*at, *microseconds);
  if (!at || column.type != ColumnType::kTimestamp || *at == DateTime{}) return at;
  return InOtherZone(*at, Direction::kToUtc, dialect);
}

std::optional<DateTime> ClockMoment(const Literal& literal, const Column& column, const Dialect& dialect) {
  const bool is_today = literal.kind == Literal::Kind::kToday;
  if (is_today && column.type != ColumnType::kDate) return std::nullopt;
  // MariaDB gives a plain NOW() the column's precision. MySQL rounds an expression that has more.
  const std::uint32_t precision = dialect.is_mariadb() && literal.precision == 0 ? column.scale : literal.precision;
  if (precision > column.scale && !dialect.is_mariadb()) return std::nullopt;
  const std::int64_t now = dialect.session.time;
  const DateTime at = DateTime::FromUnixMicroseconds(now - now % kUnitOfScale.at(std::min(precision, column.scale)));
  return column.type == ColumnType::kTimestamp ? at : InOtherZone(at, Direction::kToLocal, dialect);
}

std::string StoredTime(const Literal& literal, const Column& column, const Dialect& dialect) {
  constexpr std::int64_t kMostTime = (839 * 3600) * kSecond - 1;
  const std::string text = LiteralText(literal, "ascii").value_or("");
  const bool negative = text.starts_with('-');
  DigitGroups parts(text.substr(negative ? 1 : 0));
  const std::string fraction = parts.TakeFraction();
  if (parts.separators.empty() && !parts.groups[0].empty() && parts.groups[0].size() <= 7) {
    const std::string digits = std::string(7 - parts.groups[0].size(), '0') + parts.groups[0];
    parts = DigitGroups(digits.substr(0, 3) + ":" + digits.substr(3, 2) + ":" + digits.substr(5));
  }
  if (!parts.separators.starts_with(' ')) {
    parts.separators.insert(0, " ");
    parts.groups.insert(parts.groups.begin(), "0");
  }
  const auto microseconds = Microseconds(fraction, column.scale, dialect);
  const bool is_known_form = parts.separators == " ::" || (parts.separators == " :" && fraction.empty());
  if (!is_known_form || !parts.AreShort() || !microseconds || parts.Number(2) > 59 || parts.Number(3) > 59) return "";
  const std::int64_t hours = parts.Number(0) * 24 + parts.Number(1);
  const std::int64_t time = ((hours * 60 + parts.Number(2)) * 60 + parts.Number(3)) * kSecond + *microseconds;
  return time > kMostTime ? "" : Encoded(Value::Time(negative ? -time : time));
}

}  // namespace

std::string StoredTemporal(const Literal& literal, const Column& column, const Dialect& dialect) {
  if (literal.kind == Literal::Kind::kBits) return "";
  if (column.type == ColumnType::kTime) return StoredTime(literal, column, dialect);
  const bool by_clock = literal.kind == Literal::Kind::kNow || literal.kind == Literal::Kind::kToday;
  const auto at = by_clock ? ClockMoment(literal, column, dialect) : WrittenMoment(literal, column, dialect);
  if (!at) return "";
  return Encoded(Value::Moment(column.type == ColumnType::kDate ? DateTime{at->year, at->month, at->day} : *at));
}

}  // namespace binlogsync::schema
