#include "cli/jobs/watermark.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/config/setting.h"
#include "snapshot/table_reader.h"

namespace binlogsync::jobs {
namespace {

using Mark = snapshot::WideInteger;

constexpr std::int64_t kDefaultOverlapSeconds = 300;
constexpr std::int64_t kDefaultOverlapCount = 1000;
constexpr std::int64_t kHour = 3600;
constexpr std::int64_t kDay = 24 * kHour;

// The earliest time that the server's clock will yet show: it goes back by an hour when summer time ends.
constexpr std::string_view kEarliestToCome = "LEAST(NOW(), FROM_UNIXTIME(UNIX_TIMESTAMP() + 3600) - INTERVAL 1 HOUR)";

std::string PrintedSeconds(Mark seconds) {
  const DateTime at = DateTime::FromUnixMicroseconds(static_cast<std::int64_t>(seconds) * 1'000'000);
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}", at.year, at.month, at.day, at.hour, at.minute, at.second);
}

std::optional<Mark> MarkOf(const std::optional<std::string>& digits) {
  return digits && !digits->empty() ? std::optional(snapshot::ParseWideInteger(*digits)) : std::nullopt;
}

// A column's values as whole numbers: themselves, or seconds. Those of a TIMESTAMP are the same in every time zone.
class Scale {
 public:
  Scale(const Column& column, const Incremental& settings)
      : type_(column.type), name_(mysql::QuoteName(column.name)), settings_(settings) {
    using enum ColumnType;
    const auto refuse = [&](std::string_view cause, const std::string& remedy) {
      throw Error(ErrorCode::kConfig, fmt::format("incremental: {} {}", column.name, cause), remedy);
    };
    if (type_ != kInteger && type_ != kDate && type_ != kDateTime && type_ != kTimestamp) {
      refuse("holds neither times nor integers", "choose a DATETIME, TIMESTAMP, DATE or integer column");
    }
    if (is_time() ? settings.overlap_count.value_or(0) != 0 : settings.overlap_time.has_value()) {
      refuse("does not suit the overlap", is_time() ? "give a time such as 10min" : "give a plain number");
    }
    const char* form =
        is_time() ? "[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}(\\.[0-9]+)?)?)?" : "-?[0-9]{1,20}";
    if (!settings.start.empty() && !HasForm(settings.start, form)) {
      refuse("does not suit the start", is_time() ? "write it as 2024-01-31 08:00:00" : "give a whole number");
    }
  }

  [[nodiscard]] bool is_time() const { return type_ != ColumnType::kInteger; }

  // Integers do not grow by themselves, so rows that are held back for an overlap might wait for ever.
  [[nodiscard]] Mark Overlap(bool may_repeat_rows) const {
    if (settings_.overlap_count) return *settings_.overlap_count;
    if (settings_.overlap_time) return settings_.overlap_time->count();
    if (is_time()) return kDefaultOverlapSeconds;
    return may_repeat_rows ? kDefaultOverlapCount : 0;
  }

  [[nodiscard]] std::string Greatest() const {
    if (!is_time()) return fmt::format("MAX({})", name_);
    if (type_ == ColumnType::kTimestamp) return fmt::format("FLOOR(UNIX_TIMESTAMP(MAX({})))", name_);
    return fmt::format("TIMESTAMPDIFF(SECOND, '1970-01-01', MAX({}))", name_);
  }

  // Of a time.
  std::optional<Mark> Present(mysql::Connection& server) const {
    const std::string local = fmt::format("TIMESTAMPDIFF(SECOND, '1970-01-01', {})", kEarliestToCome);
    std::string seconds;
    snapshot::AsUsersQuery(server, [&] {
      seconds = server.QueryValue("SELECT " + (type_ == ColumnType::kTimestamp ? "UNIX_TIMESTAMP()" : local));
    });
    return MarkOf(seconds);
  }

  [[nodiscard]] std::string HasNoValue() const {
    return is_time() ? fmt::format("{0} IS NULL OR {0} = 0", name_) : name_ + " IS NULL";
  }

  [[nodiscard]] std::string IsFromStart() const {
    if (settings_.start.empty()) return "";
    return fmt::format("{} >= {}", name_, is_time() ? mysql::QuoteText(settings_.start) : settings_.start);
  }

