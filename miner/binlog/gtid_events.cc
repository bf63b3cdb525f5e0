#include "miner/binlog/gtid_events.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

namespace binlogsync::binlog {
namespace {

constexpr std::size_t kUuidBytes = 16;
constexpr std::size_t kUuidCharacters = 36;
constexpr std::uint64_t kTaggedSetFormat = 1;

std::string OriginOf(std::string_view uuid, std::string_view tag) {
  // Nearly every transaction has the origin of the one before.
  thread_local std::string last_uuid;
  thread_local std::string last_text;
  if (uuid != last_uuid) {
    last_uuid = uuid;
    last_text = ToHex(uuid);
    for (const std::size_t dash : {8, 13, 18, 23}) last_text.insert(dash, 1, '-');
  }
  return tag.empty() ? last_text : fmt::format("{}:{}", last_text, tag);
}

// The integers of MySQL's serialization library: the first byte's trailing ones count the bytes that follow.
std::uint64_t ReadSerialized(Cursor& in) {
  const std::uint8_t first = in.Byte();
  const int more = std::countr_one(first);
  if (more == 8) return in.LittleEndian(8);
  return (std::uint64_t{first} | in.LittleEndian(more) << 8) >> (more + 1);
}

void ParseMysqlGtid(const Event& event, GroupHeading& heading) {
  constexpr std::size_t kLogicalClockSize = 17;
  constexpr std::size_t kTimeSize = 7;
  Cursor in(event.body);
  in.Byte();  // Flags.
  const std::string_view uuid = in.Take(kUuidBytes);
  const std::uint64_t number = in.LittleEndian(8);
  if (event.type == EventType::kGtid) heading.gtid = {OriginOf(uuid, ""), number};
  if (in.rest().size() < kLogicalClockSize + kTimeSize) return;  // Before 8.0.
  in.Take(kLogicalClockSize);
  heading.time = static_cast<std::int64_t>(in.LittleEndian(kTimeSize) & ~(std::uint64_t{1} << 55));
}

// A message of numbered fields in order.
void ParseTaggedGtid(const Event& event, GroupHeading& heading) {
  enum Field : std::uint64_t { kFlags, kUuid, kNumber, kTag, kLastCommitted, kSequence, kCommitTime };
  Cursor in(event.body);
  for (int skipped = 0; skipped < 3; ++skipped) ReadSerialized(in);  // Version, size, last mandatory field.
  std::string uuid;
  std::string_view tag;
  std::uint64_t number = 0;
  while (!in.empty()) {
    const std::uint64_t field = ReadSerialized(in);
    if (field > kCommitTime) break;
    if (field == kUuid) {
      while (uuid.size() < kUuidBytes) uuid.push_back(static_cast<char>(ReadSerialized(in)));
      continue;
    }
    const std::uint64_t value = ReadSerialized(in);
    if (field == kNumber) number = value >> 1;  // The lowest bit is the sign.
    if (field == kTag) tag = in.Take(value);
    if (field == kCommitTime) heading.time = static_cast<std::int64_t>(value);
  }
  if (uuid.empty() || number == 0) ThrowCorrupt("a tagged GTID is incomplete");
  heading.gtid = {OriginOf(uuid, tag), number};
}

void ParseMariadbGtid(const Event& event, GroupHeading& heading) {
  enum Flag { kStandalone = 1, kHasCommitId = 2, kPreparedXa = 64, kCompletedXa = 128 };
  enum ExtraFlag { kStartAlter = 2, kRollbackAlter = 8 };
  Cursor in(event.body);
  const std::uint64_t number = in.LittleEndian(8);
  heading.gtid = {fmt::format("{}-{}", in.LittleEndian(4), event.server_id), number};
  const std::uint8_t flags = in.Byte();
  heading.is_begun = (flags & kStandalone) == 0;
  heading.prepares_xa = (flags & kPreparedXa) != 0;
  if ((flags & kHasCommitId) != 0) in.Take(8);
  if ((flags & (kPreparedXa | kCompletedXa)) != 0) return;
  heading.is_void_alter = !in.empty() && (in.Byte() & (kStartAlter | kRollbackAlter)) != 0;
}

void AppendEightBytes(std::string& out, std::uint64_t number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

GroupHeading ParseGroupHeading(const Event& event) {
  GroupHeading heading{.time = event.time * kMicrosecondsPerSecond};
  if (event.type == EventType::kMariadbGtid) {
    ParseMariadbGtid(event, heading);
  } else if (event.type == EventType::kTaggedGtid) {
    ParseTaggedGtid(event, heading);
  } else {
    ParseMysqlGtid(event, heading);
  }
  return heading;
}

std::string EncodeGtids(const GtidSet& gtids) {
  // Servers before 8.3 know only the form without tags.
  const bool tagged =
      std::ranges::any_of(gtids.by_origin(), [](const auto& entry) { return entry.first.size() > kUuidCharacters; });
  const std::uint64_t count = gtids.by_origin().size();
  std::string encoded;
  AppendEightBytes(encoded, tagged ? kTaggedSetFormat << 56 | count << 8 | kTaggedSetFormat : count);
  for (const auto& [origin, intervals] : gtids.by_origin()) {
    std::string digits = origin.substr(0, kUuidCharacters);
    std::erase(digits, '-');
    encoded += FromHex(digits);
    if (tagged) {
      const std::string tag = origin.substr(std::min(origin.size(), kUuidCharacters + 1));
      encoded += static_cast<char>(tag.size() << 1) + tag;
    }
    AppendEightBytes(encoded, intervals.size());
    for (const auto& [first, last] : intervals) {
      AppendEightBytes(encoded, first);
      AppendEightBytes(encoded, last + 1);
    }
  }
  return encoded;
}

std::optional<GtidSet> DecodeGtids(std::string_view encoded) {
  Cursor in(encoded);
  const std::uint64_t heading = in.LittleEndian(8);
  if (heading >> 56 > kTaggedSetFormat) return std::nullopt;
  const bool tagged = heading >> 56 == kTaggedSetFormat;
  GtidSet gtids;
  for (std::uint64_t origins = tagged ? heading << 8 >> 16 : heading; origins > 0; --origins) {
    const std::string_view uuid = in.Take(kUuidBytes);
    const std::string origin = OriginOf(uuid, tagged ? in.Take(ReadSerialized(in)) : "");
    for (std::uint64_t intervals = in.LittleEndian(8); intervals > 0; --intervals) {
      gtids.Add(origin, {in.LittleEndian(8), in.LittleEndian(8) - 1});
    }
  }
  return gtids;
}

}  // namespace binlogsync::binlog
