#include "loader/overlap.h"

#include <algorithm>

#include "common/mysql/source.h"
#include "common/service/log.h"
#include "loader/schema_changes.h"

namespace binlogsync::loader {
namespace {

constexpr unsigned kCommandFailed = 1220;
constexpr std::uint64_t kFirstEventOffset = 4;

[[noreturn]] void RefuseStart(const Position& start, std::string_view cause) {
  throw Error(ErrorCode::kConfig, fmt::format("cannot start at {}: {}", start.ToString(), cause),
              "correct source.start_at (binlogfile and binlogfile_offset in my.cfg), or remove it to copy the tables");
}

std::uint64_t SizeOfFile(mysql::Connection& source, const Position& start) {
  const std::vector<mysql::Row> files = source.Query("SHOW BINARY LOGS");
  for (const mysql::Row& file : files) {
    if (file.at(0) == start.file) return std::stoull(file.at(1).value_or("0"));
  }
  RefuseStart(start, fmt::format("the source has only the files from {} to {}", files.at(0).at(0).value_or(""),
                                 files.back().at(0).value_or("")));
}

bool IsBetweenTransactions(mysql::Connection& source, const Position& start) try {
  const std::vector<mysql::Row> events =
      source.Query(fmt::format("SHOW BINLOG EVENTS IN {} FROM {} LIMIT 1", mysql::QuoteText(start.file), start.offset));
  // MySQL 8 moves an offset within the first event to the second.
  if (events.empty() || events[0].at(1) != std::to_string(start.offset)) return false;
  const std::string type = LowerName(events[0].at(2).value_or(""));
  constexpr std::array kOutside{"format_desc", "rotate", "stop", "binlog_checkpoint", "start_encryption", "incident"};
  // Since MySQL 5.7 and MariaDB 10.0 each transaction opens with a GTID event, if only an anonymous one.
  return type.find("gtid") != std::string::npos || std::ranges::count(kOutside, type) != 0;
} catch (const mysql::ServerError& error) {
  if (error.number() != kCommandFailed) throw;
  return false;
}

// Whether the table has the definition that it was created with, so that the rows that follow fit it.
bool IsUnchanged(const TableState* table, const Table& created) {
  return table != nullptr && table->phase == TablePhase::kStreaming && table->definition->columns == created.columns &&
         table->definition->Key() == created.Key();
}

// The tables whose definitions or rows the effect changes in a way that depends on what they were before.
std::vector<TableName> Disturbed(Tables& tables, const schema::Effect& effect) {
  if (const auto* created = std::get_if<schema::TableCreated>(&effect)) return {created->table.name};
  if (const auto* dropped = std::get_if<schema::TableDropped>(&effect)) return {dropped->name};
  if (const auto* altered = std::get_if<schema::TableAltered>(&effect)) return {altered->table.name};
  if (const auto* unknown = std::get_if<schema::TableUnknown>(&effect)) return {unknown->name};
  std::vector<TableName> names;
  if (const auto* renamed = std::get_if<schema::TablesRenamed>(&effect)) {
    for (const auto& [from, to] : renamed->steps) names.insert(names.end(), {from, to});
  } else if (const auto* database = std::get_if<schema::DatabaseDropped>(&effect)) {
    for (const auto& [name, table] : tables.all()) {
      if (name.database == database->name) names.push_back(name);
    }
  }
  return names;
}

}  // namespace

Position FindStart(mysql::Connection& source, const Config::Source::Start& start) {
  Position position{.file = start.file, .offset = start.offset, .server = mysql::CurrentPosition(source).server};
  const std::uint64_t size = SizeOfFile(source, position);
  if (position.offset > size) RefuseStart(position, fmt::format("the file has only {} bytes", size));
  if (position.offset > kFirstEventOffset && position.offset < size && !IsBetweenTransactions(source, position)) {
    RefuseStart(position, "no transaction begins at that offset");
  }
  // MySQL cannot tell the GTIDs at an offset. The miner takes them up where the next file begins.
  if (source.is_mariadb()) {
    const std::optional<std::string> gtids =
        source.Query(fmt::format("SELECT BINLOG_GTID_POS({}, {})", mysql::QuoteText(position.file), position.offset))
            .at(0)
            .at(0);
    if (gtids) position.gtids = GtidSet::Parse(*gtids);
  }
  return position;
}

void AdoptAsTheyAre(Tables& tables) {
  for (auto& [name, table] : tables.all()) {
    if (table.phase != TablePhase::kStale || !table.definition) continue;
    Layout layout = tables.WantedLayout(*table.definition);
    if (ExistingPolicy(tables.config(), layout) == ExistingTables::kTruncate) continue;
    TableEditor& editor = tables.target().editor();
    if (layout.name == LowerName(name.table) && editor.Examine(layout) == Occupancy::kAbsent) layout.name = name.table;
    if (editor.Examine(layout) == Occupancy::kAbsent) {
      log::Info("the target has no table for {}, so it is created and copied", name.ToString());
      continue;
    }
    if (tables.Claim(table, layout) == Occupancy::kEmpty) {
      log::Warning("{}.{} is empty and gets no copy; if the source had rows before the start, run binlogsync resync {}",
                   layout.schema, layout.name, name.ToString());
    }
    tables.LearnCollations(layout);
    editor.BuildIndexes(layout);
    table.phase = TablePhase::kStreaming;
    table.filled = true;
    table.stale_reason.clear();
    tables.Save(table);
  }
}

bool FollowInOverlap(Tables& tables, Copies& copies, const schema::Effect& effect, const Statement& statement,
                     const TransactionId& transaction) {
  if (const auto* created = std::get_if<schema::TableCreated>(&effect)) {
    // After CREATE OR REPLACE the target may hold rows of the table that was replaced.
    const bool may_replace =
        LowerName(statement.text.substr(0, statement.text.find('('))).find("replace") != std::string::npos;
    if (!may_replace && IsUnchanged(tables.Find(created->table.name), created->table)) return true;
  }
  const std::vector<TableName> names = Disturbed(tables, effect);
  for (const TableName& name : names) {
    if (tables.IsSelected(name) || tables.FindFollowed(name) != nullptr) {
      Invalidate(tables, copies, name, transaction, "DDL changed it between source.start_at and the first start");
    }
  }
  return !names.empty();
}

}  // namespace binlogsync::loader
