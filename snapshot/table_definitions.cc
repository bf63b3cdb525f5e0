#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "common/schema/catalog.h"
#include "common/text/charset.h"
#include "snapshot/table_reader.h"

namespace binlogsync::snapshot {
namespace {

constexpr unsigned kUnknownDatabase = 1049;
constexpr unsigned kUnknownTable = 1146;
constexpr std::string_view kIsBaseTable = "TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')";

std::string IsNamed(const TableName& name) {
  return fmt::format("TABLE_SCHEMA = {} AND TABLE_NAME = {}", mysql::QuoteText(name.database),
                     mysql::QuoteText(name.table));
}

std::optional<std::string> ShowCreateTable(mysql::Connection& source, const TableName& name) {
  try {
    // The catalogue hides what the user may not read, so it is asked second: a missing grant must be an error.
    const std::vector<mysql::Row> shown = source.Query("SHOW CREATE TABLE " + mysql::QuoteName(name));
    const auto tables = source.Query(
        fmt::format("SELECT 1 FROM information_schema.TABLES WHERE {} AND {}", IsNamed(name), kIsBaseTable));
    return tables.empty() ? std::nullopt : shown.at(0).at(1);
  } catch (const mysql::ServerError& error) {
    if (error.number() != kUnknownDatabase && error.number() != kUnknownTable) throw;
    return std::nullopt;
  }
}

// A TABLE_MAP event does not give the size of these, so nothing after them in a row could be found.
void RefuseOldFractionalTimes(mysql::Connection& source, const TableName& name) {
  const std::string column = source.QueryValue(
      fmt::format("SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE {} AND DATETIME_PRECISION > 0"
                  " AND COLUMN_TYPE LIKE '%mariadb-5.3%'",
                  IsNamed(name)));
  if (column.empty()) return;
  throw Error(ErrorCode::kSourceUnsuitable,
              fmt::format("column {} of {} has MariaDB 5.3's format for fractional seconds, which the binlog does not "
                          "describe",
                          column, name.ToString()),
              fmt::format("on the source: SET GLOBAL mysql56_temporal_format = ON; ALTER TABLE {} FORCE",
                          mysql::QuoteName(name)));
}

std::uint64_t LabelNumber(const Column& column, std::uint32_t place) {
  return column.type == ColumnType::kSet ? std::uint64_t{1} << place : place + 1;
}

// `hex` is the text of the value `number`.
void LearnLabels(Column& column, std::uint64_t number, std::string_view hex) {
  std::string printed = text::ToUtf8(column.charset, FromHex(hex)).text;
  const auto learn = [&column](std::uint32_t place, std::string label) {
    if (std::erase(column.unsure_labels, place) != 0) column.labels[place] = std::move(label);
  };
  if (column.type == ColumnType::kEnum) return learn(number - 1, printed);
  // From the end, since no comma follows an empty label that comes first.
  for (; number != 0; number -= std::bit_floor(number)) {
    const std::size_t comma = printed.rfind(',');
    learn(std::bit_width(number) - 1, printed.substr(comma == std::string::npos ? 0 : comma + 1));
    printed.resize(comma == std::string::npos ? 0 : comma);
  }
}

// MariaDB can declare a variable of a column's type, which shows every label and reads no row.
void SettleLabelsByVariable(mysql::Connection& source, const TableName& name, Column& column) {
  while (!column.unsure_labels.empty()) {
    const std::uint64_t number = LabelNumber(column, column.unsure_labels.back());
    source.Query(fmt::format("BEGIN NOT ATOMIC DECLARE label TYPE OF {}.{} DEFAULT {}; SET @label = HEX(label); END",
                             mysql::QuoteName(name), mysql::QuoteName(column.name), number));
    LearnLabels(column, number, source.QueryValue("SELECT @label"));
  }
}

// Each query stops at the first row that teaches something, so only the last can scan the whole table.
void SettleLabelsByRows(mysql::Connection& source, const TableName& name, Column& column) {
  const std::string quoted = mysql::QuoteName(column.name);
  const bool is_set = column.type == ColumnType::kSet;
  while (!column.unsure_labels.empty()) {
    std::string numbers;
    for (const std::uint32_t place : column.unsure_labels) {
      numbers += fmt::format("{}{}", numbers.empty() ? "" : is_set ? " | " : ", ", LabelNumber(column, place));
    }
    const std::vector<mysql::Row> rows = source.Query(fmt::format(
        "SELECT CAST({0} AS UNSIGNED), HEX(CONCAT({0})) FROM {1} WHERE CAST({0} AS UNSIGNED) {2} ({3}) LIMIT 1", quoted,
        mysql::QuoteName(name), is_set ? "&" : "IN", numbers));
    if (rows.empty()) return;
    LearnLabels(column, std::stoull(rows[0][0].value_or("")), rows[0][1].value_or(""));
  }
}

}  // namespace

std::vector<ListedTable> ListTables(mysql::Connection& source, const Selection& selection) {
  const std::string_view fold = selection.ignore_case ? "LOWER" : "";
  std::vector<ListedTable> tables;
  // One database at a time, because older servers open every table whose size is asked for.
  for (const mysql::Row& database :
       source.Query(fmt::format("SELECT SCHEMA_NAME, {}(SCHEMA_NAME) FROM information_schema.SCHEMATA", fold))) {
    const std::string folded = database[1].value_or("");
    if (!selection.ContainsDatabase(folded)) continue;
    for (const mysql::Row& row : source.Query(
             fmt::format("SELECT TABLE_SCHEMA, {}(TABLE_NAME), TABLE_ROWS, DATA_LENGTH FROM information_schema.TABLES"
                         " WHERE TABLE_SCHEMA = {} AND {}",
                         fold, mysql::QuoteText(database[0].value_or("")), kIsBaseTable))) {
      TableName name{folded, row[1].value_or("")};
      if (row[0] != database[0] || !selection.Contains(name)) continue;
      tables.push_back({std::move(name), std::stoull(row[2].value_or("0")), std::stoull(row[3].value_or("0"))});
    }
  }
  std::ranges::sort(tables, {}, &ListedTable::name);
  return tables;
}

std::optional<Table> ReadDefinition(mysql::Connection& source, const TableName& name, Labels labels) {
  const std::optional<std::string> shown = ShowCreateTable(source, name);
  if (!shown) return std::nullopt;
  if (source.is_mariadb() && shown->find("mariadb-5.3") != std::string::npos) RefuseOldFractionalTimes(source, name);
  Table table = schema::ParseShownTable(name, *shown, source.is_mariadb(), source.server_version());
  if (labels == Labels::kAsShown) return table;
  const bool has_type_of = source.is_mariadb() && source.server_version() >= 100300;
  for (Column& column : table.columns) {
    if (has_type_of) SettleLabelsByVariable(source, name, column);
    SettleLabelsByRows(source, name, column);
  }
  return table;
}

}  // namespace binlogsync::snapshot