  [[nodiscard]] std::string IsAtLeast(Mark mark) const {
    std::string exact = Compared(">=", mark);
    if (type_ != ColumnType::kTimestamp || mark <= 2 * kHour) return exact;
    // An index can serve the first half, which allows for a local time that comes twice.
    return fmt::format("{} >= FROM_UNIXTIME({}) AND {}", name_, mark - 2 * kHour, exact);
  }

  [[nodiscard]] std::string IsBelow(Mark mark) const { return Compared("<", mark); }

  // As IsBelow, but so that an index gives the greatest such value at once. It may be off where a local time comes
  // twice.
  [[nodiscard]] std::string IsAboutBelow(Mark mark) const {
    return type_ == ColumnType::kTimestamp ? fmt::format("{} < FROM_UNIXTIME({})", name_, mark) : IsBelow(mark);
  }

  // The distance between neighbouring values, and the greatest value that is not above a mark.
  [[nodiscard]] Mark step() const { return type_ == ColumnType::kDate ? kDay : 1; }
  [[nodiscard]] Mark Floor(Mark mark) const { return mark - (mark % step() + step()) % step(); }

  [[nodiscard]] std::string Shown(Mark mark) const {
    if (!is_time()) return fmt::format("{}", mark);
    return PrintedSeconds(mark) + (type_ == ColumnType::kTimestamp ? " UTC" : "");
  }

 private:
  [[nodiscard]] std::string Compared(std::string_view comparison, Mark mark) const {
    if (type_ == ColumnType::kTimestamp) return fmt::format("UNIX_TIMESTAMP({}) {} {}", name_, comparison, mark);
    if (!is_time()) return fmt::format("{} {} {}", name_, comparison, mark);
    return fmt::format("{} {} '{}'", name_, comparison, PrintedSeconds(mark));
  }

  ColumnType type_;
  std::string name_;
  const Incremental& settings_;
};

}  // namespace

Window FindWindow(mysql::Connection& server, const Reading& reading, const Incremental& settings,
                  const std::string& watermark, bool may_repeat_rows) {
  const Scale scale(reading.DescribeColumn(server, settings.column), settings);
  const auto ask = [&](const std::string& expression, const std::string& condition) {
    return MarkOf(reading.Ask(server, expression, condition).at(0));
  };
  const Mark overlap = scale.Overlap(may_repeat_rows);
  const std::optional<Mark> last = MarkOf(watermark);
  // The watermark is always a value that the source has. A row dated in the future must not carry it past those that
  // are yet to be written, nor may the clock, which a replica is behind.
  const Mark present = (scale.is_time() ? scale.Present(server) : ask(scale.Greatest(), "")).value_or(0);
  const Mark limit = may_repeat_rows ? present + 1 : scale.Floor(present + (scale.is_time() ? 0 : 1) - overlap);
  const std::optional<Mark> greatest = ask(scale.Greatest(), scale.IsAboutBelow(limit));

  std::optional<Mark> next = last;
  std::string condition = scale.IsFromStart();
  if (may_repeat_rows) {
    if (greatest) next = std::min(*greatest, present);  // It goes back with a source that was restored.
    if (last) condition = BothConditions(condition, scale.IsAtLeast(scale.Floor(std::min(*last, *next) - overlap)));
    if (!condition.empty()) condition += " OR " + scale.HasNoValue();
  } else {
    if (!reading.Ask(server, "1", scale.HasNoValue()).empty()) {
      throw Error(
          ErrorCode::kSourceUnsuitable,
          fmt::format("some rows have NULL or a zero date in {}, so no run could tell whether it has to add them",
                      settings.column),
          "use mode upsert, or leave them out with a where");
    }
    if (greatest) next = std::min(*greatest + scale.step(), limit);
    if (last) {
      next = std::max(*last, *next);
      condition = BothConditions(condition, scale.IsAtLeast(*last));
    }
    condition = next ? BothConditions(condition, scale.IsBelow(*next)) : "FALSE";
  }
  return next ? Window{condition, fmt::format("{}", *next), scale.Shown(*next)} : Window{condition};
}

}  // namespace binlogsync::jobs
