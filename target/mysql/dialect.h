#pragma once

#include "target/mysql/types.h"
#include "target/sql/dialect.h"

namespace binlogsync::mysql {

// In the comment of each table that binlogsync creates.
inline constexpr std::string_view kTableMark = "binlogsync";

// What follows the rows of an Upsert has this in it.
inline constexpr std::string_view kOnDuplicate = " ON DUPLICATE KEY UPDATE ";

class MysqlDialect final : public sql::Dialect {
 public:
  explicit MysqlDialect(ServerFacts server) : server_(std::move(server)) {}

  [[nodiscard]] const ServerFacts& server() const { return server_; }
  [[nodiscard]] const sql::Traits& traits() const override;

  [[nodiscard]] std::string ObjectName(const std::string& name) const override;
  [[nodiscard]] std::string ColumnName(const std::string& name) const override;
  [[nodiscard]] std::string Quote(const std::string& name) const override;

  [[nodiscard]] sql::ActualColumn Declare(const LayoutColumn& column, bool in_key) const override {
    return MapColumn(server_, column, in_key);
  }
  [[nodiscard]] bool CanRetype(const sql::ActualColumn& was, const sql::ActualColumn& now) const override;
  [[nodiscard]] std::optional<sql::ActualIndex> PlanIndex(std::span<const sql::ActualColumn> columns, bool is_key,
                                                          bool may_be_primary) const override;
  [[nodiscard]] bool ComparesAs(const sql::ActualColumn& column, const std::string& collation) const override {
    return column.collation == collation;
  }

  [[nodiscard]] Script CreateSchema(const std::string& name) const override;
  [[nodiscard]] Script CreateTable(const sql::ActualTable& table) const override;
  [[nodiscard]] Script RenameTables(std::span<const std::pair<sql::Place, sql::Place>> moves) const override;
  [[nodiscard]] Script AlterTable(const sql::Place& place, std::span<const sql::Edit> edits) const override;
  [[nodiscard]] std::optional<std::string> Literal(const sql::ActualColumn& column,
                                                   std::string_view cell) const override;

  [[nodiscard]] std::string SelectAnyRow(const sql::Place& place) const override;
  [[nodiscard]] std::string Selected(const sql::ActualColumn& column) const override;
  [[nodiscard]] sql::Statement Match(sql::Fields fields, bool is_exact) const override;
  [[nodiscard]] std::string DeleteLimit(std::uint64_t rows) const override { return " LIMIT " + std::to_string(rows); }
  [[nodiscard]] std::string NewValue(const sql::ActualColumn& column) const override;
  [[nodiscard]] sql::Statement Upsert(const sql::Place& place, sql::Fields fields, sql::Fields key) const override;
  [[nodiscard]] std::optional<sql::Statement> Replace(const sql::Place& place, sql::Fields fields) const override;

 private:
  [[nodiscard]] std::string ColumnClause(const sql::ActualColumn& column) const;
  [[nodiscard]] std::string IndexClause(const sql::ActualIndex& index) const;
  [[nodiscard]] std::string EditClause(const sql::Edit& edit) const;
  [[nodiscard]] std::string ExactValue(const sql::ActualColumn& column) const;

  ServerFacts server_;
};

}  // namespace binlogsync::mysql
