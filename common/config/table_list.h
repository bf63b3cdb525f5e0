#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/config/text_file.h"

namespace binlogsync {

// A line of rds_dbsync's table list: `name`, or `name : select ...`.
struct TableListEntry {
  std::string name;       // Of the target table.
  std::string table;      // The source table, if the line names one whole: by `name` or by `select * from table`.
  std::string query;      // Otherwise.
  bool is_query = false;  // Whether the line has a query, even one for a whole table.
  TextLine line;
};

// Never empty. A line that is repeated counts once. Throws kConfig.
std::vector<TableListEntry> ReadTableList(const std::filesystem::path& path);

}  // namespace binlogsync
