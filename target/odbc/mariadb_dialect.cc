#include <fmt/core.h>

#include "target/odbc/dialect.h"
#include "target/sql_list.h"

namespace binlogsync::odbc {
namespace {

// Text is equal only if its bytes are.
constexpr const char* kExactCollation = " collate utf8mb4_nopad_bin";

class MariaDbDialect final : public Dialect {
 public:
  explicit MariaDbDialect(const ServerFacts& facts) : Dialect(facts, /*keeps_lower_case=*/true) {
    most_name_bytes_ = 64;
    types_ = {.smallint = "smallint",
              .integer = "int",
              .bigint = "bigint",
              .decimal = "decimal({},{})",
              .most_digits = 65,
              .real = "float",
              .double_precision = "double",
              .date = "mariadb_schema.date",  // With sql_mode=ORACLE, a plain DATE has a time.
              .datetime = "datetime(6)",
              .timestamp = "datetime(6)",
              .time = "time(6)",
              .varchar = std::string("varchar({})") + kExactCollation,
              .most_characters = kMostIndexBytes / 4,
              .long_text = std::string("longtext") + kExactCollation,
              .varbinary = "varbinary({})",
              .most_bytes = kMostIndexBytes,
              .long_binary = "longblob",
              .indexes_long_types = true,
              .float_is_single = true};
    traits_.row_lock_clause.clear();
    traits_.builds_key_first = true;
    traits_.moves_across_schemas = true;
    manners_.one_row = "DUAL";
    manners_.home_query = "SELECT DATABASE()";
    manners_.columns_query =
        "SELECT column_name, is_nullable = 'NO', is_generated = 'ALWAYS', collation_name, CONCAT_WS(' collate ', "
        "CASE WHEN data_type = 'date' THEN 'mariadb_schema.date' "
        "WHEN column_type IN ('time', 'datetime', 'timestamp') THEN CONCAT(data_type, '(0)') "
        "WHEN data_type NOT LIKE '%int' THEN column_type "
        "WHEN column_type LIKE '%unsigned%' THEN CONCAT(data_type, ' unsigned') ELSE data_type END, collation_name) "
        "FROM information_schema.columns WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position";
    manners_.indexes_query =
        "SELECT index_name, column_name, NOT non_unique, index_name = 'PRIMARY' FROM information_schema.statistics "
        "WHERE table_schema = ? AND table_name = ? ORDER BY index_name, seq_in_index";
    manners_.no_rollback_query =
        "SELECT 1 FROM information_schema.tables JOIN information_schema.engines USING (engine) "
        "WHERE table_schema = ? AND table_name = ? AND transactions = 'NO'";
    manners_.foreign_key_query =
        "SELECT constraint_name FROM information_schema.referential_constraints "
        "WHERE constraint_schema = ? AND ? IN (table_name, referenced_table_name)";
    manners_.snapshot_level = "REPEATABLE READ";
    manners_.sends_dates_as_text = true;
    manners_.counts_every_row = true;
  }

  [[nodiscard]] sql::ActualColumn Interpret(const std::string& type, const std::string& collation) const override {
    sql::ActualColumn column = Dialect::Interpret(type, collation);
    column.holds_nul = true;
    column.least_date.clear();
    const std::string& said = collation.empty() ? type : collation;
    column.ignores_case = column.form == sql::Form::kText && !said.ends_with("_bin") && !said.ends_with("_cs");
    column.ignores_trailing_spaces = column.form == sql::Form::kText && said.find("nopad") == std::string::npos;
    if (type.find('(') == std::string::npos &&
        (column.form == sql::Form::kDateTime || column.form == sql::Form::kTime)) {
      column.scale = 0;
    }
    return column;
  }

  [[nodiscard]] std::string Quote(const std::string& name) const override {
    std::string quoted = "`";
    for (const char character : name) quoted.append(character == '`' ? 2 : 1, character);
    return quoted + '`';
  }

