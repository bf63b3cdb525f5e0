#pragma once

#include <cstdint>
#include <string>

#include "target/postgres/types.h"
#include "target/source_column.h"

// PostgreSQL's binary form of each type that the encoder can write.
namespace binlogsync::postgres {

inline constexpr std::uint32_t kJsonbOid = 3802;

struct EncodedColumn;

// Appends one cell for a value that is neither NULL nor unlogged. Returns true if it is a substitute.
using CellEncoder = bool (*)(EncodedColumn& column, const Value& value, std::string& out);

struct EncodedColumn {
  SourceColumn source;
  CellEncoder encode = nullptr;
  std::uint32_t source_place = 0;
  bool in_key = false;
  bool zero_date_as_null = false;
  std::string scratch;
};

struct WireFormat {
  std::string_view type;
  std::uint32_t oid = 0;
  std::uint32_t sources = 0;  // A bit for each ColumnType that it can be written from.
  CellEncoder encode = nullptr;
};

// Null if values of `from` cannot be written as `type`.
const WireFormat* FindWireFormat(ColumnType from, std::string_view type);

}  // namespace binlogsync::postgres
