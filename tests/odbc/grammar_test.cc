// No Dameng or YashanDB server can be had, so their SQL is held against the productions of their manuals, written out
// here as regular expressions.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <regex.h>

#include "target/odbc/dialect.h"
#include "target/sql/bound_table.h"

namespace binlogsync::test {
namespace {

using Productions = std::map<std::string, std::string>;

const Productions kShared{
    {"name", R"("([^"]|"")+")"},
    {"table", R"(<name>\.<name>)"},
    {"names", "<name>(, <name>)*"},
    {"marks", R"(\?(, ?\?)*)"},
    {"equal", R"((<name>\.)?<name> = \?)"},
    {"condition",
     R"(<equal>( AND <equal>)*|<name> IN \(<marks>\)|\(\(<equal>( AND <equal>)*\)( OR \(<equal>( AND <equal>)*\))*\))"},
    {"sets", "<equal>(, <equal>)*"},
    {"column", "<name> <type>( NOT NULL)?"},
    {"insert", R"(INSERT INTO <table> \(<names>\) VALUES \(<marks>\))"},
    {"merge", R"(MERGE INTO <table> <name> USING \(SELECT 1 <name> FROM DUAL\) <name> ON \(<condition>\))"
              R"(( WHEN MATCHED THEN UPDATE SET <sets>)? WHEN NOT MATCHED THEN INSERT \(<names>\) VALUES \(<marks>\))"},
    {"statement", R"(<create>|ALTER TABLE <table> <alteration>|(DROP|TRUNCATE) TABLE <table>|DROP INDEX <table>|)"
                  R"(CREATE (UNIQUE )?INDEX <name> ON <table> \(<names>\)|<insert>|<merge>|)"
                  R"(UPDATE <table> SET <sets> WHERE <condition>|DELETE FROM <table> WHERE <condition>|)"
                  R"(SELECT 1 FROM <table> WHERE ROWNUM .= 1)"},
};

const Productions kDameng{
    {"type", R"(SMALLINT|INT|BIGINT|DECIMAL\(([1-9]|[12][0-9]|3[0-8]),[0-9]+\)|REAL|DOUBLE|DATE|TIMESTAMP\([0-9]\)|)"
             R"(VARCHAR\([1-9][0-9]{0,3} CHAR\)|VARBINARY\([1-9][0-9]{0,3}\)|CLOB|BLOB)"},
    {"create", R"(CREATE TABLE <table> \(<column>(, <column>)*\)( STORAGE\(USING LONG ROW\))?|CREATE SCHEMA <name>)"},
    {"alteration",
     "MODIFY <column>|ADD (COLUMN )?<column>|DROP (COLUMN )?<name>|RENAME COLUMN <name> TO <name>|"
     "ALTER (COLUMN )?<name> SET (NOT )?NULL|RENAME TO <name>"},
};

const Productions kYashan{
    {"type",
     R"(SMALLINT|INTEGER|BIGINT|NUMBER\(([1-9]|[12][0-9]|3[0-8]),[0-9]+\)|FLOAT|DOUBLE|DATE|TIMESTAMP\([0-9]\)|)"
     R"(VARCHAR\([1-9][0-9]{0,3} CHAR\)|RAW\([1-9][0-9]{0,3}\)|CLOB|BLOB)"},
    {"create", R"(CREATE TABLE <table> \(<column>(, <column>)*\))"},
    {"alteration", R"(MODIFY <name> (<type>|(NOT )?NULL)|ADD (COLUMN )?\(<column>(, <column>)*\)|)"
                   R"(DROP (COLUMN )?\(<names>\)|RENAME (COLUMN )?<name> TO <name>|RENAME TO <name>)"},
};

bool Derives(Productions productions, const std::string& sql) {
  productions.insert(kShared.begin(), kShared.end());
  std::string expression = "^<statement>$";
  for (std::size_t at = 0; (at = expression.find('<')) != std::string::npos;) {
    const std::size_t size = expression.find('>', at) - at + 1;
    expression.replace(at, size, "(" + productions.at(expression.substr(at + 1, size - 2)) + ")");
  }
  static std::map<std::string, regex_t> compiled;
  const auto [found, is_new] = compiled.try_emplace(expression);
  if (is_new && regcomp(&found->second, expression.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    throw std::logic_error("malformed productions");
  }
  return regexec(&found->second, sql.c_str(), 0, nullptr, 0) == 0;
}

struct Mapped {
  Column source;
  std::string dameng;
  std::string yashan;
};

std::vector<Mapped> Mapping() {
  using enum ColumnType;
  return {{{.length = 1, .is_unsigned = true}, "SMALLINT", "SMALLINT"},
          {{.length = 2, .is_unsigned = true}, "INT", "INTEGER"},
          {{.length = 4, .is_unsigned = true}, "BIGINT", "BIGINT"},
          {{.length = 8, .is_unsigned = true}, "DECIMAL(20,0)", "NUMBER(20,0)"},
          {{.type = kBit, .length = 64}, "DECIMAL(20,0)", "NUMBER(20,0)"},
          {{.type = kDecimal, .length = 38, .scale = 9}, "DECIMAL(38,9)", "NUMBER(38,9)"},
          {{.type = kDecimal, .length = 39}, "VARCHAR(67 CHAR)", "VARCHAR(67 CHAR)"},
          {{.type = kFloat}, "REAL", "FLOAT"},
          {{.type = kDouble}, "DOUBLE", "DOUBLE"},
          {{.type = kDate}, "DATE", "DATE"},
          {{.type = kTimestamp}, "TIMESTAMP(6)", "TIMESTAMP(6)"},
          {{.type = kTime}, "VARCHAR(17 CHAR)", "VARCHAR(17 CHAR)"},
          {{.type = kChar}, "VARCHAR(1 CHAR)", "VARCHAR(1 CHAR)"},
          {{.type = kVarchar, .length = 2000}, "VARCHAR(2000 CHAR)", "VARCHAR(2000 CHAR)"},
          {{.type = kVarchar, .length = 2001}, "CLOB", "CLOB"},
          {{.type = kEnum, .labels = {"a"}}, "VARCHAR(255 CHAR)", "VARCHAR(255 CHAR)"},
          {{.type = kJson}, "CLOB", "CLOB"},
          {{.type = kVarbinary, .length = 8000}, "VARBINARY(8000)", "RAW(8000)"},
          {{.type = kVarbinary, .length = 8001}, "BLOB", "BLOB"},
          {{.type = kGeometry}, "BLOB", "BLOB"}};
}

// One of each statement that the core asks a dialect for.
std::vector<std::string> AllStatements(const odbc::Dialect& dialect) {
  using Kind = sql::Edit::Kind;
  const sql::Place place{dialect.ObjectName("shop"), dialect.ObjectName("odd \"name\"")};
  sql::ActualTable table{place};
  std::vector<sql::Field> fields;
  for (const Mapped& each : Mapping()) {
    sql::ActualColumn& column = table.columns.emplace_back(dialect.Declare({.source = each.source}, false));
    column.name = dialect.ColumnName(fmt::format("c{}", fields.size()));
    column.not_null = fields.size() % 2 == 0;
    fields.push_back({column});
  }
  const sql::ActualIndex index{"I", {"C0", "C1"}, /*is_unique=*/true};
  table.indexes = {index};
  const sql::ActualColumn& first = table.columns[0];
  const sql::ActualColumn& second = table.columns[1];
  const std::vector<sql::Edit> edits{{.kind = Kind::kDropIndex, .index = index}, {Kind::kDropColumn, first},
                                     {Kind::kRenameColumn, first, second},       {Kind::kChangeColumn, first, second},
                                     {Kind::kChangeColumn, second, first},       {Kind::kAddColumn, {}, second}};
  std::vector<std::string> all{dialect.SelectAnyRow(place), dialect.Insert(place, fields).Text()};
  for (const auto& script : {dialect.CreateTable(table), dialect.AlterTable(place, edits), dialect.DropTable(place),
                             dialect.Truncate(place), dialect.RenameTables({{{place, {"SHOP", "U"}}}})}) {
    all.insert(all.end(), script.begin(), script.end());
  }
  for (const std::size_t key_size : {1, 2}) {
    const sql::Fields key = sql::Fields(fields).first(key_size);
    all.push_back(dialect.Upsert(place, fields, key).Text());
    all.push_back(dialect.Upsert(place, key, key).Text());
    all.push_back(sql::UpdateStatement(dialect, place, sql::Fields(fields).last(2), key).Text());
    all.push_back(sql::Where(dialect, "DELETE FROM " + dialect.Qualified(place), key).Text(3));
  }
  return all;
}

std::unique_ptr<odbc::Dialect> Named(const std::string& name) { return odbc::MakeDialect(name, {}, false); }

TEST(Grammar, EveryStatementDerivesFromTheManuals) {
  for (const std::string& sql : AllStatements(*Named("dm8"))) EXPECT_TRUE(Derives(kDameng, sql)) << sql;
  for (const std::string& sql : AllStatements(*Named("yashandb"))) EXPECT_TRUE(Derives(kYashan, sql)) << sql;
  EXPECT_TRUE(Derives(kDameng, Named("dm8")->CreateSchema("SHOP").at(0)));
  EXPECT_THROW(std::ignore = Named("yashandb")->CreateSchema("SHOP"), Error);
}

TEST(Grammar, TheProductionsRefuseWhatTheManualsLack) {
  for (const char* sql : {R"(ALTER TABLE "S"."T" ALTER COLUMN "C" SET DATA TYPE BIGINT)",
                          R"(ALTER TABLE "S"."T" ALTER COLUMN "C" DROP NOT NULL)", R"(CREATE TABLE "S"."T" ("C" TEXT))",
                          R"(ALTER TABLE "S"."T" RENAME TO "S"."U")"}) {
    EXPECT_FALSE(Derives(kDameng, sql)) << sql;
    EXPECT_FALSE(Derives(kYashan, sql)) << sql;
  }
  EXPECT_FALSE(Derives(kYashan, R"(ALTER TABLE "S"."T" ADD COLUMN "C" DATE)"));
}

TEST(Grammar, MergeSetsNoColumnOfItsCondition) {
  const std::vector<sql::Field> fields{{{.name = "ID"}, 0}, {{.name = "V"}, 1}};
  const sql::Statement merge = Named("dm8")->Upsert({"S", "A"}, fields, sql::Fields(fields).first(1));
  EXPECT_EQ(merge.Text(),
            R"(MERGE INTO "S"."A" "T" USING (SELECT 1 "ONE" FROM DUAL) "S" ON ("T"."ID" = ?) )"
            R"(WHEN MATCHED THEN UPDATE SET "V" = ? WHEN NOT MATCHED THEN INSERT ("ID", "V") VALUES (?, ?))");
  std::string cells;
  for (const sql::Parameter& parameter : merge.parameters) cells += std::to_string(parameter.cell);
  EXPECT_EQ(cells, "0101");
}

TEST(Grammar, TypesHoldTheRangeAndKeysAreNoLargeObjects) {
  for (const Mapped& each : Mapping()) {
    EXPECT_EQ(Named("dm8")->Declare({.source = each.source}, false).type, each.dameng);
    EXPECT_EQ(Named("yashandb")->Declare({.source = each.source}, false).type, each.yashan);
    EXPECT_EQ(Named("dm8")->Declare({.source = each.source}, false).is_comparable, !each.dameng.ends_with("LOB"));
    EXPECT_TRUE(each.source.type == ColumnType::kJson ||
                Named("yashandb")->Declare({.source = each.source}, true).is_comparable);
  }
  const auto dameng = Named("dm8");
  EXPECT_TRUE(dameng->CanRetype(dameng->Interpret("VARCHAR(5 CHAR)", ""), dameng->Interpret("VARCHAR(9 CHAR)", "")));
  EXPECT_FALSE(dameng->CanRetype(dameng->Interpret("VARCHAR(5 CHAR)", ""), dameng->Interpret("CLOB", "")));
}

TEST(Grammar, TheCataloguesPiecesSpellTheDeclaredTypes) {
  EXPECT_EQ(odbc::Spelled({"VARCHAR", "20", "", "", true}), "VARCHAR(20 CHAR)");
  EXPECT_EQ(odbc::Spelled({"NUMBER", "22", "20", "0"}), "NUMBER(20,0)");
  EXPECT_EQ(odbc::Spelled({"TIMESTAMP(6)", "8", "", "6"}), "TIMESTAMP(6)");
  EXPECT_EQ(odbc::Spelled({"INT", "4", "10", "0"}), "INT");
  EXPECT_EQ(odbc::Spelled({"RAW", "16"}), "RAW(16)");
}

TEST(Grammar, NamesAreInCapitalsAndShortEnough) {
  for (const auto& [name, most] : {std::pair("dm8", 128U), std::pair("yashandb", 64U)}) {
    const auto dialect = Named(name);
    EXPECT_EQ(dialect->ObjectName("orderId_订单"), "ORDERID_订单");
    std::string long_name;
    while (long_name.size() <= most) long_name += "表x";
    const std::string fitted = dialect->ObjectName(long_name);
    EXPECT_LE(fitted.size(), most);
    EXPECT_EQ(dialect->ObjectName(fitted), fitted);
    EXPECT_NE(dialect->ObjectName(long_name + "y"), fitted);
    EXPECT_EQ(odbc::MakeDialect(name, {}, true)->ObjectName("orders"), "orders");
  }
}

}  // namespace
}  // namespace binlogsync::test
