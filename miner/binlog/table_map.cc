#include "miner/binlog/table_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/model/error.h"
#include "common/staging/segment.h"
#include "miner/binlog/field_type.h"

namespace binlogsync::binlog {
namespace {

struct MappedColumn {
  Field field;
  LoggedColumn logged;
};

std::uint8_t AtMost(unsigned value, unsigned limit) {
  if (value > limit) ThrowCorrupt("a table map has an impossible column size");
  return static_cast<std::uint8_t>(value);
}

MappedColumn MapInteger(std::uint8_t bytes) { return {{Encoding::kSigned, bytes}, {ColumnType::kInteger, bytes}}; }

MappedColumn MapTemporal(Encoding encoding, ColumnType type, unsigned scale = 0) {
  return {{encoding, 0, AtMost(scale, 6)}, {type, 0, scale}};
}

std::uint8_t LengthBytes(std::uint32_t most_bytes) { return most_bytes > 255 ? 2 : 1; }

// CHAR, ENUM and SET share a type. The real one is in the first byte, with two inverted bits of a long CHAR's size.
MappedColumn MapFixedString(Cursor& metadata) {
  const std::uint8_t first = metadata.Byte();
  const std::uint32_t size = metadata.Byte() | (~first & 0x30U) << 4;
  switch (static_cast<FieldType>(first | 0x30)) {
    case FieldType::kEnum: return {{Encoding::kUnsigned, AtMost(size, 2)}, {ColumnType::kEnum}};
    case FieldType::kSet: return {{Encoding::kUnsigned, AtMost(size, 8)}, {ColumnType::kSet}};
    case FieldType::kString: return {{Encoding::kBytes, LengthBytes(size)}, {ColumnType::kBinary, size}};
    default: ThrowCorrupt("a table map has a fixed-size string of no known kind");
  }
}

MappedColumn MapVarchar(Cursor& metadata, Encoding encoding) {
  const auto size = static_cast<std::uint32_t>(metadata.LittleEndian(2));
  // The size of a compressed column counts the byte that names the method.
  return {{encoding, LengthBytes(size)}, {ColumnType::kVarbinary, size - (encoding == Encoding::kBytes ? 0 : 1)}};
}

MappedColumn MapLong(Cursor& metadata, Encoding encoding, ColumnType type) {
  const std::uint8_t bytes = AtMost(metadata.Byte(), 4);
  const auto most = static_cast<std::uint32_t>((std::uint64_t{1} << 8 * bytes) - 1);
  return {{encoding, bytes}, {type, type == ColumnType::kBlob ? most : 0}};
}

MappedColumn MapBit(Cursor& metadata) {
  const unsigned odd_bits = metadata.Byte();
  const std::uint32_t bits = AtMost(odd_bits + 8U * metadata.Byte(), 64);
  return {{Encoding::kBigEndian, static_cast<std::uint8_t>((bits + 7) / 8)}, {ColumnType::kBit, bits}};
}

MappedColumn MapDecimal(Cursor& metadata) {
  const Field field{Encoding::kDecimal, metadata.Byte(), metadata.Byte()};
  return {field, {ColumnType::kDecimal, field.size, field.scale}};
}

// Its value is binary JSON, which nobody needs as text. Its metadata is that of an element.
MappedColumn MapTypedArray(Cursor& metadata) {
  const auto element = static_cast<FieldType>(metadata.Byte());
  if (element == FieldType::kVarchar) metadata.Take(3);
  if (element == FieldType::kDecimal) metadata.Take(2);
  if (element >= FieldType::kTimestamp && element <= FieldType::kTime) metadata.Take(1);
  return {{Encoding::kBytes, 4}, {ColumnType::kJson}};
}

MappedColumn MapColumn(FieldType type, Cursor& metadata) {
  using enum FieldType;
  switch (type) {
    case kTiny: return MapInteger(1);
    case kShort: return MapInteger(2);
    case kMedium: return MapInteger(3);
    case kLong: return MapInteger(4);
    case kLongLong: return MapInteger(8);
    case kYear: return {{Encoding::kYear}, {ColumnType::kYear}};
    case kFloat: return {{Encoding::kFloat, metadata.Byte()}, {ColumnType::kFloat}};
    case kDouble: return {{Encoding::kDouble, metadata.Byte()}, {ColumnType::kDouble}};
    case kDecimal: return MapDecimal(metadata);
    case kBit: return MapBit(metadata);
    case kDate:
    case kNewDate: return MapTemporal(Encoding::kDate, ColumnType::kDate);
    case kDateTime: return MapTemporal(Encoding::kDateTime, ColumnType::kDateTime, metadata.Byte());
    case kTimestamp: return MapTemporal(Encoding::kTimestamp, ColumnType::kTimestamp, metadata.Byte());
    case kTime: return MapTemporal(Encoding::kTime, ColumnType::kTime, metadata.Byte());
    case kOldDateTime: return MapTemporal(Encoding::kOldDateTime, ColumnType::kDateTime);
    case kOldTimestamp: return MapTemporal(Encoding::kOldTimestamp, ColumnType::kTimestamp);
    case kOldTime: return MapTemporal(Encoding::kOldTime, ColumnType::kTime);
    case kString: return MapFixedString(metadata);
    case kVarchar: return MapVarchar(metadata, Encoding::kBytes);
    case kCompressedVarchar: return MapVarchar(metadata, Encoding::kCompressedBytes);
    case kBlob: return MapLong(metadata, Encoding::kBytes, ColumnType::kBlob);
    case kCompressedBlob: return MapLong(metadata, Encoding::kCompressedBytes, ColumnType::kBlob);
    case kGeometry: return MapLong(metadata, Encoding::kBytes, ColumnType::kGeometry);
    case kVector: return MapLong(metadata, Encoding::kBytes, ColumnType::kVector);
    case kJson: return MapLong(metadata, Encoding::kJson, ColumnType::kJson);
    case kTypedArray: return MapTypedArray(metadata);
    default:
      throw Error(ErrorCode::kUnsupportedEvent, fmt::format("a column has unknown type {}", static_cast<int>(type)),
                  "upgrade binlogsync, or exclude the table");
  }
}

void ReadVectorDimensions(Cursor optional_metadata, std::vector<LoggedColumn>& columns) {
  constexpr std::uint8_t kDimensionsField = 13;
  while (!optional_metadata.empty()) {
    const std::uint8_t field = optional_metadata.Byte();
    Cursor values(optional_metadata.Take(ReadPacked(optional_metadata)));
    if (field != kDimensionsField) continue;
    for (LoggedColumn& column : columns) {
      if (column.type == ColumnType::kVector) column.length = static_cast<std::uint32_t>(ReadPacked(values));
    }
  }
}

void MapColumns(Cursor& in, TableMap& table) {
  const std::string_view types = in.Take(ReadPacked(in));
  Cursor metadata(in.Take(ReadPacked(in)));
  for (const char type : types) {
    const auto [field, logged] = MapColumn(static_cast<FieldType>(type), metadata);
    table.fields.push_back(field);
    table.shape.columns.push_back(logged);
    if (field.encoding == Encoding::kJson) ++table.json_columns;
  }
  if (!metadata.empty()) ThrowCorrupt("a table map has more metadata than its columns need");
  in.Take((types.size() + 7) / 8);  // Which columns may be NULL.
  if (types.find(static_cast<char>(FieldType::kVector)) != std::string_view::npos) {
    ReadVectorDimensions(in, table.shape.columns);
  }
}

}  // namespace

void TableMaps::Bind(const Event& table_map) {
  Cursor in(table_map.body);
  const std::uint64_t id = in.LittleEndian(kTableIdSize);
  in.Take(2);  // Flags.
  const std::string_view description = in.rest();
  if (const auto bound = by_id_.find(id); bound != by_id_.end() && bound->second->first == description) return;
  auto known = by_description_.find(description);
  if (known == by_description_.end()) known = by_description_.emplace(description, Parse(description)).first;
  by_id_[id] = &*known;
}

const TableMap* TableMaps::Find(std::uint64_t id) const {
  const auto bound = by_id_.find(id);
  return bound == by_id_.end() ? nullptr : &bound->second->second;
}

void TableMaps::Clear() {
  by_id_.clear();
  by_description_.clear();
  slots_ = 0;
}

TableMap TableMaps::Parse(std::string_view description) {
  Cursor in(description);
  const auto read_name = [&] {
    const std::string_view name = in.Take(in.Byte());
    in.Byte();
    return filter_.selection.ignore_case ? LowerName(name) : std::string(name);
  };
  TableMap table;
  TableName& name = table.shape.name;
  name = {read_name(), read_name()};
  table.is_kept = filter_.selection.Contains(name) || std::ranges::binary_search(filter_.also, name);
  if (!table.is_kept) return table;
  try {
    MapColumns(in, table);
  } catch (const Error& error) {
    throw error.Within(name.ToString());
  }
  table.shape.slot = slots_++;
  staging::AppendRecord(table.shape_record, table.shape);
  return table;
}

}  // namespace binlogsync::binlog
