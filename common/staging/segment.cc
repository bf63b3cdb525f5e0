#include "common/staging/segment.h"

#include <fmt/core.h>
#include <lz4.h>
#include <xxhash.h>

#include "common/model/error.h"

namespace binlogsync::staging {
namespace {

constexpr char kSegmentFormat = 1;
constexpr std::size_t kChecksumBytes = 8;
constexpr std::size_t kImagesSizeBytes = 4;
// PostgreSQL's limit on a value is 1 GB.
constexpr std::size_t kMostPackedBytes = (std::size_t{1} << 30) - (1 << 20);
constexpr std::size_t kMostImagesBytes = std::size_t{1000} << 20;  // They fit in that even if they do not compress.

// No LZ4 block expands further, so a wrong size is caught before it is allocated.
constexpr std::size_t kMostLz4Ratio = 255;
// Far more than the tables of any one transaction. The loader keeps an array of this many.
constexpr std::uint32_t kMostSlots = 1 << 20;

// Stored: never change a number.
enum class RecordTag : std::uint8_t { kTransactionStart = 1, kTableShape, kRowChanges, kStatement, kGap };

template <class T>
void AppendByte(std::string& out, T byte) {
  out.push_back(static_cast<char>(byte));
}

std::uint32_t ReadSmall(Cursor& in) { return static_cast<std::uint32_t>(in.Varint()); }

template <class Number>
Number NotPast(Number last, std::uint64_t stored) {
  if (stored > static_cast<std::uint64_t>(last)) {
    throw Error(ErrorCode::kCorruptData, "a staged record holds an impossible number");
  }
  return static_cast<Number>(stored);
}

std::uint32_t ReadSlot(Cursor& in) { return NotPast(kMostSlots - 1, in.Varint()); }

[[noreturn]] void ThrowTooLarge() {
  throw Error(ErrorCode::kUnsupportedEvent, "a statement is too large to stage: the limit is 1 GB after compression",
              "run `binlogsync resync '*'`");
}

TransactionStart ReadTransactionStart(Cursor& in) {
  TransactionStart start;
  if (const std::string_view origin = in.Sized(); !origin.empty()) start.id.gtid = {std::string(origin), in.Varint()};
  start.id.file_number = in.Varint();
  start.id.offset = in.Varint();
  start.id.mariadb_server = ReadSmall(in);
  start.time = static_cast<std::int64_t>(in.Varint());
  return start;
}

TableShape ReadTableShape(Cursor& in) {
  TableShape shape{ReadSlot(in), {std::string(in.Sized()), std::string(in.Sized())}};
  for (std::uint64_t left = in.Varint(); left > 0; --left) {
    shape.columns.push_back({NotPast(ColumnType::kVector, in.Byte()), ReadSmall(in), ReadSmall(in)});
  }
  return shape;
}

RowChanges ReadRowChanges(Cursor& in) {
  return {ReadSlot(in), NotPast(RowOperation::kDelete, in.Byte()), in.Byte() != 0,
          in.Take(in.BigEndian(kImagesSizeBytes))};
}

Statement ReadStatement(Cursor& in) {
  Statement statement{in.Sized()};
  SessionContext& session = statement.session;
  session.database = in.Sized();
  session.sql_mode = in.Varint();
  session.client_collation = ReadSmall(in);
  session.connection_collation = ReadSmall(in);
  session.server_collation = ReadSmall(in);
  session.utf8mb4_collation = ReadSmall(in);
  session.character_set_collations = in.Sized();
  session.time_zone = in.Sized();
  session.time = static_cast<std::int64_t>(in.Varint());
  if (in.Byte() != 0) session.explicit_defaults_for_timestamp = in.Byte() != 0;
  session.foreign_key_checks = in.Byte() != 0;
  session.is_mariadb = in.Byte() != 0;
  session.server_version = ReadSmall(in);
  return statement;
}

std::uint64_t SegmentChecksum(std::int64_t number, std::string_view bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), static_cast<std::uint64_t>(number));
}

}  // namespace

void PackSegment(const Segment& segment, std::string_view records, std::string& packed) {
  if (records.size() > LZ4_MAX_INPUT_SIZE) ThrowTooLarge();
  packed.assign(1, kSegmentFormat);
  AppendByte(packed, segment.ends_transaction);
  AppendSized(packed, segment.start.Serialize());
  AppendSized(packed, segment.end.Serialize());
  AppendVarint(packed, records.size());

  const std::size_t heading = packed.size();
  const int size = static_cast<int>(records.size());
  const int room = LZ4_compressBound(size);
  packed.resize(heading + room + kChecksumBytes);
  packed.resize(heading + LZ4_compress_default(records.data(), packed.data() + heading, size, room));
  AppendBigEndian(packed, SegmentChecksum(segment.number, packed), kChecksumBytes);
  if (packed.size() > kMostPackedBytes) ThrowTooLarge();
}

