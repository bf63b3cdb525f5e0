#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "target/odbc/dialect.h"
#include "target/sql_list.h"

namespace binlogsync::odbc {
namespace {

constexpr const char* kInPostgresTable =
    "JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = ? AND c.relname = ?";

class PostgresDialect final : public Dialect {
 public:
  explicit PostgresDialect(const ServerFacts& facts) : Dialect(facts, /*keeps_lower_case=*/true) {
    most_name_bytes_ = 63;
    types_ = {.smallint = "smallint",
              .integer = "integer",
              .bigint = "bigint",
              .decimal = "numeric({},{})",
              .most_digits = 65,
              .real = "real",
              .double_precision = "double precision",
              .date = "date",
              .datetime = "timestamp without time zone",
              .timestamp = "timestamp with time zone",
              .time = "interval",
              .varchar = "character varying({})",
              .most_characters = 65535,
              .long_text = "text",
              .json = "json",
              .varbinary = "bytea",
              .long_binary = "bytea",
              .indexes_long_types = true};
    traits_.row_lock_clause.clear();
    manners_.schema_query = "SELECT 1 FROM pg_namespace WHERE nspname = ?";
    manners_.view_query = fmt::format("SELECT 1 FROM pg_class c {} AND relkind IN ('v', 'm')", kInPostgresTable);
    manners_.columns_query = fmt::format(
        "SELECT attname, attnotnull::int, (attgenerated <> '')::int, NULL, format_type(atttypid, atttypmod) "
        "FROM pg_attribute JOIN pg_class c ON c.oid = attrelid {} AND relkind IN ('r', 'p', 'v', 'm', 'f') "
        "AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
        kInPostgresTable);
    manners_.indexes_query = fmt::format(
        "SELECT x.relname, attname, (indisunique AND indpred IS NULL)::int, indisprimary::int FROM pg_index "
        "JOIN pg_class x ON x.oid = indexrelid CROSS JOIN generate_series(0, indnkeyatts - 1) part "
        "LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[part] "
        "JOIN pg_class c ON c.oid = indrelid {} ORDER BY x.relname, part",
        kInPostgresTable);
    manners_.foreign_key_query = fmt::format(
        "SELECT conname FROM pg_constraint JOIN pg_class c ON c.oid IN (conrelid, confrelid) {} AND contype = 'f'",
        kInPostgresTable);
    manners_.triggers_query = fmt::format(
        "SELECT relname FROM pg_class c {} AND (relhastriggers OR relhasrules OR relkind <> 'r')", kInPostgresTable);
    manners_.snapshot_level = "REPEATABLE READ";
    manners_.sends_dates_as_text = true;
    manners_.prefers_long_statements = true;
  }

  [[nodiscard]] std::string ColumnName(const std::string& name) const override {
    constexpr std::array kSystemColumns{"tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"};
    return std::ranges::count(kSystemColumns, name) != 0 ? name + "_" : ObjectName(name);
  }

  [[nodiscard]] bool CanRetype(const sql::ActualColumn& was, const sql::ActualColumn& now) const override {
    return Dialect::CanRetype(was, now) && was.is_comparable == now.is_comparable;
  }

  // The driver would turn these into its own structures and back, and lose some.
  [[nodiscard]] std::string Selected(const sql::ActualColumn& column) const override {
    std::string name = Quote(column.name);
    switch (column.form) {
      case sql::Form::kDateTime: return name + "::timestamp::text";
      case sql::Form::kDate:
      case sql::Form::kTime:
      case sql::Form::kText: return name + "::text";
      default: return name;
    }
  }

  [[nodiscard]] std::optional<sql::Statement> UpdateMany(const sql::Place& place, sql::Fields set,
                                                         sql::Fields key) const override {
    const auto pair_with = [this](const char* table) {
      return [this, table](const sql::Field& field) {
        return fmt::format("{0}{1} = s.{1}", table, Quote(field.column.name));
      };
    };
    sql::Statement update{
        .head = fmt::format("UPDATE {} t SET {} FROM (VALUES ", Qualified(place), Listed(set, pair_with(""))),
        .separator = ",",
        .tail = fmt::format(") s ({}, {}) WHERE {}", Names(key), Names(set), Listed(key, pair_with("t."), " AND "))};
    std::string lead = "(";
    for (const sql::Fields fields : {key, set}) {
      for (const sql::Field& field : fields) {
        const sql::ActualColumn& column = field.column;
        update.parameters.push_back({lead, field.cell, column});
        // A cast to a type with a length would cut the value in silence.
        const bool has_length = column.form == sql::Form::kText && column.size > 0;
        update.after = "::" + (!has_length ? column.type : column.drops_trailing_spaces ? "bpchar" : "varchar");
        lead = update.after + ",";
      }
    }
    update.after += ")";
    return update;
  }

  [[nodiscard]] sql::Statement Upsert(const sql::Place& place, sql::Fields fields, sql::Fields key) const override {
    std::vector<std::string> others;
    for (const sql::Field& field : fields) {
      if (!IsAmong(field, key)) others.push_back(Quote(field.column.name));
    }
    sql::Statement upsert = Insert(place, fields);
    upsert.tail = fmt::format(" ON CONFLICT ({}) DO {}{}", Names(key), others.empty() ? "NOTHING" : "UPDATE SET ",
                              Listed(others, [](const std::string& name) { return name + " = excluded." + name; }));
    // One statement may not change a row twice.
    for (const sql::Field& field : key) upsert.distinct_cells.push_back(field.cell);
    return upsert;
  }
};

}  // namespace

std::unique_ptr<Dialect> MakePostgresDialect(const ServerFacts& facts) {
  return std::make_unique<PostgresDialect>(facts);
}

}  // namespace binlogsync::odbc
