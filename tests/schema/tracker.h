#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/schema/catalog.h"

namespace binlogsync::test {

// Keeps the definitions of a source's tables from effects, as the loader does.
struct Tracker {
  std::map<TableName, std::optional<Table>> tables;
  std::map<std::string, std::string> collations;  // Of databases.
  bool ignore_name_case = false;
  schema::ZoneConverter convert_zone;

  // Interprets the statement and applies its effects.
  std::vector<schema::Effect> Follow(const Statement& statement);
};

// What a value means for its column, in a form that is equal between types that a plain cast joins.
std::string ValueText(std::string_view encoded, const Column& column);

// The number with no zeros after its last significant decimal.
std::string TrimmedNumber(std::string number);
std::string RealText(double real);

// "price decimal(6,2) not null = 1.5", with "= ?" for a default that is not known and nothing for NULL.
std::string ColumnText(const Column& column);

// Indexes, foreign keys and hidden columns: "unique a(a,b(3)); fk(a) d.p(id) cascade/none".
std::string KeysText(const Table& table);

}  // namespace binlogsync::test
