#include "tests/differential/workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/schema/catalog.h"
#include "common/schema/dialect.h"
#include "tests/differential/random_family.h"

namespace binlogsync::test {
namespace {

constexpr unsigned kConnectionLost = 2013;
constexpr unsigned kForeignKeyColumnDropped = 1828;
constexpr unsigned kForeignKeyColumnNotNull = 1830;
constexpr int kStepsPerAct = 22;
constexpr std::uint32_t kUtf8mb4GeneralCi = 45;

bool Mentions(const std::string& sql, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return sql.find(part) != std::string::npos; });
}

// In the target it equals the invalid ENUM value and the empty SET, so it would merge keys.
bool HasEmptyLabel(const std::string& ddl) { return Mentions(ddl, {", '')"}); }

}  // namespace

Workload::Workload(const mysql::Address& source, std::uint64_t seed)
    : seed_(seed),
      session_(source),
      server_{session_.is_mariadb(), session_.server_version()},
      dice_(~seed),
      starts_by_snapshot_(dice_.OneIn(3)),
      is_wild_(dice_.OneIn(4)),
      ddl_(seed, server_),
      rows_(dice_, /*always_described=*/!is_wild_),
      database_(fmt::format("seed{}", seed)),
      outside_(fmt::format("outside{}", seed)) {}

bool Workload::Try(const std::string& sql) {
  try {
    session_.Query(sql);
    script_ += sql + ";\n";
    ++accepted_;
    return true;
  } catch (const mysql::ServerError& error) {
    if (error.number() == kConnectionLost) throw ServerCrashed{seed_, sql};
    script_ += fmt::format("# error {}: ", error.number());
    for (const char letter : sql) script_ += letter == '\n' ? "\n# " : std::string(1, letter);
    script_ += '\n';
    ++refused_;
    if (!server_.is_mariadb && !server_.IsMySql8() &&
        (error.number() == kForeignKeyColumnDropped || error.number() == kForeignKeyColumnNotNull)) {
      may_be_damaged_ = true;
    }
    return false;
  }
}

std::vector<Table> Workload::ReadTables(const std::string& database) {
  std::vector<Table> tables;
  for (const mysql::Row& row : session_.Query("SHOW TABLES FROM " + database)) {
    const TableName name{database, row[0].value()};
    const std::string shown = session_.Query("SHOW CREATE TABLE " + mysql::QuoteName(name)).at(0)[1].value();
    tables.push_back(schema::ParseShownTable(name, shown, server_.is_mariadb, server_.version));
  }
  return tables;
}

// Also puts the session back in the mode that writes run in.
void Workload::ReadAllTables() {
  Try("SET sql_mode = '', time_zone = '+00:00'");
  tables_ = ReadTables(database_);
  if (!outside_tables_.empty() || is_wild_) outside_tables_ = ReadTables(outside_);
}

void Workload::SetUp() {
  if (!script_.empty()) return;
  session_.Query("SET sql_log_off = 1");
  const std::string charset = dice_.Pick({"latin1", "utf8mb4"});
  collation_ = charset == "latin1" ? "latin1_swedish_ci" : "utf8mb4_general_ci";
  Try(fmt::format("CREATE DATABASE {} CHARSET {}", database_, charset));
  Try("USE " + database_);
  Try(server_.is_mariadb ? "SET timestamp = 1600000000, system_versioning_alter_history = KEEP"
                         : "SET timestamp = 1600000000");
  std::vector<std::string> names{"f1", "f2", "f3", "f4"};
  names.resize(dice_.Below(5));
  // A parent outside the selection is copied when it is first needed.
  const bool has_outsider = !names.empty() && (is_wild_ || starts_by_snapshot_) && dice_.OneIn(2);
  if (has_outsider || is_wild_) Try("CREATE DATABASE " + outside_);
  for (std::size_t place = 0; place < names.size(); ++place) {
    const bool is_outside = has_outsider && place + 1 < names.size() && dice_.OneIn(2);
    names[place] = (is_outside ? outside_ : database_) + "." + names[place];
  }
  for (const std::string& create : RandomFamily(dice_, server_, names)) {
    if (!HasEmptyLabel(create) && (is_wild_ || !Mentions(create, {"🙂"}))) Try(create);
  }
  if (has_outsider) outside_tables_ = ReadTables(outside_);
  ReadAllTables();
  for (int tries = 0; tries < 20 && tables_.size() < 2; ++tries) ChangeSchema();
  FillEmptyTables();
  FillEmptyTables();
}

void Workload::FillEmptyTables() {
  for (const std::vector<Table>* tables : {&outside_tables_, &tables_}) {
    for (const Table& table : *tables) {
      if (std::stoi(session_.QueryValue("SELECT COUNT(*) FROM " + mysql::QuoteName(table.name))) < 4) {
        Try(rows_.Fill(table));
      }
    }
  }
}

