#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/model/layout.h"
#include "target/row_encoder.h"

// The mapping of MySQL's types, values and names to PostgreSQL's. Types are spelled as format_type() prints them.
namespace binlogsync::postgres {

// The type that a new column gets: its override, or the default mapping.
std::string DeclaredType(const LayoutColumn& column);

// Whether a new column can be NOT NULL.
bool IsNeverNull(const LayoutColumn& column, const Layout& layout);

// The most bytes that a value of the column can take in an index entry.
std::uint64_t MostIndexBytes(const LayoutColumn& column);

// How a column's values travel to a target column. Cells are in the binary form of `type`.
struct Wire {
  std::string type;  // Without a modifier: "character varying".
  std::uint32_t oid = 0;

  bool operator==(const Wire&) const = default;
};

// `target_type` is the target column's type without a modifier. The wire type is that very type where the encoder can
// write it, so that COPY takes the cells; for others it is a type that casts to it.
Wire WireFor(const LayoutColumn& column, const std::string& target_type);

// `wires` has one entry for each column of the layout.
std::unique_ptr<RowEncoder> MakeRowEncoder(const Layout& layout, const std::vector<Wire>& wires);

// A name that fits PostgreSQL's 63 bytes, not yet quoted.
std::string FittedName(std::string_view name);

// The same for a column, which also may not be named like a system column.
std::string FittedColumnName(std::string_view name);

}  // namespace binlogsync::postgres
