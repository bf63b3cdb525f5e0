#include "common/model/position.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/model/error.h"
#include "common/model/json.h"

namespace binlogsync {
namespace {

constexpr std::size_t kUuidLength = 36;

bool IsMariadbOrigin(std::string_view origin) { return origin.size() < kUuidLength; }

// The entry that speaks for `origin`: its own, or on MariaDB that of its domain's last writer.
GtidSet::Intervals::const_iterator FindOrigin(const GtidSet::Intervals& by_origin, std::string_view origin) {
  if (!IsMariadbOrigin(origin)) return by_origin.find(origin);
  const std::string_view domain = origin.substr(0, origin.find('-') + 1);
  const auto found = by_origin.lower_bound(domain);
  return found != by_origin.end() && found->first.starts_with(domain) ? found : by_origin.end();
}

bool CoversNumbers(const GtidSet::Intervals& by_origin, std::string_view origin, GtidSet::Interval numbers) {
  const auto found = FindOrigin(by_origin, origin);
  if (found == by_origin.end()) return false;
  const auto interval = std::ranges::lower_bound(found->second, numbers.last, {}, &GtidSet::Interval::last);
  return interval != found->second.end() && interval->first <= numbers.first;
}

// Two servers that write to one MariaDB domain number their transactions independently.
bool HasOtherWriter(const GtidSet& gtids, std::string_view origin) {
  const auto found = FindOrigin(gtids.by_origin(), origin);
  return found != gtids.by_origin().end() && found->first != origin;
}

[[noreturn]] void ThrowBadGtids(std::string_view part) {
  throw Error(ErrorCode::kCorruptData, fmt::format("'{}' is not part of a GTID set", part));
}

std::uint64_t ParseGtidNumber(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), number);
  if (failure != std::errc() || end != digits.end()) ThrowBadGtids(digits);
  return number;
}

std::string_view TakeGtidField(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

// "domain-server-number"
void AddMariadbGtid(GtidSet& gtids, std::string_view text) {
  const std::uint64_t domain = ParseGtidNumber(TakeGtidField(text, '-'));
  const std::uint64_t server = ParseGtidNumber(TakeGtidField(text, '-'));
  gtids.Add(Gtid{fmt::format("{}-{}", domain, server), ParseGtidNumber(text)});
}

// "uuid:1-5:7:tag:1-2"
void AddMysqlGtids(GtidSet& gtids, std::string_view text) {
  const std::string_view uuid = TakeGtidField(text, ':');
  if (uuid.size() != kUuidLength || uuid.find_first_not_of("0123456789abcdef-") != std::string_view::npos ||
      std::ranges::count(uuid, '-') != 4) {
    ThrowBadGtids(uuid);
  }
  for (std::string origin(uuid); !text.empty();) {
    const std::string_view field = TakeGtidField(text, ':');
    if (field.find_first_of("abcdefghijklmnopqrstuvwxyz_") == 0) {
      origin = fmt::format("{}:{}", uuid, field);
      continue;
    }
    const std::size_t dash = field.find('-');
    const std::uint64_t first = ParseGtidNumber(field.substr(0, dash));
    const std::uint64_t last = dash == std::string_view::npos ? first : ParseGtidNumber(field.substr(dash + 1));
    if (first == 0 || last < first) ThrowBadGtids(field);
    gtids.Add(origin, {first, last});
  }
}

}  // namespace

GtidSet GtidSet::Parse(std::string_view text) {
  std::string compact;
  for (const unsigned char character : text) {
    if (std::isspace(character) == 0) compact.push_back(static_cast<char>(std::tolower(character)));
  }
  GtidSet gtids;
  for (std::string_view rest = compact; !rest.empty();) {
    const std::string_view part = TakeGtidField(rest, ',');
    if (part.find(':') == std::string_view::npos) {
      AddMariadbGtid(gtids, part);
    } else {
      AddMysqlGtids(gtids, part);
    }
  }
  return gtids;
}

std::string GtidSet::ToString() const {
  std::string text;
  for (const auto& [origin, intervals] : by_origin_) {
    if (!text.empty()) text += ',';
    text += origin;
    for (const auto& [first, last] : intervals) {
      if (IsMariadbOrigin(origin)) {
        text += fmt::format("-{}", last);
      } else {
        text += first == last ? fmt::format(":{}", first) : fmt::format(":{}-{}", first, last);
      }
    }
  }
  return text;
}

void GtidSet::Add(const Gtid& gtid) { Add(gtid.origin, {gtid.number, gtid.number}); }

void GtidSet::Add(const std::string& origin, Interval numbers) {
  if (IsMariadbOrigin(origin)) {
    if (HasOtherWriter(*this, origin)) by_origin_.erase(FindOrigin(by_origin_, origin));
    by_origin_[origin] = {{0, numbers.last}};
    return;
  }
  std::vector<Interval>& intervals = by_origin_[origin];
  const auto first = std::ranges::lower_bound(intervals, numbers.first - 1, {}, &Interval::last);
  auto after = first;
  for (; after != intervals.end() && after->first - 1 <= numbers.last; ++after) {
    numbers = {std::min(numbers.first, after->first), std::max(numbers.last, after->last)};
  }
  intervals.insert(intervals.erase(first, after), numbers);
}

void GtidSet::Add(const GtidSet& other) {
  for (const auto& [origin, intervals] : other.by_origin_) {
    for (const Interval& numbers : intervals) Add(origin, numbers);
  }
}

bool GtidSet::Contains(const Gtid& gtid) const {
  return CoversNumbers(by_origin_, gtid.origin, {gtid.number, gtid.number});
}

bool GtidSet::Contains(const GtidSet& other) const {
  for (const auto& [origin, intervals] : other.by_origin_) {
    for (const Interval& numbers : intervals) {
      if (!CoversNumbers(by_origin_, origin, numbers)) return false;
    }
  }
  return true;
}

std::uint64_t BinlogFileNumber(std::string_view file) {
  const std::string_view suffix = file.substr(file.rfind('.') + 1);
  std::uint64_t number = 0;
  std::from_chars(suffix.begin(), suffix.end(), number);
  return number;
}

bool Position::Includes(const TransactionId& transaction) const {
  if (gtids && transaction.gtid) {
    const bool by_file =
        HasOtherWriter(*gtids, transaction.gtid->origin) && server == std::to_string(transaction.mariadb_server);
    if (!by_file) return gtids->Contains(*transaction.gtid);
  }
  return std::pair(transaction.file_number, transaction.offset) < std::pair(BinlogFileNumber(file), offset);
}

bool Position::Includes(const Position& other) const {
  if (gtids && other.gtids) {
    const auto has_other_writer = [this](const auto& entry) { return HasOtherWriter(*gtids, entry.first); };
    const bool by_file =
        !server.empty() && server == other.server && std::ranges::any_of(other.gtids->by_origin(), has_other_writer);
    if (!by_file) return gtids->Contains(*other.gtids);
  }
  return server == other.server &&
         std::pair(BinlogFileNumber(other.file), other.offset) <= std::pair(BinlogFileNumber(file), offset);
}

std::string Position::ToString() const {
  const std::string place = fmt::format("{}:{}", file, offset);
  return gtids && !gtids->by_origin().empty() ? fmt::format("{} (GTIDs {})", place, gtids->ToString()) : place;
}

std::string ResumePoint::Serialize() const { return ToJson(*this); }

ResumePoint ResumePoint::Parse(std::string_view text) { return FromJson<ResumePoint>(text); }

}  // namespace binlogsync
