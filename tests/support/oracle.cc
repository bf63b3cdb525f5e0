#include "tests/support/oracle.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <map>

#include "common/model/bytes.h"
#include "common/mysql/connection.h"

namespace binlogsync::test {
namespace {

struct CatalogColumn {
  std::string name;
  std::string type;
  std::string precision;
};

using CatalogTables = std::map<std::string, std::vector<CatalogColumn>>;

bool IsAmong(std::string_view word, std::string_view words) {
  return fmt::format(",{},", words).find(fmt::format(",{},", word)) != std::string::npos;
}

std::string ReplacedAll(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// Each of these turns what the source prints into what PostgreSQL parses.

std::string PlainLiteral(const std::string& text) { return ReplacedAll(text, std::string_view("\0", 1), "\uFFFD"); }

std::string BytesLiteral(const std::string& bytes) { return "\\x" + ToHex(bytes); }

std::string MomentLiteral(const std::string& text) {
  const std::chrono::year_month_day day =
      std::chrono::year(std::stoi(text)) / std::stoi(text.substr(5)) / std::stoi(text.substr(8));
  return day.ok() && day.year() != std::chrono::year(0) ? text : "-infinity";
}

std::string JsonLiteral(const std::string& text) {
  // MySQL 5.7 prints these two raw.
  const std::string valid = ReplacedAll(ReplacedAll(text, "\n", "\\n"), "\x1F", "\\u001f");
  return ReplacedAll(ReplacedAll(valid, "\\\\", "\\u005c"), "\\u0000", "\\ufffd");
}

// The source stores four bytes of SRID, then little-endian WKB. EWKB has the SRID after the type, and flags it there.
std::string GeometryLiteral(const std::string& stored) {
  if (stored.empty()) return BytesLiteral(stored);
  const std::string srid = stored.substr(0, 4);
  std::string wkb = stored.substr(4);
  if (srid != std::string(4, '\0')) wkb.insert(5, srid)[4] |= 0x20;
  return BytesLiteral(wkb);
}

std::string VectorLiteral(const std::string& bytes) {
  std::string elements;
  for (Cursor cursor(bytes); !cursor.empty();) {
    const auto bits = static_cast<std::uint32_t>(cursor.LittleEndian(4));
    elements += fmt::format("{}{}", elements.empty() ? "" : ",", std::bit_cast<float>(bits));
  }
  return "{" + elements + "}";
}

struct Kind {
  std::string_view source_types;
  std::string_view target_type;
  std::string_view select = "{0}";  // In the source; {1} is the column's precision.
  std::string (*literal)(const std::string&) = PlainLiteral;
  std::string_view compare = "{0}::{1}::text";  // In the target; {1} is its type.
};

// Adding zero makes the source print all digits of a FLOAT, and drops the sign of a zero on both sides.
constexpr std::string_view kCompareFloats = "({0}::{1} + 0::{1})::text";

constexpr auto kKinds = std::to_array<Kind>({
    {"tinyint,tinyint unsigned,smallint,year", "int2"},
    {"smallint unsigned,mediumint,mediumint unsigned,int", "int4"},
    {"int unsigned,bigint", "int8"},
    {"bigint unsigned,decimal", "numeric"},
    {"float", "float4", "{0} + 0e0", PlainLiteral, kCompareFloats},
    {"double", "float8", "{0} + 0e0", PlainLiteral, kCompareFloats},
    {"bit", "bit", "LPAD(BIN({0} + 0), {1}, '0')", PlainLiteral, "{0}::text"},
    {"date", "date", "{0}", MomentLiteral},
    {"datetime", "timestamp", "{0}", MomentLiteral},
    {"timestamp", "timestamptz", "{0}", MomentLiteral},
    {"time", "interval"},
    {"char,varchar", "varchar", "CONVERT({0} USING utf8mb4)"},
    {"tinytext,text,mediumtext,longtext,enum,set", "text", "CONVERT({0} USING utf8mb4)"},
    {"binary,varbinary,tinyblob,blob,mediumblob,longblob", "bytea", "{0}", BytesLiteral},
    {"json", "jsonb", "{0}", JsonLiteral},
    {"geometry,point,linestring,polygon,multipoint,multilinestring,multipolygon,geomcollection,geometrycollection",
     "bytea", "{0}", GeometryLiteral},
    {"vector", "_float4", "{0}", VectorLiteral},
    {"uuid", "uuid"},
    {"inet4,inet6", "inet"},
});

const Kind& KindOf(const CatalogColumn& column) {
  for (const Kind& kind : kKinds) {
    if (IsAmong(column.type, kind.source_types)) return kind;
  }
  throw std::runtime_error("the oracle does not know the type " + column.type);
}

std::string ExpectedName(const std::string& name) {
  if (name.size() <= 63) return name;
  std::size_t kept = 54;
  while ((name[kept] & 0xC0) == 0x80) --kept;
  return fmt::format("{}_{:08x}", name.substr(0, kept),
                     crc32_z(0, reinterpret_cast<const Bytef*>(name.data()), name.size()));
}

std::string ExpectedColumnName(const std::string& name) {
  return IsAmong(name, "tableoid,xmin,xmax,cmin,cmax,ctid,gp_segment_id") ? name + "_" : ExpectedName(name);
}

std::string CopyField(const std::string& text) {
  return ReplacedAll(ReplacedAll(ReplacedAll(ReplacedAll(text, "\\", "\\\\"), "\t", "\\t"), "\n", "\\n"), "\r", "\\r");
}

class Comparison {
 public:
  Comparison(const mysql::Address& source, postgres::Connection target, std::string database)
      : source_(source), target_(std::move(target)), database_(std::move(database)) {}

  std::string FirstDifference() {
    CatalogTables copies = TargetTables();
    for (const auto& [table, columns] : SourceTables()) {
      const auto copy = copies.extract(ExpectedName(table));
      if (!copy) return fmt::format("table {} is missing", table);
      std::string difference = ColumnDifference(columns, copy.mapped());
      if (difference.empty()) difference = RowDifference(table, columns);
      if (!difference.empty()) return fmt::format("table {}: {}", table, difference);
    }
    return copies.empty() ? "" : "extra table " + copies.begin()->first;
  }

 private:
  CatalogTables SourceTables() {
    CatalogTables tables;
    const std::string schema = mysql::QuoteText(database_);
    for (const mysql::Row& row : source_.Query(
             "SELECT table_name FROM information_schema.tables WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') "
             "AND table_schema = " +
             schema)) {
      tables[row[0].value()];
    }
    for (const mysql::Row& row : source_.Query(fmt::format(
             "SELECT table_name, column_name, data_type, column_type LIKE '%int% unsigned%' AND data_type LIKE '%int', "
             "numeric_precision FROM information_schema.columns WHERE table_schema = {} ORDER BY ordinal_position",
             schema))) {
      const auto table = tables.find(row[0].value());
      if (table == tables.end()) continue;
      table->second.push_back(
          {row[1].value(), row[2].value() + (row[3] == "1" ? " unsigned" : ""), row[4].value_or("")});
    }
    return tables;
  }

  CatalogTables TargetTables() {
    const postgres::Result rows = target_.Run(
        "SELECT relname::text, attname::text, typname::text FROM pg_class c JOIN pg_namespace n ON n.oid = "
        "relnamespace "
        "JOIN pg_attribute ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid "
        "WHERE nspname = $1 AND relkind IN ('r', 'p') AND attnum > 0 AND c.oid NOT IN (SELECT inhrelid FROM "
        "pg_inherits)",
        {database_});
    CatalogTables tables;
    for (int row = 0; row < rows.rows(); ++row)
      tables[rows.Text(row, 0)].push_back({rows.Text(row, 1), rows.Text(row, 2)});
    return tables;
  }

  static std::string ColumnDifference(const std::vector<CatalogColumn>& columns, std::vector<CatalogColumn> copies) {
    for (const CatalogColumn& column : columns) {
      const auto copy = std::ranges::find(copies, ExpectedColumnName(column.name), &CatalogColumn::name);
      if (copy == copies.end()) return fmt::format("column {} is missing", column.name);
      if (copy->type != KindOf(column).target_type) {
        return fmt::format("column {} ({}) has type {}", column.name, column.type, copy->type);
      }
      copies.erase(copy);
    }
    return copies.empty() ? "" : "extra column " + copies.front().name;
  }

  // Into the temporary table `wanted`, as text, under the target's column names.
  void LoadSourceRows(const std::string& table, const std::vector<CatalogColumn>& columns) {
    std::string definitions;
    std::string selected;
    std::vector<const Kind*> kinds;
    for (const CatalogColumn& column : columns) {
      kinds.push_back(&KindOf(column));
      definitions += fmt::format(",{} text", postgres::QuoteName(ExpectedColumnName(column.name)));
      selected +=
          "," + fmt::format(fmt::runtime(kinds.back()->select), mysql::QuoteName(column.name), column.precision);
    }
    target_.Execute(
        fmt::format("DROP TABLE IF EXISTS wanted; CREATE TEMPORARY TABLE wanted ({})", definitions.substr(1)));
    target_.StartCopy("COPY wanted FROM STDIN");
    const std::string query =
        fmt::format("SELECT {} FROM {}", selected.substr(1), mysql::QuoteName(TableName{database_, table}));
    source_.Stream(query, [&](mysql::RowView row) {
      std::string line;
      for (std::size_t place = 0; place < row.size(); ++place) {
        line += row[place].data() == nullptr ? "\\N" : CopyField(kinds[place]->literal(std::string(row[place])));
        line += place + 1 < row.size() ? '\t' : '\n';
      }
      target_.PutCopyData(line);
    });
    target_.EndCopy();
  }

  std::string RowDifference(const std::string& table, const std::vector<CatalogColumn>& columns) {
    LoadSourceRows(table, columns);
    std::string fields;
    for (const CatalogColumn& column : columns) {
      const Kind& kind = KindOf(column);
      fields += "," + fmt::format(fmt::runtime(kind.compare), postgres::QuoteName(ExpectedColumnName(column.name)),
                                  kind.target_type);
    }
    const postgres::Result unequal = target_.Run(fmt::format(
        "SELECT format('%s more in the %s of %s', abs(sum(side)), CASE WHEN sum(side) > 0 THEN 'source' ELSE 'target' "
        "END, left(line, 400)) FROM (SELECT ROW({0})::text, 1 FROM wanted UNION ALL SELECT ROW({0})::text, -1 "
        "FROM {1}.{2}) both_sides (line, side) GROUP BY line HAVING sum(side) <> 0 ORDER BY line LIMIT 4",
        fields.substr(1), postgres::QuoteName(database_), postgres::QuoteName(ExpectedName(table))));
    std::string difference;
    for (int row = 0; row < unequal.rows(); ++row) difference += "\n" + unequal.Text(row, 0);
    return difference;
  }

  mysql::Connection source_;
  postgres::Connection target_;
  std::string database_;
};

}  // namespace

std::string Difference(const MySqlServer& source, const std::string& database, const TargetServer& target,
                       const std::string& target_database) {
  return Comparison(source.root(), target.Connect(target_database), database).FirstDifference();
}

Options QueryLogOptions() { return {"--general-log", "--log-output=TABLE"}; }

void ForgetQueries(MySqlServer& source) { source.Run("SET sql_log_bin = 0; TRUNCATE mysql.general_log"); }

std::string FindTableRead(const MySqlServer& source, const std::string& database) {
  return mysql::Connection(source.root())
      .QueryValue(fmt::format(
          "SELECT statement FROM (SELECT LOWER(CONVERT(CAST(argument AS BINARY) USING latin1)) AS statement "
          "FROM mysql.general_log WHERE user_host LIKE '%[cdc]%') queries "
          "WHERE REPLACE(statement, '`', '') LIKE {} AND statement NOT LIKE '%limit 0' LIMIT 1",
          mysql::QuoteText("%select%from " + database + ".%")));
}

}  // namespace binlogsync::test
