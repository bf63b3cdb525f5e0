#include "miner/binlog/rows_event.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/model/error.h"
#include "miner/binlog/binary_json.h"
#include "miner/binlog/temporal.h"

namespace binlogsync::binlog {
namespace {

bool BitAt(std::string_view bitmap, std::size_t place) { return ((bitmap[place / 8] >> (place % 8)) & 1) != 0; }

std::size_t BitmapBytes(std::size_t bits) { return bits / 8 + (bits % 8 == 0 ? 0 : 1); }

// Each family of types is insert, update, delete, in that order.
std::optional<RowOperation> OperationIn(EventType family, EventType type) {
  const int place = static_cast<int>(type) - static_cast<int>(family);
  return place >= 0 && place <= 2 ? std::optional(static_cast<RowOperation>(place)) : std::nullopt;
}

bool HasOldTemporal(const TableMap& table) {
  return std::ranges::any_of(table.fields, [](Field field) {
    return field.encoding >= Encoding::kOldDateTime && field.encoding <= Encoding::kOldTime;
  });
}

}  // namespace

std::optional<RowsEvent> ParseRowsEvent(const Event& event) {
  // The second is set by MySQL 9.6 and later, where the SQL layer runs foreign key actions and logs their rows.
  enum Flag { kNoForeignKeyChecks = 0x02, kCascadesLogged = 0x10 };
  using enum EventType;
  std::optional<RowOperation> operation;
  if (event.type == kPartialUpdateRows) operation = RowOperation::kUpdate;
  for (const EventType family : {kWriteRows, kCompressedWriteRows}) {
    if (!operation) operation = OperationIn(family, event.type);
  }
  const bool has_extra_data = operation.has_value();
  for (const EventType family : {kWriteRowsV1, kCompressedWriteRowsV1}) {
    if (!operation) operation = OperationIn(family, event.type);
  }
  if (!operation) return std::nullopt;

  Cursor in(event.body);
  RowsEvent rows{.table_id = in.LittleEndian(kTableIdSize),
                 .operation = *operation,
                 .is_compressed = event.type >= kCompressedWriteRowsV1,
                 .has_value_options = event.type == kPartialUpdateRows};
  // MariaDB writes only the first version, and gives the higher bits other meanings.
  rows.unlogged_cascades = (in.LittleEndian(2) & (kNoForeignKeyChecks | (has_extra_data ? kCascadesLogged : 0))) == 0;
  if (has_extra_data) in.Take(in.LittleEndian(2) - 2);
  rows.columns = ReadPacked(in);
  rows.logged = in.Take(BitmapBytes(rows.columns));
  if (rows.operation == RowOperation::kUpdate) rows.logged_after = in.Take(BitmapBytes(rows.columns));
  rows.images = in.rest();
  return rows;
}

void RowDecoder::AppendImages(const RowsEvent& rows, const TableMap& table, const Format& format, std::string& out) {
  server_version_ = format.version.number;
  try {
    AppendRows(rows, table, out);
    Recycle(json_);
    event_inflater_.ForgetResult();
    column_inflater_.ForgetResult();
  } catch (const Error& error) {
    const std::string name = table.shape.name.ToString();
    if (!format.version.is_mariadb || !HasOldTemporal(table)) throw error.Within(name);
    throw Error(
        ErrorCode::kUnsupportedEvent,
        fmt::format("{} has fractional seconds in MariaDB 5.3's format, whose size the binlog does not tell", name),
        fmt::format("with mysql56_temporal_format=ON, run ALTER TABLE {} FORCE on the source; exclude the table "
                    "until the pipeline has caught up, then select it again",
                    name));
  }
}

void RowDecoder::AppendRows(const RowsEvent& rows, const TableMap& table, std::string& out) {
  constexpr std::uint64_t kPartialJson = 1;
  if (rows.columns != table.fields.size()) ThrowCorrupt("rows have other columns than their table map");
  const auto measure = [&rows](std::string_view bitmap) {
    std::size_t count = 0;
    for (std::size_t place = 0; !bitmap.empty() && place < rows.columns; ++place) count += BitAt(bitmap, place) ? 1 : 0;
    return Logged{bitmap, BitmapBytes(count)};
  };
  const Logged first = measure(rows.logged);
  const Logged second = measure(rows.logged_after);
  if (first.null_bytes + second.null_bytes == 0) ThrowCorrupt("rows have bytes but no columns");

  Cursor in(rows.is_compressed ? event_inflater_.EventPart(rows.images) : rows.images);
  MakeRoomIfLarge(out, in.rest().size());
  while (!in.empty()) {
    AppendImage(in, table, first, {}, out);
    if (rows.operation != RowOperation::kUpdate) continue;
    const std::uint64_t options = rows.has_value_options ? ReadPacked(in) : 0;
    if (options > kPartialJson) ThrowCorrupt("a row has value options of no known kind");
    AppendImage(in, table, second, in.Take(options == kPartialJson ? BitmapBytes(table.json_columns) : 0), out);
  }
}

// `partial` has a bit for each JSON column of the table, logged or not. The bitmap of NULLs counts logged ones only.
void RowDecoder::AppendImage(Cursor& in, const TableMap& table, const Logged& logged, std::string_view partial,
                             std::string& out) {
  const std::string_view nulls = in.Take(logged.null_bytes);
  std::size_t column = 0;
  std::size_t logged_column = 0;
  std::size_t json_column = 0;
  for (const Field field : table.fields) {
    const bool is_partial = !partial.empty() && field.encoding == Encoding::kJson && BitAt(partial, json_column++);
    if (!BitAt(logged.bitmap, column++)) {
      AppendValue(out, {});
    } else {
      AppendValue(out, BitAt(nulls, logged_column++) ? Value::Null() : Read(in, field, is_partial));
    }
  }
}

inline Value RowDecoder::Read(Cursor& in, Field field, bool is_partial) {
  const auto integer = [](std::uint64_t bits) { return Value::Integer(static_cast<std::int64_t>(bits)); };
  const auto sized = [&] { return in.Take(in.LittleEndian(field.size)); };
  using enum Encoding;
  switch (field.encoding) {
    case kSigned: {
      const int unused_bits = 64 - 8 * field.size;
      return Value::Integer(static_cast<std::int64_t>(in.LittleEndian(field.size) << unused_bits) >> unused_bits);
    }
    case kUnsigned: return integer(in.LittleEndian(field.size));
    case kBigEndian: return integer(in.BigEndian(field.size));
    case kYear: {
      const unsigned year = in.Byte();
      return integer(year == 0 ? 0 : 1900 + year);
    }
    case kFloat: return Value::Real(std::bit_cast<float>(static_cast<std::uint32_t>(in.LittleEndian(4))));
    case kDouble: return Value::Real(std::bit_cast<double>(in.LittleEndian(8)));
    case kDecimal: return Value::Decimal(ReadDecimal(in, field.size, field.scale, decimal_));
    case kDate: return ReadDate(in);
    case kDateTime: return ReadDateTime(in, field.scale);
    case kTimestamp: return ReadTimestamp(in, field.scale);
    case kTime: return ReadTime(in, field.scale);
    case kOldDateTime: return ReadOldDateTime(in);
    case kOldTimestamp: return TimestampValue(in.LittleEndian(4), 0);
    case kOldTime: return ReadOldTime(in);
    case kBytes: return Value::Bytes(sized());
    case kCompressedBytes: return Value::Bytes(column_inflater_.ColumnValue(sized()));
    case kJson: break;
  }
  Recycle(json_);
  if (is_partial) {
    AppendJsonPatch(json_, sized(), server_version_, json_edit_);
    Recycle(json_edit_);
    return {ValueKind::kJsonPatch, 0, json_};
  }
  AppendJsonText(json_, sized(), server_version_);
  return Value::Text(json_);
}

}  // namespace binlogsync::binlog
