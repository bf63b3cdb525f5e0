#pragma once

#include <cstdint>
#include <string_view>

#include "common/model/bytes.h"
#include "common/mysql/version.h"

// From binlog events to staged records. Nothing here does I/O.
namespace binlogsync::binlog {

enum class EventType : std::uint8_t {
  kQuery = 2,
  kStop = 3,
  kRotate = 4,
  kIntVar = 5,
  kAppendBlock = 9,
  kDeleteFile = 11,
  kRand = 13,
  kUserVar = 14,
  kFormatDescription = 15,
  kXid = 16,
  kBeginLoadQuery = 17,
  kExecuteLoadQuery = 18,
  kTableMap = 19,
  kWriteRowsV1 = 23,
  kUpdateRowsV1 = 24,
  kDeleteRowsV1 = 25,
  kIncident = 26,
  kHeartbeat = 27,
  kIgnorable = 28,
  kRowsQuery = 29,
  kWriteRows = 30,
  kUpdateRows = 31,
  kDeleteRows = 32,
  kGtid = 33,
  kAnonymousGtid = 34,
  kPreviousGtids = 35,
  kTransactionContext = 36,
  kViewChange = 37,
  kXaPrepare = 38,
  kPartialUpdateRows = 39,
  kTransactionPayload = 40,
  kHeartbeatV2 = 41,
  kTaggedGtid = 42,
  // MariaDB's own.
  kAnnotateRows = 160,
  kBinlogCheckpoint = 161,
  kMariadbGtid = 162,
  kGtidList = 163,
  kStartEncryption = 164,
  kCompressedQuery = 165,
  kCompressedWriteRowsV1 = 166,
  kCompressedUpdateRowsV1 = 167,
  kCompressedDeleteRowsV1 = 168,
  kCompressedWriteRows = 169,
  kCompressedUpdateRows = 170,
  kCompressedDeleteRows = 171,
  kRowsFragment = 172,
};

inline constexpr std::size_t kEventHeaderSize = 19;
inline constexpr std::size_t kCrcSize = 4;
inline constexpr std::uint64_t kFirstEventOffset = 4;
inline constexpr std::int64_t kMicrosecondsPerSecond = 1'000'000;

struct Event {
  std::uint32_t time = 0;  // Unix seconds.
  EventType type{};
  std::uint32_t server_id = 0;  // Of the server where the change was first made.
  std::uint32_t size = 0;
  std::uint32_t end_offset = 0;  // Wraps at 4 GB, and may be zero.
  std::uint16_t flags = 0;
  std::string_view body;  // Without header and checksum.

  // Made up by the dump: it is in no file.
  [[nodiscard]] bool is_artificial() const { return (flags & 0x20) != 0; }
  // The server says that a reader that does not know the type loses nothing.
  [[nodiscard]] bool is_ignorable() const { return (flags & 0x80) != 0; }
};

// What a file's format description says of the events after it.
struct Format {
  bool has_checksums = true;  // Until the first description, as the dump was asked for.
  mysql::ServerVersion version;
};

// A heartbeat belongs to no file, so no format describes it. That it arrives is all that it has to say.
inline bool IsHeartbeat(std::string_view bytes) {
  Cursor in(bytes);
  in.Take(4);
  const auto type = static_cast<EventType>(in.Byte());
  return type == EventType::kHeartbeat || type == EventType::kHeartbeatV2;
}

// Checks size and checksum. A format description replaces `format`. Throws kCorruptData.
Event ParseEvent(std::string_view bytes, Format& format);

// The parts of that. The header's event has all the bytes after it as its body.
Event ParseEventHeader(std::string_view bytes);
std::uint32_t ExtendCrc(std::uint32_t crc, std::string_view bytes);
void RequireCrc(std::uint32_t crc, std::string_view stored);
[[noreturn]] void ThrowWrongSize();

// The protocol's length-encoded integer.
inline std::uint64_t ReadPacked(Cursor& in) {
  const std::uint8_t first = in.Byte();
  if (first < 252) return first;
  return in.LittleEndian(first == 252 ? 2 : first == 253 ? 3 : 8);
}

[[noreturn]] void ThrowCorrupt(std::string_view what);

}  // namespace binlogsync::binlog
