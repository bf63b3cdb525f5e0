#include "tests/fuzz/encoding.h"

#include <array>

#include "common/schema/catalog.h"
#include "target/postgres/types.h"

namespace binlogsync::fuzz {
namespace {

struct CharsetWidth {
  const char* name;
  std::uint32_t most_bytes;
};

Column ColumnLoggedAs(const LoggedColumn& logged, std::uint8_t choice) {
  static constexpr std::array<CharsetWidth, 12> kCharsets{{{"", 1},
                                                           {"utf8mb4", 4},
                                                           {"latin1", 1},
                                                           {"gbk", 2},
                                                           {"utf16", 4},
                                                           {"utf16le", 4},
                                                           {"utf32", 4},
                                                           {"ucs2", 2},
                                                           {"sjis", 2},
                                                           {"ujis", 3},
                                                           {"gb18030", 4},
                                                           {"utf8mb3", 3}}};
  const auto [charset, most_bytes] = kCharsets.at(choice / 2 % kCharsets.size());
  const bool is_other = choice % 2 == 1;
  Column column{"c", logged.type, logged.length, logged.scale};
  using enum ColumnType;
  if (logged.type == kInteger) column.is_unsigned = is_other;
  if (logged.type == kEnum || logged.type == kSet) column.labels = {"a", "", "é"};
  if (logged.type == kBinary && *charset == '\0') {
    if (logged.length == 4) column.type = kInet4;
    if (logged.length == 16) column.type = is_other ? kUuid : kInet6;
  }
  if (*charset == '\0' || (logged.type != kBinary && logged.type != kVarbinary && logged.type != kBlob)) return column;
  if (logged.type != kBlob && logged.length % most_bytes != 0) return column;
  column.type = logged.type == kBlob ? kText : logged.type == kBinary ? kChar : kVarchar;
  column.charset = charset;
  if (logged.type != kBlob) column.length /= most_bytes;
  return column;
}

// A definition comes from the source's catalogue, which has only these sizes.
bool IsDeclarable(const LoggedColumn& logged) {
  using enum ColumnType;
  switch (logged.type) {
    case kInteger: return logged.length == 8 || (logged.length >= 1 && logged.length <= 4);
    case kBit: return logged.length >= 1 && logged.length <= 64;
    case kDecimal: return logged.length >= 1 && logged.length <= 65 && logged.scale <= std::min(logged.length, 38U);
    case kBinary: return logged.length <= 1020;
    case kBlob: return true;
    default: return logged.length <= 65535 && logged.scale <= 6;
  }
}

}  // namespace

Layout PlainLayout(const Table& table) {
  Layout layout{.source = table.name};
  for (const Column& column : table.columns) {
    layout.columns.push_back({column.name, column, static_cast<std::uint32_t>(layout.columns.size())});
  }
  return layout;
}

std::unique_ptr<RowEncoder> PostgresEncoder(const Layout& layout) {
  std::vector<postgres::Wire> wires;
  for (const LayoutColumn& column : layout.columns) wires.push_back(postgres::WireFor(column, ""));
  return postgres::MakeRowEncoder(layout, wires);
}

void EncodeImages(const TableShape& shape, std::string_view images, std::uint8_t choice) {
  Table table{.name = shape.name};
  for (const LoggedColumn& logged : shape.columns) {
    if (!IsDeclarable(logged)) return;
    table.columns.push_back(ColumnLoggedAs(logged, choice));
  }
  if (table.columns.empty() || !schema::ShapeMismatch(table, shape.columns).empty()) return;
  Layout layout = PlainLayout(table);
  layout.key = {static_cast<std::uint32_t>(choice % layout.columns.size())};
  const std::unique_ptr<RowEncoder> encoder = PostgresEncoder(layout);
  std::vector<Value> values(table.columns.size());
  for (Cursor in(images); !in.empty();) {
    for (Value& value : values) {
      value = ReadValue(in);
      if (value.kind == ValueKind::kJsonPatch) value = {};
    }
    std::string cells;
    std::vector<AlteredValue> altered;
    encoder->EncodeRow(values, cells, &altered);
  }
}

}  // namespace binlogsync::fuzz