Segment UnpackSegment(std::int64_t number, std::string_view packed) {
  const auto damaged = [number] {
    return Error(ErrorCode::kCorruptData, fmt::format("staged segment {} is damaged", number));
  };
  if (packed.size() <= kChecksumBytes) throw damaged();
  const std::string_view checked = packed.substr(0, packed.size() - kChecksumBytes);
  if (Cursor(packed.substr(checked.size())).BigEndian(kChecksumBytes) != SegmentChecksum(number, checked)) {
    throw damaged();
  }
  Cursor in(checked);
  if (in.Byte() != kSegmentFormat) {
    throw Error(ErrorCode::kNewerFormat, fmt::format("segment {} was staged by a later release", number),
                "run the same release of miner and loader");
  }
  Segment segment{number, in.Byte() != 0, ResumePoint::Parse(in.Sized()), ResumePoint::Parse(in.Sized())};
  const std::uint64_t size = in.Varint();
  if (size > LZ4_MAX_INPUT_SIZE || size > kMostLz4Ratio * in.rest().size()) {
    throw Error(ErrorCode::kCorruptData, fmt::format("staged segment {} claims an impossible size", number));
  }
  segment.records.resize(size);
  if (LZ4_decompress_safe(in.rest().data(), segment.records.data(), static_cast<int>(in.rest().size()),
                          static_cast<int>(size)) != static_cast<int>(size)) {
    throw damaged();
  }
  return segment;
}

void AppendRecord(std::string& records, const TransactionStart& start) {
  AppendByte(records, RecordTag::kTransactionStart);
  AppendSized(records, start.id.gtid ? std::string_view(start.id.gtid->origin) : "");
  if (start.id.gtid) AppendVarint(records, start.id.gtid->number);
  AppendVarint(records, start.id.file_number);
  AppendVarint(records, start.id.offset);
  AppendVarint(records, start.id.mariadb_server);
  AppendVarint(records, static_cast<std::uint64_t>(start.time));
}

void AppendRecord(std::string& records, const TableShape& shape) {
  AppendByte(records, RecordTag::kTableShape);
  AppendVarint(records, shape.slot);
  AppendSized(records, shape.name.database);
  AppendSized(records, shape.name.table);
  AppendVarint(records, shape.columns.size());
  for (const LoggedColumn& column : shape.columns) {
    AppendByte(records, column.type);
    AppendVarint(records, column.length);
    AppendVarint(records, column.scale);
  }
}

void AppendRecord(std::string& records, const Statement& statement) {
  const SessionContext& session = statement.session;
  AppendByte(records, RecordTag::kStatement);
  AppendSized(records, statement.text);
  AppendSized(records, session.database);
  AppendVarint(records, session.sql_mode);
  AppendVarint(records, session.client_collation);
  AppendVarint(records, session.connection_collation);
  AppendVarint(records, session.server_collation);
  AppendVarint(records, session.utf8mb4_collation);
  AppendSized(records, session.character_set_collations);
  AppendSized(records, session.time_zone);
  AppendVarint(records, static_cast<std::uint64_t>(session.time));
  AppendByte(records, session.explicit_defaults_for_timestamp.has_value());
  if (session.explicit_defaults_for_timestamp) AppendByte(records, *session.explicit_defaults_for_timestamp);
  AppendByte(records, session.foreign_key_checks);
  AppendByte(records, session.is_mariadb);
  AppendVarint(records, session.server_version);
}

void AppendRecord(std::string& records, const Gap& gap) {
  AppendByte(records, RecordTag::kGap);
  AppendSized(records, gap.reason);
}

std::size_t OpenRowChanges(std::string& records, const RowChanges& heading) {
  AppendByte(records, RecordTag::kRowChanges);
  AppendVarint(records, heading.slot);
  AppendByte(records, heading.operation);
  AppendByte(records, heading.unlogged_cascades);
  records.append(kImagesSizeBytes, '\0');
  return records.size();
}

void CloseRowChanges(std::string& records, std::size_t images_begin) {
  if (records.size() - images_begin > kMostImagesBytes) records.resize(images_begin);
  const std::uint32_t size = __builtin_bswap32(static_cast<std::uint32_t>(records.size() - images_begin));
  std::memcpy(records.data() + images_begin - kImagesSizeBytes, &size, kImagesSizeBytes);
}

std::optional<Change> ChangeReader::Next() {
  if (in_.empty()) return std::nullopt;
  switch (static_cast<RecordTag>(in_.Byte())) {
    case RecordTag::kTransactionStart: return ReadTransactionStart(in_);
    case RecordTag::kTableShape: return ReadTableShape(in_);
    case RecordTag::kRowChanges: return ReadRowChanges(in_);
    case RecordTag::kStatement: return ReadStatement(in_);
    case RecordTag::kGap: return Gap{in_.Sized()};
  }
  throw Error(ErrorCode::kCorruptData, "a staged record is of no known kind");
}

}  // namespace binlogsync::staging
