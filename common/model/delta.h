#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace binlogsync {

// The net change to one table, in cells (see cells.h), each list in key order. No key is written twice.
// Applied in the order of the members, no step meets a key that is still taken.
struct TableDelta {
  struct Update {
    std::string_view key;  // Where the row is now.
    std::string_view row;
  };
  struct Surplus {
    std::string_view row;
    std::int64_t copies = 0;
  };

  std::vector<std::string_view> deleted;  // Keys.
  std::vector<Surplus> surplus;           // Of a table with no key: rows to remove.
  // Rows that keep their present value where a cell is not logged. They take their keys all at once, so keys may swap.
  std::vector<Update> patched;
  bool patches_move_rows = false;
  std::vector<std::string_view> updated;   // Whole rows that keep their key.
  std::vector<std::string_view> inserted;  // Whole rows.
  // Whether the table was read while it changed, so that a row may be missing without being drift.
  bool converging = false;
};

}  // namespace binlogsync
