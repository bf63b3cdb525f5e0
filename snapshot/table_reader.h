#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/model/layout.h"
#include "common/model/selection.h"
#include "common/model/value.h"
#include "common/mysql/connection.h"

// Reads a source's tables as they are now.
namespace binlogsync::snapshot {

struct ListedTable {
  TableName name;
  std::uint64_t estimated_rows = 0;
  std::uint64_t estimated_bytes = 0;
};

// The selected base tables, system-versioned ones included.
std::vector<ListedTable> ListTables(mysql::Connection& source, const Selection& selection);

// Whether to settle as many of a definition's unsure labels as the source allows, which may read rows.
enum class Labels { kSettled, kAsShown };

// Empty if there is no such base table.
// Throws kSourceUnsuitable, with the statement that cures it, for a table whose binlog rows cannot be decoded.
std::optional<Table> ReadDefinition(mysql::Connection& source, const TableName& name, Labels labels = Labels::kSettled);

struct RangeSize {
  std::uint64_t most_bytes = std::uint64_t{32} << 20;
  std::uint64_t worthwhile_rows = 25'000;  // Fewer are not worth a statement and a commit, unless they are wide.
  std::uint64_t most_rows = UINT64_MAX;
};

// Holds any value of an integer column, signed or not.
using WideInteger = __int128;
WideInteger ParseWideInteger(const std::string& digits);

// SQL conditions that split a table into key ranges of some tens of megabytes. Each row, present or future, meets
// exactly one. They are UTF-8, to be stored. A small table, or one with no key that can be cut, has the single
// condition "".
std::vector<std::string> SplitIntoRanges(mysql::Connection& source, const Table& table, const RangeSize& size = {});

// Streams the rows that meet `range` in one statement. Each is indexed like Table::columns, with the columns that the
// layout leaves out not logged, and dies with the call. Encoded, it equals the same row from the binlog.
void ReadRows(mysql::Connection& source, const Table& table, const Layout& layout, const std::string& range,
              const std::function<void(std::span<const Value>)>& visit);

// The same for the rows that meet a user's condition, which runs as ReadQueryRows's query does.
void ReadRowsWhere(mysql::Connection& source, const Table& table, const Layout& layout, const std::string& condition,
                   const std::function<void(std::span<const Value>)>& visit);

// Runs `read` read-only, and in the server's own time zone. If it throws, the connection is spent.
void AsUsersQuery(mysql::Connection& source, const std::function<void()>& read);

// The query as it can follow FROM.
std::string AsDerivedTable(const std::string& query);

// A definition, named `name`, for the result of a user's query whose default database is that of `name`.
Table DescribeQuery(mysql::Connection& source, const TableName& name, const std::string& query);

// Has the text of a described query read as it is stored, and not converted by the server.
void KeepStoredCharsets(mysql::Connection& source, Table& result, const std::string& query);

// Streams the rows of the query that `result` describes. It runs read-only, and in the server's own time zone.
void ReadQueryRows(mysql::Connection& source, const Table& result, const std::string& query,
                   const std::function<void(std::span<const Value>)>& visit);

}  // namespace binlogsync::snapshot