  // A unique index may be of any length, since the server can hash it, but is then of no use for finding a row.
  [[nodiscard]] std::optional<sql::ActualIndex> PlanIndex(std::span<const sql::ActualColumn> columns, bool is_key,
                                                          bool may_be_primary) const override {
    std::optional<sql::ActualIndex> index = Dialect::PlanIndex(columns, is_key, may_be_primary);
    std::size_t bytes = 0;
    for (const sql::ActualColumn& column : columns) {
      const bool is_string = column.form == sql::Form::kText || column.form == sql::Form::kBytes;
      if (column.driver_type == kLargeObject) bytes += kMostIndexBytes + 1;
      bytes += !is_string ? 30 : column.form == sql::Form::kText ? 4 * column.size : column.size;
    }
    return bytes <= kMostIndexBytes || is_key ? index : std::nullopt;
  }

  // With its indexes in one statement, and whatever the server's default engine is.
  [[nodiscard]] Script CreateTable(const sql::ActualTable& table) const override {
    std::string parts = Listed(table.columns, [this](const sql::ActualColumn& column) { return Definition(column); });
    for (const sql::ActualIndex& index : table.indexes) parts += ", " + IndexClause(index);
    return {fmt::format("CREATE TABLE {} ({}) ENGINE = InnoDB", Qualified(table.place), parts)};
  }

  [[nodiscard]] Script RenameTables(std::span<const std::pair<sql::Place, sql::Place>> moves) const override {
    return {"RENAME TABLE " + Listed(moves, [this](const auto& move) {
              return Qualified(move.first) + " TO " + Qualified(move.second);
            })};
  }

  [[nodiscard]] std::string SelectAnyRow(const sql::Place& place) const override {
    return fmt::format("SELECT 1 FROM {} LIMIT 1", Qualified(place));
  }

  // The driver would turn these into its own structures and back, and lose some.
  [[nodiscard]] std::string Selected(const sql::ActualColumn& column) const override {
    std::string name = Quote(column.name);
    switch (column.form) {
      case sql::Form::kFloat: return fmt::format("CAST({} AS DOUBLE)", name);
      case sql::Form::kDouble:
      case sql::Form::kText:
      case sql::Form::kBytes: return name;
      default: return fmt::format("CAST({} AS CHAR)", name);
    }
  }

  [[nodiscard]] std::string NewValue(const sql::ActualColumn& column) const override {
    return "VALUE(" + Quote(column.name) + ")";
  }

  [[nodiscard]] sql::Statement Upsert(const sql::Place& place, sql::Fields fields, sql::Fields /*key*/) const override {
    sql::Statement upsert = Insert(place, fields);
    upsert.tail = " ON DUPLICATE KEY UPDATE " + Listed(fields, [this](const sql::Field& field) {
                    return Quote(field.column.name) + " = " + NewValue(field.column);
                  });
    return upsert;
  }

 protected:
  // CREATE INDEX and DROP INDEX would need a further privilege.
  [[nodiscard]] Script Apply(const sql::Place& place, const sql::Edit& edit) const override {
    switch (edit.kind) {
      case sql::Edit::Kind::kDropIndex:
        return {fmt::format("ALTER TABLE {} DROP INDEX {}", Qualified(place), Quote(edit.index.name))};
      case sql::Edit::Kind::kAddIndex:
        return {fmt::format("ALTER TABLE {} ADD {}", Qualified(place), IndexClause(edit.index))};
      case sql::Edit::Kind::kChangeColumn:
        return {fmt::format("ALTER TABLE {} MODIFY {}", Qualified(place), Definition(edit.now))};
      default: return Dialect::Apply(place, edit);
    }
  }

 private:
  [[nodiscard]] std::string IndexClause(const sql::ActualIndex& index) const {
    return fmt::format("{}INDEX {} ({})", index.is_unique ? "UNIQUE " : "", Quote(index.name),
                       Listed(index.columns, [this](const std::string& name) { return Quote(name); }));
  }

  static constexpr std::uint32_t kMostIndexBytes = 3072;
};

}  // namespace

std::unique_ptr<Dialect> MakeMariaDbDialect(const ServerFacts& facts) {
  return std::make_unique<MariaDbDialect>(facts);
}

}  // namespace binlogsync::odbc
