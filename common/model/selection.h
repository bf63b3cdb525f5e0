#pragma once

#include <string>
#include <vector>

#include "common/model/table.h"

namespace binlogsync {

// Which source tables the user chose. In a pattern `*` stands for any run of characters and `?` for one.
struct Selection {
  std::vector<std::string> databases;  // Patterns. The server's own databases match only by their full name.
  std::vector<std::string> include;    // Patterns for "table" or "database.table". Empty means all.
  std::vector<std::string> exclude;    // Likewise; they win over `include`.
  bool ignore_case = false;            // Set from the source's lower_case_table_names.

  [[nodiscard]] bool ContainsDatabase(std::string_view database) const;
  [[nodiscard]] bool Contains(const TableName& name) const;

  bool operator==(const Selection&) const = default;
};

}  // namespace binlogsync
