#include "target/postgres/upkeep.h"

#include <fmt/core.h>

#include <array>
#include <sstream>

#include "common/service/log.h"
#include "target/postgres/dialect.h"

namespace binlogsync::postgres {
namespace {

constexpr std::chrono::seconds kBetweenRounds{15};

// Autovacuum's shares of a table, over a floor that keeps small tables from being tended all the time.
constexpr std::uint64_t kLeastWornRows = 1000;
constexpr std::uint64_t kRowsPerChangeToAnalyze = 10;
constexpr std::uint64_t kRowsPerDeathToVacuum = 5;

constexpr int kMostOutdatedRecords = 100;
constexpr unsigned kAnalysesPerCatalogVacuum = 50;

// For one bookkeeping table: whether it is due, and what removes the outdated rows of pipeline {0}.
struct Compaction {
  const char* table;
  const char* is_due;
  const char* remove;
};

constexpr std::array kCompactions{
    Compaction{"checkpoint", "SELECT count(*) > {1} FROM binlogsync.checkpoint WHERE pipeline = {0}",
               "DELETE FROM binlogsync.checkpoint WHERE pipeline = {0} "
               "AND revision < (SELECT max(revision) FROM binlogsync.checkpoint WHERE pipeline = {0})"},
    Compaction{"target_records",
               "SELECT count(*) > {1} + 2 * count(DISTINCT kind || ' ' || name) - 2 * count(nullif(erased, false)) "
               "FROM binlogsync.target_records WHERE pipeline = {0}",
               "DELETE FROM binlogsync.target_records r USING (SELECT kind, name, max(version) AS version "
               "FROM binlogsync.target_records WHERE pipeline = {0} GROUP BY 1, 2) latest WHERE r.pipeline = {0} "
               "AND r.kind = latest.kind AND r.name = latest.name AND (r.erased OR r.version < latest.version)"},
    Compaction{
        "altered_values", "SELECT count(*) > 0 FROM binlogsync.altered_values_outdated WHERE pipeline = {0}",
        "DELETE FROM binlogsync.altered_values a USING binlogsync.altered_values_outdated o "
        "WHERE o.pipeline = {0} AND a.pipeline = {0} AND a.table_name = o.table_name AND recorded_at <= through; "
        "DELETE FROM binlogsync.altered_values_outdated WHERE pipeline = {0}"},
};

}  // namespace

// A loader that has just started has a backlog to apply first.
Upkeep::Upkeep(std::string pipeline)
    : pipeline_(std::move(pipeline)), next_round_(std::chrono::steady_clock::now() + kBetweenRounds) {}

void Upkeep::Count(std::int64_t table, std::uint64_t changed, std::uint64_t dead) {
  Wear& wear = tables_[table];
  wear.changed += changed;
  wear.dead += dead;
}

void Upkeep::AddStored(const std::string& stored) {
  std::istringstream lines(stored);
  Wear wear;
  for (std::int64_t table = 0; lines >> table >> wear.changed >> wear.dead;) Count(table, wear.changed, wear.dead);
}

std::string Upkeep::Serialize() const {
  std::string lines;
  for (const auto& [table, wear] : tables_) lines += fmt::format("{} {} {}\n", table, wear.changed, wear.dead);
  return lines;
}

void Upkeep::Perform(Connection& connection) {
  has_news_ = false;
  connection.Execute(fmt::format("SET lock_timeout = '50ms'; {}", DialectOf(connection).plan_freely));
  for (auto& [table, wear] : tables_) {
    if (wear.changed >= kLeastWornRows || wear.dead >= kLeastWornRows) Tend(connection, table, wear);
  }
  std::erase_if(tables_, [](const auto& entry) { return entry.second.changed == 0 && entry.second.dead == 0; });
  CompactBookkeeping(connection);
  // Each ANALYZE leaves dead rows in the catalogue. Only the database's owner can remove them; others get a notice.
  if (analyses_ >= kAnalysesPerCatalogVacuum && Attempt(connection, "VACUUM pg_statistic")) analyses_ = 0;
  next_round_ = std::chrono::steady_clock::now() + kBetweenRounds;
}

bool Upkeep::Attempt(Connection& connection, const std::string& sql) {
  try {
    connection.Execute(sql);
    return true;
  } catch (const ServerError& error) {
    if (error.sql_state() != "55P03") throw;
    has_news_ = true;
    return false;
  }
}

void Upkeep::Tend(Connection& connection, std::int64_t table, Wear& wear) {
  const Result found = connection.Run(
      "SELECT oid::regclass::text, greatest(reltuples, 0, (SELECT sum(p.reltuples) FROM pg_inherits "
      "JOIN pg_class p ON p.oid = inhrelid WHERE inhparent = $1::oid))::bigint FROM pg_class WHERE oid = $1::oid",
      {table});
  if (found.rows() == 0) {
    wear = {};
    return;
  }
  const std::string name = found.Text(0, 0);
  const auto rows = static_cast<std::uint64_t>(found.Integer(0, 1));
  if (wear.dead >= kLeastWornRows + rows / kRowsPerDeathToVacuum && Attempt(connection, "VACUUM " + name)) {
    log::Debug("vacuumed {}", name);
    wear.dead = 0;
  }
  if (wear.changed >= kLeastWornRows + rows / kRowsPerChangeToAnalyze && Attempt(connection, "ANALYZE " + name)) {
    log::Debug("analyzed {}", name);
    wear.changed = 0;
    ++analyses_;
  }
}

void Upkeep::CompactBookkeeping(Connection& connection) {
  const std::string pipeline = QuoteText(pipeline_);
  for (const auto& [table, is_due, remove] : kCompactions) {
    if (connection.Run(fmt::format(fmt::runtime(is_due), pipeline, kMostOutdatedRecords)).Integer(0, 0) == 0) continue;
    if (Attempt(connection, fmt::format(fmt::runtime(remove), pipeline))) {
      Attempt(connection, fmt::format("VACUUM binlogsync.{}", table));
    }
  }
}

}  // namespace binlogsync::postgres
