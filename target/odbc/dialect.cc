#include "target/odbc/dialect.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/model/cells.h"
#include "target/sql/values.h"
#include "target/sql_list.h"

namespace binlogsync::odbc {

Dialect::Dialect(const ServerFacts& facts, bool keeps_lower_case)
    : facts_(facts), capitalizes_names_(!keeps_lower_case) {
  if (facts.most_name_bytes >= 18) most_name_bytes_ = std::min(most_name_bytes_, facts.most_name_bytes);
  if (!facts.long_text.empty()) types_.long_text = facts.long_text;
  if (!facts.varbinary.empty()) types_.varbinary = facts.varbinary;
  if (!facts.long_binary.empty()) types_.long_binary = facts.long_binary;
  // Where one type serves for bytes of any length, keys have it too.
  types_.indexes_long_types = types_.varbinary == types_.long_binary;
  traits_.row_lock_clause = "FOR UPDATE NOWAIT";
  manners_ = {
      .one_row = R"((VALUES (1)) AS "S" ("ONE"))",
      .text_length = "CHAR_LENGTH",
      .schema_query = "SELECT 1 FROM INFORMATION_SCHEMA.SCHEMATA WHERE SCHEMA_NAME = ?",
      .view_query = "SELECT 1 FROM INFORMATION_SCHEMA.VIEWS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?",
      .foreign_key_query =
          "SELECT R.CONSTRAINT_NAME FROM INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS R "
          "JOIN INFORMATION_SCHEMA.TABLE_CONSTRAINTS C ON (C.CONSTRAINT_SCHEMA, C.CONSTRAINT_NAME) IN "
          "((R.CONSTRAINT_SCHEMA, R.CONSTRAINT_NAME), (R.UNIQUE_CONSTRAINT_SCHEMA, R.UNIQUE_CONSTRAINT_NAME)) "
          "WHERE C.TABLE_SCHEMA = ? AND C.TABLE_NAME = ?",
      .triggers_query =
          "SELECT TRIGGER_NAME FROM INFORMATION_SCHEMA.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = "
          "?",
      .columns_query =
          "SELECT COLUMN_NAME, CASE IS_NULLABLE WHEN 'NO' THEN 1 ELSE 0 END, "
          "CASE IS_GENERATED WHEN 'ALWAYS' THEN 1 ELSE 0 END, COLLATION_NAME, DATA_TYPE, CHARACTER_MAXIMUM_LENGTH, "
          "NUMERIC_PRECISION, COALESCE(NUMERIC_SCALE, DATETIME_PRECISION), 0 FROM INFORMATION_SCHEMA.COLUMNS "
          "WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION",
  };
}

sql::ActualColumn Dialect::Interpret(const std::string& type, const std::string& /*collation*/) const {
  sql::ActualColumn column = ColumnOfType(types_, type);
  const bool is_text = column.form == sql::Form::kText;
  column.holds_nul = !is_text;
  column.empty_is_null = facts_.empty_is_null && (is_text || column.form == sql::Form::kBytes);
  column.ignores_case = is_text && facts_.ignores_case;
  column.ignores_trailing_spaces = is_text && facts_.ignores_trailing_spaces;
  if (column.form == sql::Form::kDate || column.form == sql::Form::kDateTime) column.least_date = "0001-01-01";
  return column;
}

std::string Dialect::ObjectName(const std::string& name) const {
  if (!capitalizes_names_) return sql::Shortened(name, most_name_bytes_);
  return InCapitals(sql::Shortened(InCapitals(name), most_name_bytes_));
}

sql::ActualColumn Dialect::Declare(const LayoutColumn& column, bool in_key) const {
  return Interpret(column.type_override.empty() ? DefaultType(types_, column.source, in_key) : column.type_override,
                   "");
}

bool Dialect::CanRetype(const sql::ActualColumn& was, const sql::ActualColumn& now) const {
  return was.form == now.form || (was.form == sql::Form::kInteger && now.form == sql::Form::kDecimal);
}

// Only what needs no escape in any server's mode.
std::optional<std::string> Dialect::Literal(const sql::ActualColumn& column, std::string_view cell) const {
  const std::string_view bytes = CellBytes(cell);
  if (column.form == sql::Form::kInteger || column.form == sql::Form::kDecimal) return sql::Printed(column.form, bytes);
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= 'z' && byte != '\'' && byte != '\\'; };
  if (column.form != sql::Form::kText || !std::ranges::all_of(bytes, is_plain)) return std::nullopt;
  return fmt::format("'{}'", bytes);
}

std::string Dialect::Names(sql::Fields fields) const {
  return Listed(fields, [this](const sql::Field& field) { return Quote(field.column.name); });
}

bool Dialect::IsAmong(const sql::Field& field, sql::Fields fields) {
  return std::ranges::any_of(fields, [&](const sql::Field& each) { return each.column.name == field.column.name; });
}

// Each marker stands beside its column, so the server knows its type. In the source of the MERGE it would need a CAST,
// which cuts long text in silence.
sql::Statement Dialect::Upsert(const sql::Place& place, sql::Fields fields, sql::Fields key) const {
  sql::Statement merge{.head = fmt::format(R"(MERGE INTO {} "T" USING {})", Qualified(place), manners_.one_row),
                       .after = ")"};
  std::string lead = " ON (";
  for (const sql::Field& field : key) {
    merge.parameters.push_back({fmt::format(R"({}"T".{} = )", std::exchange(lead, " AND "), Quote(field.column.name)),
                                field.cell, field.column, /*is_compared=*/true});
  }
  lead = ") WHEN MATCHED THEN UPDATE SET ";
  for (const sql::Field& field : fields) {
    // Dameng lets no column of the condition be set.
    if (IsAmong(field, key)) continue;
    merge.parameters.push_back(
        {std::exchange(lead, ", ") + Quote(field.column.name) + " = ", field.cell, field.column});
  }
  lead = fmt::format("{} WHEN NOT MATCHED THEN INSERT ({}) VALUES (", lead == ", " ? "" : ")", Names(fields));
  for (const sql::Field& field : fields)
    merge.parameters.push_back({std::exchange(lead, ", "), field.cell, field.column});
  return merge;
}

std::unique_ptr<Dialect> MakeDialect(const std::string& name, const ServerFacts& facts, bool keeps_lower_case) {
  if (name == "dm8") return MakeDamengDialect(facts, keeps_lower_case);
  if (name == "yashandb") return MakeYashanDialect(facts, keeps_lower_case);
  if (name == "postgresql") return MakePostgresDialect(facts);
  if (name == "mariadb") return MakeMariaDbDialect(facts);
  return std::make_unique<Dialect>(facts, keeps_lower_case);
}

}  // namespace binlogsync::odbc
