#include "miner/binlog/event.h"

#include <fmt/core.h>
#include <zlib.h>

#include "common/model/error.h"

namespace binlogsync::binlog {
namespace {

constexpr std::size_t kServerVersionSize = 50;

// A description ends with its algorithm and with room for a checksum, whether there is one or not.
Format ParseFormat(std::string_view body) {
  Cursor in(body);
  const std::uint64_t binlog_version = in.LittleEndian(2);
  const std::string_view server = in.Take(kServerVersionSize);
  in.Take(4);  // Creation time.
  const std::uint8_t header_size = in.Byte();
  in.Take(in.rest().size() - 1 - kCrcSize);
  const std::uint8_t algorithm = in.Byte();
  const auto version = mysql::ServerVersion::Parse(server.substr(0, server.find('\0')));
  if (binlog_version != 4 || header_size != kEventHeaderSize || algorithm > 1 || version.number < 50601) {
    throw Error(ErrorCode::kUnsupportedEvent, "the binlog file has a format that this release does not know",
                "use MySQL 5.7 or MariaDB 10 and later, with binlog_checksum CRC32 or NONE");
  }
  return {algorithm == 1, version};
}

}  // namespace

Event ParseEventHeader(std::string_view bytes) {
  Cursor in(bytes);
  const auto word = [&in] { return static_cast<std::uint32_t>(in.LittleEndian(4)); };
  return {word(),   static_cast<EventType>(in.Byte()),
          word(),   word(),
          word(),   static_cast<std::uint16_t>(in.LittleEndian(2)),
          in.rest()};
}

Event ParseEvent(std::string_view bytes, Format& format) {
  Event event = ParseEventHeader(bytes);
  if (event.size != bytes.size()) ThrowWrongSize();
  if (event.type == EventType::kFormatDescription) format = ParseFormat(event.body);
  if (!format.has_checksums) return event;
  Cursor in(event.body);
  event.body = in.Take(event.body.size() - kCrcSize);
  RequireCrc(ExtendCrc(0, bytes.substr(0, bytes.size() - kCrcSize)), in.rest());
  return event;
}

std::uint32_t ExtendCrc(std::uint32_t crc, std::string_view bytes) {
  return crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void RequireCrc(std::uint32_t crc, std::string_view stored) {
  if (crc != Cursor(stored).LittleEndian(kCrcSize)) ThrowCorrupt("an event fails its checksum");
}

void ThrowWrongSize() { ThrowCorrupt("an event is not of the size that it states"); }

void ThrowCorrupt(std::string_view what) {
  throw Error(ErrorCode::kCorruptData, std::string(what), "check the binlog file with mysqlbinlog");
}

}  // namespace binlogsync::binlog