void Workload::Act() {
  SetUp();
  for (int step = 0; step < kStepsPerAct; ++step) {
    const std::size_t kind = dice_.Below(20);
    if (tables_.empty() || kind < 4) {
      ChangeSchema();
    } else if (kind < 7) {
      ChangeSession();
    } else if (kind < 10) {
      Transact();
    } else if (kind < 12) {
      FillEmptyTables();
    } else if (kind == 12 && dice_.OneIn(3)) {
      MoveTables();
    } else {
      for (int count = 0; count < 3; ++count) Write();
    }
  }
}

const Table& Workload::AnyTable() {
  const std::size_t place = dice_.Below(tables_.size() + outside_tables_.size());
  return place < tables_.size() ? tables_[place] : outside_tables_[place - tables_.size()];
}

void Workload::Write() { Try(rows_.Write(AnyTable())); }

void Workload::ChangeSession() {
  Try(Join(
      {"SET binlog_row_image = " + dice_.Pick({"FULL", "MINIMAL", "MINIMAL", "NOBLOB"}),
       "foreign_key_checks = " + dice_.Pick({"1", "1", "1", "1", "0"}),
       server_.IsMySql8() ? "binlog_row_value_options = " + dice_.Pick({"''", "PARTIAL_JSON", "PARTIAL_JSON"}) : "",
       server_.IsMySql8() ? "binlog_transaction_compression = " + dice_.Pick({"0", "0", "1"}) : "",
       server_.is_mariadb ? "GLOBAL log_bin_compress = " + dice_.Pick({"0", "1"}) : ""},
      ", "));
}

void Workload::Transact() {
  const bool is_xa = dice_.OneIn(4);
  const std::string branch = " '" + database_ + "'";
  Try(is_xa ? "XA START" + branch : "BEGIN");
  for (std::size_t count = 2 + dice_.Below(6); count > 0; --count) {
    if (dice_.OneIn(3)) Try(Join({dice_.Pick({"SAVEPOINT", "SAVEPOINT", "ROLLBACK TO"}), dice_.Pick({"a", "a", "b"})}));
    Write();
  }
  const std::string outcome = dice_.OneIn(5) ? "ROLLBACK" : "COMMIT";
  if (is_xa) {
    Try("XA END" + branch);
    const bool is_one_phase = outcome == "COMMIT" && dice_.OneIn(3);
    if (!is_one_phase) Try("XA PREPARE" + branch);
    // It may have lost a deadlock with the locks of a copy.
    if (!Try("XA " + outcome + branch + (is_one_phase ? " ONE PHASE" : ""))) Try("XA ROLLBACK" + branch);
  } else {
    Try(outcome);
  }
}

void Workload::ChangeSchema() {
  std::string sql = ddl_.Statement(tables_);
  while (TripsServer(sql) || HasEmptyLabel(sql) || (!is_wild_ && MayNeedCopy(sql, "+00:00")))
    sql = ddl_.Statement(tables_);
  Try(is_wild_ ? ddl_.Session() : "SET sql_mode = 'STRICT_ALL_TABLES'");
  // MariaDB logs the session's time zone only if the statement used it, as it may not for a table without rows.
  const bool may_lack_zone = server_.is_mariadb && !is_wild_ && MayNeedCopy(sql, "") && AltersEmptyTable(sql);
  if (Try(sql) && may_lack_zone) may_lack_zone_ = true;
  ReadAllTables();
}

bool Workload::AltersEmptyTable(const std::string& ddl) {
  return std::ranges::any_of(tables_, [&](const Table& table) {
    return Mentions(ddl, {"TABLE " + mysql::QuoteName(table.name.table)}) &&
           session_.QueryValue("SELECT COUNT(*) FROM " + mysql::QuoteName(table.name)) == "0";
  });
}

void Workload::MoveTables() {
  const std::string name = mysql::QuoteName(dice_.Among(tables_).name.table);
  const std::string other = mysql::QuoteName(AnyTable().name);
  if (is_wild_ && dice_.OneIn(2)) {
    Try(dice_.Pick({fmt::format("RENAME TABLE {0} TO {1}.{0}", name, outside_),
                    fmt::format("RENAME TABLE {} TO {}.moved{}", other, dice_.Pick({database_, outside_}), accepted_),
                    fmt::format("RENAME TABLE {0} TO spare, {1} TO {0}, spare TO {1}", name, other)}));
  } else if (Try("CREATE TABLE shadow LIKE " + name)) {
    // As the tools for online schema changes do it. The children of the old table stay with it.
    Try("INSERT INTO shadow SELECT * FROM " + name);
    Try(fmt::format("RENAME TABLE {0} TO old{1}, shadow TO {0}", name, accepted_));
  }
  ReadAllTables();
}

