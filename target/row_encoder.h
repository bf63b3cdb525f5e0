#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/model/value.h"

namespace binlogsync {

// A value that the target cannot hold and got a substitute for.
struct AlteredValue {
  std::string key;  // The row's key as people read it: "(7, abc)". Empty for a table with no key.
  std::string column;
  std::string original;  // The stored bytes, or a date as the source prints it.
  bool in_key = false;
};

// Turns one table's source values into a target's cells (see cells.h). For one thread at a time.
class RowEncoder {
 public:
  virtual ~RowEncoder() = default;

  // Appends a cell for each column of the layout. `values` is a whole source row, indexed by source_place, with no
  // kJsonPatch in it. Substitutions are added to `altered` unless that is null.
  virtual void EncodeRow(std::span<const Value> values, std::string& out, std::vector<AlteredValue>* altered) = 0;

  // Appends the cells of the layout's key alone, in key order.
  virtual void EncodeKey(std::span<const Value> values, std::string& out) = 0;

  // The UTF-8 in a cell of a text or JSON column. It borrows from `cell`.
  [[nodiscard]] virtual std::string_view TextOf(std::size_t column, std::string_view cell) const = 0;
};

}  // namespace binlogsync
