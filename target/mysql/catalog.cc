#include "target/mysql/catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text/charset.h"
#include "target/mysql/dialect.h"

namespace binlogsync::mysql {
namespace {

std::string IsTable(const sql::Place& place) {
  return fmt::format("table_schema = {} AND table_name = {}", QuoteText(place.schema), QuoteText(place.name));
}

std::vector<sql::ActualIndex> ReadIndexes(Connection& server, const sql::Place& place) {
  std::vector<sql::ActualIndex> indexes;
  for (const Row& row : server.Query("SELECT index_name, column_name, non_unique, COALESCE(sub_part, 0) FROM "
                                     "information_schema.statistics WHERE " +
                                     IsTable(place) + " ORDER BY index_name, seq_in_index")) {
    if (indexes.empty() || indexes.back().name != row[0]) {
      indexes.push_back({.name = row[0].value_or(""), .is_unique = row[2] == "0", .is_primary = row[0] == "PRIMARY"});
    }
    indexes.back().columns.push_back(row[1].value_or(""));
    indexes.back().prefixes.push_back(std::stoul(row[3].value_or("0")));
  }
  for (sql::ActualIndex& index : indexes) {
    if (std::ranges::max(index.prefixes) == 0) index.prefixes.clear();
  }
  return indexes;
}

}  // namespace

ServerFacts ReadServerFacts(Connection& server) {
  ServerFacts facts{{server.is_mariadb(), server.server_version()},
                    server.QueryValue("SELECT @@lower_case_table_names") != "0"};
  for (const Row& row :
       server.Query(facts.IsAtLeast(kNever, 101001)
                        ? "SELECT full_collation_name FROM information_schema.collation_character_set_applicability"
                        : "SELECT collation_name FROM information_schema.collations")) {
    facts.collations.emplace(text::CanonicalName(row[0].value_or("")), row[0].value_or(""));
  }
  return facts;
}

sql::ActualTable ReadActualTable(Connection& server, const sql::Place& place) {
  sql::ActualTable table{place};
  const std::vector<Row> facts = server.Query(
      "SELECT table_type, LOWER(engine), table_comment FROM information_schema.tables WHERE " + IsTable(place));
  if (facts.empty()) return table;
  table.is_view = facts[0][0] == "VIEW";
  const std::string engine = facts[0][1].value_or("innodb");
  table.is_transactional = engine == "innodb" || engine == "rocksdb" || engine == "tokudb" || engine == "xengine";
  table.is_marked = facts[0][2].value_or("").find(kTableMark) != std::string::npos;
  for (const Row& row :
       server.Query("SELECT column_name, column_type, character_set_name, collation_name, is_nullable, "
                    "extra LIKE '%VIRTUAL%' OR extra LIKE '%STORED%' FROM information_schema.columns WHERE " +
                    IsTable(place) + " ORDER BY ordinal_position")) {
    sql::ActualColumn& column =
        table.columns.emplace_back(ColumnOfType(row[1].value_or(""), row[2].value_or(""), row[3].value_or("")));
    column.name = row[0].value_or("");
    column.not_null = row[4] == "NO";
    column.is_generated = row[5] == "1";
  }
  table.indexes = ReadIndexes(server, place);
  return table;
}

std::vector<std::string> ReadTriggers(Connection& server, const sql::Place& place) {
  std::vector<std::string> names;
  for (const Row& row : server.Query(fmt::format("SELECT trigger_name FROM information_schema.triggers WHERE "
                                                 "event_object_schema = {} AND event_object_table = {}",
                                                 QuoteText(place.schema), QuoteText(place.name)))) {
    names.push_back(row[0].value_or(""));
  }
  return names;
}

bool HasAttachments(Connection& server, const sql::Place& place) {
  return !server
              .Query(fmt::format(R"(
      SELECT 1 FROM information_schema.tables WHERE {0}
        AND (LOWER(create_options) NOT IN ('', 'row_format=dynamic') OR table_comment <> '{3}' OR table_type <> 'BASE TABLE')
      UNION SELECT 1 FROM information_schema.columns WHERE {0}
        AND (column_comment <> '' OR extra NOT IN ('', 'NULL') OR COALESCE(column_default, 'NULL') <> 'NULL')
      UNION SELECT 1 FROM information_schema.table_constraints WHERE {0}
        AND constraint_type NOT IN ('PRIMARY KEY', 'UNIQUE')
      UNION SELECT 1 FROM information_schema.triggers WHERE event_object_schema = {1} AND event_object_table = {2}
      UNION SELECT 1 FROM information_schema.referential_constraints WHERE constraint_schema = {1}
        AND referenced_table_name = {2})",
                                 IsTable(place), QuoteText(place.schema), QuoteText(place.name), kTableMark))
              .empty();
}

}  // namespace binlogsync::mysql
