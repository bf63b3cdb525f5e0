#pragma once

#include <cstdint>
#include <string>
#include <vector>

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
  bool zero_dates_as_null = false;

  bool operator==(const Layout&) const = default;
};

}  // namespace binlogsync
