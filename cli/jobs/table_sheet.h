#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/model/table.h"

namespace binlogsync::jobs {

struct ListedSource {
  TableName name;  // The database is empty where the list gives none.
  std::string query;

  bool operator==(const ListedSource&) const = default;
};

// Reads a list of tables: a name on each line, Kettle's `owner,table_name` CSV, or rds_dbsync's list with queries.
// A file that is neither UTF-8 nor UTF-16 is in `charset`. Never empty, and with no repeats. Throws kConfig.
std::vector<ListedSource> ReadTableSheet(const std::filesystem::path& path, const std::string& charset);

}  // namespace binlogsync::jobs
