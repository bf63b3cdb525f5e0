#include "tests/schema/log_follower.h"

#include "common/mysql/source.h"

namespace binlogsync::test {

LogFollower::LogFollower(const mysql::Address& address, const std::string& database)
    : questions_(address), dump_(address), maps_({.selection = {.databases = {database}}}) {
  const Position start = mysql::CurrentPosition(questions_);
  offset_ = start.offset;
  dump_.Query(
      "SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', @mariadb_slave_capability = 4");
  dump_.StartDump({.server_id = 99, .file = start.file, .offset = static_cast<std::uint32_t>(offset_)});
}

std::vector<schema::Effect> LogFollower::CatchUp() {
  std::vector<schema::Effect> effects;
  for (const std::uint64_t end = mysql::CurrentPosition(questions_).offset; offset_ < end;) {
    const binlog::Event event = binlog::ParseEvent(dump_.NextEvent(), format_);
    offset_ = std::max<std::uint64_t>(offset_, event.end_offset);
    if (event.type == binlog::EventType::kTableMap) CheckShape(event);
    if (event.type != binlog::EventType::kQuery) continue;
    const binlog::QueryEvent query = binlog::ParseQueryEvent(event, inflater_);
    for (schema::Effect& effect : tracker.Follow({query.text, binlog::ParseSession(event, query, format_)})) {
      effects.push_back(std::move(effect));
    }
  }
  return effects;
}

Table LogFollower::Shown(const TableName& name) {
  const std::string text = questions_.Query("SHOW CREATE TABLE " + mysql::QuoteName(name)).at(0).at(1).value();
  return schema::ParseShownTable(name, text, questions_.is_mariadb(), questions_.server_version());
}

void LogFollower::CheckShape(const binlog::Event& table_map) {
  maps_.Bind(table_map);
  const TableShape& shape = maps_.Find(Cursor(table_map.body).LittleEndian(binlog::kTableIdSize))->shape;
  const auto tracked = tracker.tables.find(shape.name);
  if (tracked == tracker.tables.end() || !tracked->second) return;
  ++shapes_checked;
  shape_mismatches += schema::ShapeMismatch(*tracked->second, shape.columns);
}

}  // namespace binlogsync::test
