#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/model/greenplum_options.h"
#include "common/model/table.h"

namespace binlogsync {

struct LayoutColumn {
  std::string name;  // As configured; a target shortens or escapes it as it must.
  Column source;
  std::uint32_t source_place = 0;  // In Table::columns.
  std::string type_override;       // In the target's SQL; empty for the default mapping.
  std::string actual_charset;      // What the stored bytes really are; empty if `source.charset` is right.

  bool operator==(const LayoutColumn&) const = default;
};

// How a source table appears in a target of any kind: its definition seen through the config.
struct Layout {
  TableName source;
  std::string schema;
  std::string name;
  std::vector<LayoutColumn> columns;
  std::vector<std::uint32_t> key;                   // Places in `columns`. Empty for a table with no key.
  std::vector<std::vector<std::uint32_t>> indexes;  // The secondary indexes to build, as places in `columns`.
  std::vector<std::vector<std::uint32_t>> lookups;  // Foreign keys with actions: rows are looked up by these columns.
  bool zero_dates_as_null = false;
  GreenplumOptions greenplum;

  // The same columns under another layout's schema and name.
  [[nodiscard]] Layout At(const Layout& place) const {
    Layout moved = *this;
    moved.schema = place.schema;
    moved.name = place.name;
    return moved;
  }

  // The place in `columns` of a source column, if it is not left out.
  [[nodiscard]] std::optional<std::uint32_t> PlaceOf(std::size_t source_place) const {
    for (std::uint32_t place = 0; place < columns.size(); ++place) {
      if (columns[place].source_place == source_place) return place;
    }
    return std::nullopt;
  }

  bool operator==(const Layout&) const = default;
};

}  // namespace binlogsync