// The product's parser picks the statements, and tests/schema holds that parser to its word.
bool Workload::MayNeedCopy(const std::string& ddl, const std::string& time_zone) const {
  // The server cannot show a label with an emoji, and does not log what a cascade does to a generated column.
  if (Mentions(ddl, {"🙂", " AS ("})) return true;
  const auto find = [this](const TableName& name) -> const Table* {
    const auto found = std::ranges::find(tables_, name, &Table::name);
    return found == tables_.end() ? nullptr : &*found;
  };
  const schema::Catalog catalog{.table = find,
                                .exists = [&](const TableName& name) { return find(name) != nullptr; },
                                .database_collation = [this](const std::string&) { return collation_; }};
  const SessionContext session{.database = database_,
                               .sql_mode = std::uint64_t{1} << static_cast<int>(schema::SqlMode::kStrictAllTables),
                               .client_collation = kUtf8mb4GeneralCi,
                               .time_zone = time_zone,
                               .foreign_key_checks = false,
                               .is_mariadb = server_.is_mariadb,
                               .server_version = server_.version};
  return std::ranges::any_of(schema::Interpret({ddl, session}, catalog), [](const schema::Effect& effect) {
    return std::holds_alternative<schema::TableUnknown>(effect) ||
           std::holds_alternative<schema::UnloggedWrite>(effect);
  });
}

bool Workload::AltersParent(const std::string& ddl) const {
  const auto has_key_to_it = [&](const Table& table) {
    return std::ranges::any_of(table.foreign_keys, [&](const ForeignKey& key) {
      return Mentions(ddl, {"TABLE " + mysql::QuoteName(key.parent.table)});
    });
  };
  return std::ranges::any_of(tables_, has_key_to_it) || std::ranges::any_of(outside_tables_, has_key_to_it);
}

// Statements after which a server disagrees with its own binlog.
bool Workload::TripsServer(const std::string& ddl) const {
  if (server_.IsMySql8()) {
    // If one ALTER renames a referenced column and rebuilds its table, InnoDB stops running the foreign key's actions.
    const bool only_renames = Mentions(ddl, {"` RENAME COLUMN"}) && !Mentions(ddl, {","});
    return Mentions(ddl, {"CHANGE ", "RENAME COLUMN"}) && !only_renames && AltersParent(ddl);
  }
  // MySQL 5.7 may rename a table and then report that the ALTER failed, logging nothing.
  if (!server_.is_mariadb && ddl.starts_with("ALTER") && Mentions(ddl, {"RENAME TO"})) return true;
  // A refused ALTER that names a foreign key's index, or one that replaces a referenced column, may cost the key.
  const bool has_keys = std::ranges::any_of(tables_, [](const Table& table) { return !table.foreign_keys.empty(); });
  if (!server_.is_mariadb && has_keys && Mentions(ddl, {"DROP INDEX", "DROP KEY"}) && Mentions(ddl, {","})) return true;
  if (Mentions(ddl, {"CHANGE "}) && Mentions(ddl, {"ADD "}) && AltersParent(ddl)) return true;
  // MariaDB lets a full-text index replace the one that a foreign key needs.
  if (server_.is_mariadb && Mentions(ddl, {"FULLTEXT"})) return true;
  // With MINIMAL images it logs NULL for the virtual columns of a versioned table's new row.
  const bool is_versioned = Mentions(ddl, {"VERSIONING"}) ||
                            std::ranges::any_of(tables_, [](const Table& table) { return table.row_end.has_value(); });
  const bool has_virtual = Mentions(ddl, {" AS ("}) || std::ranges::any_of(tables_, [](const Table& table) {
                             return std::ranges::any_of(table.columns, &Column::is_virtual);
                           });
  if (is_versioned && has_virtual && Mentions(ddl, {"VERSIONING", " AS ("})) return true;
  // A table's foreign keys to itself are lost, and at times found again, after their index is dropped. With
  // versioning, MariaDB logs the delete of a row that such a key has deleted already.
  return Mentions(ddl, {"DROP INDEX", "DROP KEY", "DROP CONSTRAINT", "DROP PRIMARY", "ADD SYSTEM VERSIONING"}) &&
         std::ranges::any_of(tables_, [](const Table& table) {
           return std::ranges::count(table.foreign_keys, table.name, &ForeignKey::parent) > 0;
         });
}

void Workload::DropDatabases() {
  session_.Query("SET foreign_key_checks = 0");
  for (const std::string& name : {database_, outside_}) session_.Query("DROP DATABASE IF EXISTS " + name);
}

}  // namespace binlogsync::test
