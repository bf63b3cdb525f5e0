#include "common/config/table_settings.h"

#include <algorithm>

#include "common/config/greenplum_settings.h"
#include "common/config/mapping.h"
#include "common/config/source_types.h"
#include "common/text/charset.h"

namespace binlogsync {
namespace {

// An override is spliced into DDL, so nothing but a type name may pass: no constraint, default or second column.
std::string ReadTargetType(const Setting& value) {
  const std::string word = "[a-z_][a-z0-9_]*";
  const std::string name = "(double precision|(character|char|bit) varying|" + word + "(\\." + word + ")?)";
  const std::string modifiers = "( ?\\( *[a-z0-9_]+ *(, *-?[a-z0-9_]+ *)*\\))?";
  std::string type = value.Text();
  if (!HasForm(type, name + modifiers + "( unsigned| with(out)? time zone)?(\\[])*")) {
    value.RefuseValue("a type name such as text, numeric(12,2) or timestamp with time zone");
  }
  return type;
}

// These keys are looked up as they stand, so a pattern would silently apply to nothing.
const std::string& ExactName(const Setting& entry) {
  if (entry.key().find('*') != std::string::npos)
    entry.Refuse("patterns are not allowed here", "name each one in full");
  return entry.key();
}

std::map<std::string, ColumnConfig> ReadColumns(const Setting& section) {
  std::map<std::string, ColumnConfig> columns;
  for (const Setting& entry : section.Entries()) {
    ColumnConfig column;
    entry.Read({
        {"type", [&](const Setting& value) { column.type = ReadTargetType(value); }},
        {"actual_charset", [&](const Setting& value) { column.actual_charset = ReadCharset(value); }},
    });
    if (!columns.emplace(LowerName(ExactName(entry)), column).second) entry.Refuse("is given twice", "merge the two");
  }
  return columns;
}

TableConfig ReadTable(const Setting& section) {
  TableConfig table;
  section.Read({
      {"target_name", [&](const Setting& value) { table.target_name = value.Text(); }},
      {"target_schema", [&](const Setting& value) { table.target_schema = ReadTargetSchema(value); }},
      {"exclude_columns", [&](const Setting& value) { table.exclude_columns = value.List(); }},
      {"actual_charset", [&](const Setting& value) { table.actual_charset = ReadCharset(value); }},
      {"indexes", [&](const Setting& value) { table.indexes = value.Flag(); }},
      {"existing", [&](const Setting& value) { table.existing = ReadExisting(value); }},
      {"columns", [&](const Setting& value) { table.columns = ReadColumns(value); }},
      {"greenplum", [&](const Setting& value) { table.greenplum = ReadGreenplumTable(value); }},
  });
  return table;
}

void Inherit(TableConfig& table, const TableConfig& general) {
  const auto fill = [](std::string& setting, const std::string& inherited) {
    if (setting.empty()) setting = inherited;
  };
  fill(table.target_name, general.target_name);
  fill(table.target_schema, general.target_schema);
  fill(table.actual_charset, general.actual_charset);
  if (!table.indexes) table.indexes = general.indexes;
  if (!table.existing) table.existing = general.existing;
  table.greenplum = Inheriting(table.greenplum, general.greenplum);
  std::ranges::copy(general.exclude_columns, std::back_inserter(table.exclude_columns));
  for (const auto& [name, column] : general.columns) {
    fill(table.columns[name].type, column.type);
    fill(table.columns[name].actual_charset, column.actual_charset);
  }
}

}  // namespace

std::string ReadCharset(const Setting& value) {
  std::string charset = LowerName(value.Text());
  // MySQL's own "utf8" stops at three bytes; someone who describes stored bytes means all of UTF-8.
  if (charset == "utf8" || charset == "utf-8") charset = "utf8mb4";
  if (!text::IsCharset(charset)) value.RefuseValue("a MySQL character set such as gbk or utf8mb4");
  return charset;
}

std::string ReadTargetSchema(const Setting& value) {
  if (value.Text() == kBookkeepingSchema) value.Refuse("that schema holds the bookkeeping", "choose another");
  return value.Text();
}

ExistingTables ReadExisting(const Setting& value) {
  return static_cast<ExistingTables>(value.Choice({"refuse", "truncate", "adopt"}));
}

std::map<std::string, std::string> ReadTypes(const Setting& section) {
  const std::vector<std::string> names = SourceTypeNames();
  std::map<std::string, std::string> types;
  for (const Setting& entry : section.Entries()) {
    const std::string name = LowerName(entry.key());
    if (std::ranges::find(names, name) == names.end()) entry.RefuseKey({names.begin(), names.end()});
    if (!types.emplace(name, ReadTargetType(entry)).second) entry.Refuse("is given twice", "keep one");
  }
  return types;
}

std::map<std::string, DatabaseConfig> ReadDatabases(const Setting& section) {
  std::map<std::string, DatabaseConfig> databases;
  for (const Setting& entry : section.Entries()) {
    DatabaseConfig& database = databases[ExactName(entry)];
    entry.Read({
        {"target_schema", [&](const Setting& value) { database.target_schema = ReadTargetSchema(value); }},
        {"actual_charset", [&](const Setting& value) { database.actual_charset = ReadCharset(value); }},
    });
  }
  return databases;
}

std::map<std::string, TableConfig> ReadTables(const Setting& section) {
  std::map<std::string, TableConfig> tables;
  for (const Setting& entry : section.Entries()) tables[ExactName(entry)] = ReadTable(entry);
  for (auto& [name, table] : tables) {
    const std::size_t dot = name.find('.');
    if (dot == std::string::npos) continue;
    if (const auto general = tables.find(name.substr(dot + 1)); general != tables.end())
      Inherit(table, general->second);
  }
  return tables;
}

}  // namespace binlogsync
