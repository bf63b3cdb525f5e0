// Dameng DM8 and YashanDB, by their manuals' grammar.

#include <fmt/core.h>

#include "common/model/error.h"
#include "target/odbc/dialect.h"

namespace binlogsync::odbc {
namespace {

// Both take after Oracle, in their catalogues too.
class OracleLikeDialect : public Dialect {
 public:
  OracleLikeDialect(const ServerFacts& facts, bool keeps_lower_case) : Dialect(facts, keeps_lower_case) {
    types_ = {.double_precision = "DOUBLE", .varchar = "VARCHAR({} CHAR)", .plain_sizes = kInBytes};
    manners_ = {
        .one_row = R"((SELECT 1 "ONE" FROM DUAL) "S")",
        .text_length = "LENGTH",
        .home_query = "SELECT USER FROM DUAL",
        .view_query = "SELECT 1 FROM ALL_VIEWS WHERE OWNER = ? AND VIEW_NAME = ?",
        .foreign_key_query =
            "SELECT F.CONSTRAINT_NAME FROM ALL_CONSTRAINTS F JOIN ALL_CONSTRAINTS C ON "
            "(C.OWNER = F.OWNER AND C.CONSTRAINT_NAME = F.CONSTRAINT_NAME) OR "
            "(C.OWNER = F.R_OWNER AND C.CONSTRAINT_NAME = F.R_CONSTRAINT_NAME) "
            "WHERE F.CONSTRAINT_TYPE = 'R' AND C.OWNER = ? AND C.TABLE_NAME = ?",
        .columns_query =
            "SELECT COLUMN_NAME, CASE NULLABLE WHEN 'N' THEN 1 ELSE 0 END, 0, NULL, DATA_TYPE, "
            "CASE CHAR_USED WHEN 'C' THEN CHAR_LENGTH ELSE DATA_LENGTH END, DATA_PRECISION, DATA_SCALE, "
            "CASE CHAR_USED WHEN 'C' THEN 1 ELSE 0 END FROM ALL_TAB_COLUMNS WHERE OWNER = ? AND TABLE_NAME = ? "
            "ORDER BY COLUMN_ID",
        .indexes_query =
            "SELECT I.INDEX_NAME, C.COLUMN_NAME, CASE I.UNIQUENESS WHEN 'UNIQUE' THEN 1 ELSE 0 END, "
            "(SELECT COUNT(*) FROM ALL_CONSTRAINTS K WHERE K.OWNER = I.TABLE_OWNER AND K.TABLE_NAME = I.TABLE_NAME "
            "AND K.CONSTRAINT_TYPE = 'P' AND K.INDEX_NAME = I.INDEX_NAME) "
            "FROM ALL_INDEXES I JOIN ALL_IND_COLUMNS C ON C.INDEX_OWNER = I.OWNER AND C.INDEX_NAME = I.INDEX_NAME "
            "WHERE I.TABLE_OWNER = ? AND I.TABLE_NAME = ? ORDER BY I.INDEX_NAME, C.COLUMN_POSITION",
    };
  }

  // Neither changes the type of a large object, and a column with values is only sure to grow within its type.
  [[nodiscard]] bool CanRetype(const sql::ActualColumn& was, const sql::ActualColumn& now) const override {
    return BaseType(was.type) == BaseType(now.type) && was.scale == now.scale;
  }

  // Dameng adds no NOT NULL column to a table with rows, and YashanDB cannot drop a default.
  [[nodiscard]] std::optional<std::string> Literal(const sql::ActualColumn& /*column*/,
                                                   std::string_view /*cell*/) const override {
    return std::nullopt;
  }

  [[nodiscard]] std::string SelectAnyRow(const sql::Place& place) const override {
    return fmt::format("SELECT 1 FROM {} WHERE ROWNUM <= 1", Qualified(place));
  }
};

class DamengDialect final : public OracleLikeDialect {
 public:
  DamengDialect(const ServerFacts& facts, bool keeps_lower_case) : OracleLikeDialect(facts, keeps_lower_case) {
    most_name_bytes_ = 128;
    types_.integer = "INT";
    types_.decimal = "DECIMAL({},{})";
    manners_.schema_query = "SELECT 1 FROM ALL_OBJECTS WHERE OBJECT_TYPE = 'SCH' AND OBJECT_NAME = ?";
  }

  // Without this, a row must fit half a page.
  [[nodiscard]] Script CreateTable(const sql::ActualTable& table) const override {
    Script script = Dialect::CreateTable(table);
    script.front() += " STORAGE(USING LONG ROW)";
    return script;
  }

 protected:
  [[nodiscard]] Script Apply(const sql::Place& place, const sql::Edit& edit) const override {
    if (edit.kind != sql::Edit::Kind::kChangeColumn) return Dialect::Apply(place, edit);
    const std::string table = Qualified(place);
    const std::string name = Quote(edit.now.name);
    Script script;
    if (edit.was.type != edit.now.type) {
      script.push_back(fmt::format("ALTER TABLE {} MODIFY {} {}", table, name, edit.now.type));
    }
    if (edit.was.not_null != edit.now.not_null) {
      script.push_back(
          fmt::format("ALTER TABLE {} ALTER COLUMN {} SET {}", table, name, edit.now.not_null ? "NOT NULL" : "NULL"));
    }
    return script;
  }
};

class YashanDialect final : public OracleLikeDialect {
 public:
  YashanDialect(const ServerFacts& facts, bool keeps_lower_case) : OracleLikeDialect(facts, keeps_lower_case) {
    most_name_bytes_ = 64;
    types_.decimal = "NUMBER({},{})";
    types_.real = "FLOAT";  // Its catalogue's name for BINARY_FLOAT.
    types_.varbinary = "RAW({})";
    types_.float_is_single = true;
    types_.date_has_time = true;
    traits_.releases_savepoints = false;
    manners_.schema_query = "SELECT 1 FROM ALL_USERS WHERE USERNAME = ?";
  }

  [[nodiscard]] Script CreateSchema(const std::string& name) const override {
    throw Error(ErrorCode::kTargetConflict,
                fmt::format("the target has no schema {}, and a schema there is a user", name),
                "set target.schema to the user in target.url, or create that user and grant the rights on its tables");
  }

 protected:
  [[nodiscard]] Script Apply(const sql::Place& place, const sql::Edit& edit) const override {
    const std::string alter = "ALTER TABLE " + Qualified(place);
    const std::string modify = fmt::format("{} MODIFY {} ", alter, Quote(edit.now.name));
    Script script;
    switch (edit.kind) {
      case sql::Edit::Kind::kDropColumn: return {fmt::format("{} DROP COLUMN ({})", alter, Quote(edit.was.name))};
      case sql::Edit::Kind::kAddColumn: return {fmt::format("{} ADD COLUMN ({})", alter, Definition(edit.now))};
      case sql::Edit::Kind::kChangeColumn:
        if (edit.was.type != edit.now.type) script.push_back(modify + edit.now.type);
        if (edit.was.not_null != edit.now.not_null)
          script.push_back(modify + (edit.now.not_null ? "NOT NULL" : "NULL"));
        return script;
      default: return Dialect::Apply(place, edit);
    }
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeDamengDialect(const ServerFacts& facts, bool keeps_lower_case) {
  return std::make_unique<DamengDialect>(facts, keeps_lower_case);
}

std::unique_ptr<Dialect> MakeYashanDialect(const ServerFacts& facts, bool keeps_lower_case) {
  return std::make_unique<YashanDialect>(facts, keeps_lower_case);
}

}  // namespace binlogsync::odbc
