#include "snapshot/table_reader.h"

#include <algorithm>

#include "common/model/bytes.h"
#include "snapshot/fields.h"

namespace binlogsync::snapshot {
namespace {

// Runs `sql` with each column's bytes sent as they are stored.
void StreamUnconverted(mysql::Connection& source, const std::string& sql,
                       const std::function<void(mysql::RowView)>& visit) {
  constexpr std::string_view kRestore = "SET character_set_results = utf8mb4";
  source.Query("SET character_set_results = binary");
  try {
    source.Stream(sql, visit);
  } catch (...) {
    try {
      source.Query(kRestore);
    } catch (const mysql::ServerError&) {
      source.Interrupt();  // The first failure is the one to report.
    }
    throw;
  }
  source.Query(kRestore);
}

// MySQL 5.7 leaves 0x1F, and the line breaks in base64, raw in the strings of a document. Escapes them as the miner
// does.
void EscapeControls(std::string_view& json, std::string& buffer) {
  const auto is_control = [](unsigned char byte) { return byte < 0x20; };
  if (std::ranges::none_of(json, is_control)) return;
  buffer.clear();
  for (const char byte : json) {
    if (!is_control(byte)) {
      buffer += byte;
    } else {
      buffer += byte == '\n' ? "\\n" : "\\u00" + ToHex({&byte, 1});
    }
  }
  json = buffer;
}

// `from` is all that follows FROM.
void ReadRowsFrom(mysql::Connection& source, const Table& table, const Layout& layout, const std::string& from,
                  std::string (*expression)(const Column&, bool),
                  const std::function<void(std::span<const Value>)>& visit) {
  struct Field {
    std::uint32_t place;
    ColumnType type;
  };
  std::vector<Field> selected;
  std::string sql = "SELECT ";
  for (const LayoutColumn& column : layout.columns) {
    sql += (selected.empty() ? "" : ", ") + expression(column.source, source.is_mariadb());
    selected.push_back({column.source_place, column.source.type});
  }
  sql += " FROM " + from;

  std::vector<Value> row(table.columns.size());
  const bool prints_invalid_json = !source.is_mariadb() && source.server_version() < 80000;
  std::vector<std::string> documents(selected.size());
  StreamUnconverted(source, sql, [&](mysql::RowView fields) {
    for (std::size_t at = 0; at < selected.size(); ++at) {
      Value& value = row[selected[at].place];
      value = fields[at].data() == nullptr ? Value::Null() : ParseField(selected[at].type, fields[at]);
      if (prints_invalid_json && selected[at].type == ColumnType::kJson) EscapeControls(value.bytes, documents[at]);
    }
    visit(row);
  });
}

}  // namespace

void ReadRows(mysql::Connection& source, const Table& table, const Layout& layout, const std::string& range,
              const std::function<void(std::span<const Value>)>& visit) {
  const std::string from = range.empty() ? mysql::QuoteName(table.name) : TableByKey(table) + " WHERE " + range;
  ReadRowsFrom(source, table, layout, from, SelectExpression, visit);
}

void ReadRowsWhere(mysql::Connection& source, const Table& table, const Layout& layout, const std::string& condition,
                   const std::function<void(std::span<const Value>)>& visit) {
  const std::string from = mysql::QuoteName(table.name) + " WHERE " + condition;
  AsUsersQuery(source, [&] { ReadRowsFrom(source, table, layout, from, ZonelessSelectExpression, visit); });
}

}  // namespace binlogsync::snapshot
