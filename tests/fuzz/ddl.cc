#include <array>

#include "common/config/mapping.h"
#include "common/model/error.h"
#include "tests/fuzz/encoding.h"
#include "tests/fuzz/targets.h"
#include "tests/schema/tracker.h"

namespace binlogsync::fuzz {
namespace {

// A version, 40 bits of sql_mode, three collations and some flags; then the time zone.
SessionContext SessionFrom(std::string_view bytes) {
  constexpr std::array<std::uint32_t, 8> kVersions{80402, 101114, 50720, 80033, 90600, 100339, 110404, 80012};
  Cursor in(bytes);
  const std::uint32_t version = kVersions.at(in.Byte() % kVersions.size());
  SessionContext session{.database = "d",
                         .sql_mode = in.LittleEndian(5),
                         .client_collation = in.Byte(),
                         .connection_collation = in.Byte(),
                         .server_collation = in.Byte(),
                         .time = 1'700'000'000'654'321,
                         .is_mariadb = version > 100000,
                         .server_version = version};
  const std::uint8_t flags = in.Byte();
  if ((flags & 1) != 0) session.explicit_defaults_for_timestamp = (flags & 2) != 0;
  if ((flags & 4) != 0) session.character_set_collations = "45=2304,33=2048";
  if ((flags & 8) != 0) session.utf8mb4_collation = 45;
  if ((flags & 16) != 0) session.database.clear();
  session.foreign_key_checks = (flags & 32) == 0;
  session.time_zone = in.rest();
  return session;
}

Value StoredValue(const std::string& stored) {
  Cursor in(stored);
  return in.empty() ? Value() : ReadValue(in);
}

// Does what the loader does with a new definition.
void UseTable(const Table& table) {
  for (const std::size_t place : table.Key()) Require(place < table.columns.size(), "a key is made of columns");
  std::vector<Value> defaults;
  for (const Column& column : table.columns) {
    defaults.push_back(StoredValue(column.default_value));
    static_cast<void>(schema::IsComputedFrom(column, table.columns[0].name));
    for (const std::uint32_t place : column.unsure_labels) Require(place < column.labels.size(), "a label exists");
  }
  try {
    static const Config kConfig;
    std::string cells;
    PostgresEncoder(MapTable(kConfig, table))->EncodeRow(defaults, cells, nullptr);
  } catch (const Error&) {
    // The statements that follow are still worth reading.
  }
}

void UseEffect(const schema::Effect& effect, const test::Tracker& before) {
  if (const auto* created = std::get_if<schema::TableCreated>(&effect)) UseTable(created->table);
  const auto* altered = std::get_if<schema::TableAltered>(&effect);
  if (altered == nullptr) return;
  UseTable(altered->table);
  Require(altered->origins.size() == altered->table.columns.size(), "each column has an origin");
  const std::size_t columns_before = before.tables.at(altered->table.name).value().columns.size();
  for (const schema::ColumnOrigin& origin : altered->origins) {
    Require(origin.place_before ? *origin.place_before < columns_before : !origin.fill.empty(), "an origin exists");
  }
}

}  // namespace

void FuzzDdl(const Input& input) {
  const SessionContext session = SessionFrom(input[0]);
  test::Tracker tracker{.collations = {{"d", "utf8mb4_general_ci"}}, .ignore_name_case = input.Has(kDdlIgnoresCase)};
  if (input.Has(kKnowsZones)) tracker.convert_zone = [](const DateTime& at, const auto&, const auto&) { return at; };
  for (const std::string_view text : Split(input[1], ";\n")) {
    const std::vector<char> exact(text.begin(), text.end());
    const Statement statement{{exact.data(), exact.size()}, session};
    if (input.Has(kShown)) {
      UseTable(schema::ParseShownTable({"d", "t"}, statement.text, session.is_mariadb, session.server_version));
      continue;
    }
    const test::Tracker before{.tables = tracker.tables};
    std::vector<schema::Effect> effects;
    try {
      effects = tracker.Follow(statement);
      Require(effects.empty() || schema::MayHaveEffects(statement), "a statement with effects is staged");
    } catch (const Error&) {
      Require(false, "a statement that cannot be read does not stop the pipeline");
    }
    for (const schema::Effect& effect : effects) UseEffect(effect, before);
  }
}

}  // namespace binlogsync::fuzz
