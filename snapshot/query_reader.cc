#include <fmt/core.h>

#include "snapshot/fields.h"
#include "snapshot/table_reader.h"

namespace binlogsync::snapshot {
namespace {

// The query itself, unless some of its columns would lose something in being printed.
std::string LosslessQuery(const Table& result, const std::string& query, bool is_mariadb) {
  std::string expressions;
  bool is_lossless = true;
  for (const Column& column : result.columns) {
    const std::string name = mysql::QuoteName(column.name);
    const std::string expression = column.type == ColumnType::kTimestamp
                                       ? fmt::format(
                                             "IF(UNIX_TIMESTAMP({0}) = 0, {0}, TIMESTAMP '1970-01-01 00:00:00' + "
                                             "INTERVAL UNIX_TIMESTAMP({0}) SECOND)",
                                             name)
                                       : SelectExpression(column, is_mariadb);
    is_lossless = is_lossless && expression == name;
    expressions += (expressions.empty() ? "" : ", ") + expression;
  }
  return is_lossless ? query : fmt::format("SELECT {} FROM ({}\n) AS given", expressions, query);
}

}  // namespace

Table DescribeQuery(mysql::Connection& source, const TableName& name, const std::string& query) {
  source.Query("USE " + mysql::QuoteName(name.database));
  Table result{.name = name, .columns = source.Describe(query)};
  if (result.columns.empty()) throw Error(ErrorCode::kSourceRefused, "the statement gives no rows", "write a SELECT");
  // A join may give two columns one name.
  for (std::size_t place = 0; place < result.columns.size(); ++place) {
    std::string& column = result.columns[place].name;
    if (result.FindColumn(column) != place) column += fmt::format("_{}", place + 1);
  }
  return result;
}

void ReadQueryRows(mysql::Connection& source, const Table& result, const std::string& query,
                   const std::function<void(std::span<const Value>)>& visit) {
  source.Query("SET time_zone = @@global.time_zone");
  source.Query("START TRANSACTION READ ONLY");
  std::vector<Value> row(result.columns.size());
  source.Stream(LosslessQuery(result, query, source.is_mariadb()), [&](mysql::RowView fields) {
    if (fields.size() != row.size()) throw Error(ErrorCode::kSchemaMismatch, "the query's columns have changed");
    for (std::size_t at = 0; at < row.size(); ++at) {
      row[at] = fields[at].data() == nullptr ? Value::Null() : ParseField(result.columns[at].type, fields[at]);
    }
    visit(row);
  });
  source.Query("COMMIT");
  source.Query("SET time_zone = '+00:00'");
}

}  // namespace binlogsync::snapshot
