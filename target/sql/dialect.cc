#include "target/sql/dialect.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

#include "target/sql_list.h"

namespace binlogsync::sql {

const ActualColumn* ActualTable::Find(const std::string& name) const {
  auto found = std::ranges::find(columns, name, &ActualColumn::name);
  if (found == columns.end()) {
    found = std::ranges::find_if(columns, [&](const ActualColumn& column) { return SameName(column.name, name); });
  }
  return found == columns.end() ? nullptr : &*found;
}

std::string Statement::Text(std::size_t rows) const {
  std::string text = head;
  for (std::size_t row = 0; row < rows; ++row) {
    if (row > 0) text += separator;
    for (const Parameter& parameter : parameters) text.append(parameter.before).push_back('?');
    text += after;
  }
  return text + tail;
}

std::string Shortened(const std::string& name, std::size_t most_bytes) {
  if (name.size() <= most_bytes) return name;
  std::size_t kept = most_bytes - 9;
  while ((name[kept] & 0xC0) == 0x80) --kept;
  return fmt::format("{}_{:08x}", name.substr(0, kept),
                     crc32_z(0, reinterpret_cast<const Bytef*>(name.data()), name.size()));
}

std::string Dialect::Quote(const std::string& name) const {
  std::string quoted = "\"";
  for (const char character : name) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

std::string Dialect::Qualified(const Place& place) const { return Quote(place.schema) + "." + Quote(place.name); }

std::optional<ActualIndex> Dialect::PlanIndex(std::span<const ActualColumn> columns, bool is_key,
                                              bool /*may_be_primary*/) const {
  ActualIndex index{.is_unique = is_key};
  for (const ActualColumn& column : columns) {
    if (!column.is_comparable) return std::nullopt;
    index.columns.push_back(column.name);
  }
  return index;
}

std::string Dialect::Definition(const ActualColumn& column, const std::string& fill) const {
  return fmt::format("{} {}{}{}{}", Quote(column.name), column.type, fill.empty() ? "" : " DEFAULT ", fill,
                     column.not_null ? " NOT NULL" : "");
}

Dialect::Script Dialect::CreateSchema(const std::string& name) const { return {"CREATE SCHEMA " + Quote(name)}; }

Dialect::Script Dialect::CreateTable(const ActualTable& table) const {
  Script script{fmt::format("CREATE TABLE {} ({})", Qualified(table.place),
                            Listed(table.columns, [this](const ActualColumn& column) { return Definition(column); }))};
  for (const ActualIndex& index : table.indexes) {
    std::ranges::move(Apply(table.place, {.kind = Edit::Kind::kAddIndex, .index = index}), std::back_inserter(script));
  }
  return script;
}

Dialect::Script Dialect::DropTable(const Place& place) const { return {"DROP TABLE " + Qualified(place)}; }

Dialect::Script Dialect::Truncate(const Place& place) const { return {"TRUNCATE TABLE " + Qualified(place)}; }

Dialect::Script Dialect::RenameTables(std::span<const std::pair<Place, Place>> moves) const {
  Script script;
  for (const auto& [from, to] : moves) {
    script.push_back(fmt::format("ALTER TABLE {} RENAME TO {}", Qualified(from), Quote(to.name)));
  }
  return script;
}

Dialect::Script Dialect::AlterTable(const Place& place, std::span<const Edit> edits) const {
  Script script;
  for (const Edit& edit : edits) std::ranges::move(Apply(place, edit), std::back_inserter(script));
  return script;
}

Dialect::Script Dialect::Apply(const Place& place, const Edit& edit) const {
  const std::string alter = "ALTER TABLE " + Qualified(place);
  const std::string alter_column = fmt::format("{} ALTER COLUMN {}", alter, Quote(edit.now.name));
  Script script;
  switch (edit.kind) {
    case Edit::Kind::kDropIndex: return {"DROP INDEX " + Qualified({place.schema, edit.index.name})};
    case Edit::Kind::kDropColumn: return {fmt::format("{} DROP COLUMN {}", alter, Quote(edit.was.name))};
    case Edit::Kind::kRenameColumn:
      return {fmt::format("{} RENAME COLUMN {} TO {}", alter, Quote(edit.was.name), Quote(edit.now.name))};
    case Edit::Kind::kChangeColumn:
      if (edit.was.type != edit.now.type) script.push_back(alter_column + " SET DATA TYPE " + edit.now.type);
      if (edit.was.not_null != edit.now.not_null) {
        script.push_back(alter_column + (edit.now.not_null ? " SET NOT NULL" : " DROP NOT NULL"));
      }
      break;
    case Edit::Kind::kAddColumn:
      script.push_back(fmt::format("{} ADD COLUMN {}", alter, Definition(edit.now, edit.fill)));
      if (!edit.fill.empty()) script.push_back(alter_column + " DROP DEFAULT");
      break;
    case Edit::Kind::kAddIndex:
      return {fmt::format("CREATE {}INDEX {} ON {} ({})", edit.index.is_unique ? "UNIQUE " : "", Quote(edit.index.name),
                          Qualified(place),
                          Listed(edit.index.columns, [this](const std::string& name) { return Quote(name); }))};
  }
  return script;
}

std::string Dialect::SelectAnyRow(const Place& place) const {
  return fmt::format("SELECT 1 FROM {} FETCH FIRST 1 ROWS ONLY", Qualified(place));
}

Statement Dialect::Match(Fields fields, bool /*is_exact*/) const {
  if (fields.size() == 1) {
    return {Quote(fields[0].column.name) + " IN (", {{"", fields[0].cell, fields[0].column, true}}, "", ",", ")"};
  }
  Statement match{.head = "(", .after = ")", .separator = " OR ", .tail = ")"};
  for (const Field& field : fields) {
    match.parameters.push_back(
        {fmt::format("{}{} = ", match.parameters.empty() ? "(" : " AND ", Quote(field.column.name)), field.cell,
         field.column, /*is_compared=*/true});
  }
  return match;
}

Statement Dialect::Insert(const Place& place, Fields fields) const {
  Statement insert{.head = fmt::format("INSERT INTO {} ({}) VALUES ", Qualified(place),
                                       Listed(fields, [this](const Field& field) { return Quote(field.column.name); })),
                   .after = ")",
                   .separator = ",",
                   .adds_to = place};
  for (const Field& field : fields) {
    insert.parameters.push_back({insert.parameters.empty() ? "(" : ",", field.cell, field.column});
  }
  return insert;
}

}  // namespace binlogsync::sql
