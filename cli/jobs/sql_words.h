#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/table.h"

// What can be told of a user's SQL without a server.
namespace binlogsync::jobs {

struct SqlWord {
  std::string keyword;  // A bare word in lower case, or one mark. Empty for what is in quotes or has dots.
  TableName name;       // If it may be a name: its last two parts.

  [[nodiscard]] bool IsAmong(std::initializer_list<std::string_view> keywords) const;
};

// Comments are left out.
std::vector<SqlWord> SplitSql(std::string_view sql);

// The names after FROM and JOIN, at any depth. Those with no database get `database`.
std::vector<TableName> TablesReadBy(std::string_view sql, const std::string& database);

// Whether a bound statement is a DELETE from the table or a TRUNCATE of it. @table is left as it is.
bool DeletesFrom(std::string_view sql, const TableName& table);

// The same where a doubt counts as yes.
bool MayRemoveRows(std::string_view sql, const TableName& table);

}  // namespace binlogsync::jobs
