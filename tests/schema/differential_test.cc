// Runs DDL on real servers, follows their binlogs, and compares definitions, defaults and rows with the servers' own.
// BINLOGSYNC_SEEDS sets how many seeds run, and BINLOGSYNC_SEED the first.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "common/mysql/connection.h"
#include "common/schema/column_types.h"
#include "tests/generate/random_ddl.h"
#include "tests/schema/log_follower.h"
#include "tests/support/servers.h"

namespace binlogsync::test {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr int kStatementsPerSeed = 50;

constexpr unsigned kFirstClientError = 2000;
constexpr unsigned kLastClientError = 2999;

std::uint64_t NumberFromEnvironment(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

// Selects a column in the form of ValueText, bar trimming.
std::string Selector(const Column& column) {
  using enum ColumnType;
  const std::string name = mysql::QuoteName(column.name);
  switch (column.type) {
    case kInteger:
    case kDecimal:
    case kYear: return name + " + 0";
    case kFloat:
    case kDouble: return name + " + 0e0";
    case kBit: return fmt::format("CONCAT('b', LPAD(BIN({} + 0), {}, '0'))", name, column.length);
    case kDate:
    case kDateTime:
    case kTimestamp: return "DATE_FORMAT(" + name + ", '%Y-%m-%d %H:%i:%s.%f')";
    case kTime:
      return fmt::format(
          "CONCAT(IF({0} < 0, -1, 1) * (((HOUR({0}) * 60 + MINUTE({0})) * 60 + SECOND({0})) * 1000000 + "
          "MICROSECOND({0})), 'us')",
          name);
    default:
      if (column.charset.empty() && column.type != kJson && column.type != kUuid)
        return "CONCAT('x', LOWER(HEX(" + name + ")))";
      return "CONCAT('''', CONVERT(" + name + " USING utf8mb4), '''')";
  }
}

// The definition with what the server's catalogue cannot show, or Interpret cannot know, left out.
std::string Comparable(Table table, const Table& other) {
  std::string text = Join({table.name.ToString(), table.engine, table.charset, table.collation}) + "\n";
  for (std::size_t place = 0; place < table.columns.size(); ++place) {
    Column& column = table.columns[place];
    const Column& twin = other.columns[std::min(place, other.columns.size() - 1)];
    const bool is_unsure = !column.unsure_labels.empty() || !twin.unsure_labels.empty();
    if (twin.default_value.empty() || is_unsure) column.default_value.clear();
    for (const std::uint32_t label : twin.unsure_labels) column.labels.at(label) = twin.labels[label];
    column.unsure_labels.clear();
    text += Join({ColumnText(column), column.charset, ToHex(column.default_value)}) + "\n";
  }
  // The rank of a key on an expression or a geometry is not followed. Such a key never stands for the primary one.
  const auto unranked = std::stable_partition(table.indexes.begin(), table.indexes.end(), [&](const Index& index) {
    return std::ranges::all_of(index.parts, [&](const IndexPart& part) {
      const auto place = table.FindColumn(part.column);
      return place && table.columns[*place].type != ColumnType::kGeometry;
    });
  });
  std::ranges::sort(unranked, table.indexes.end(), {}, &Index::name);
  return text + KeysText(table) + "\n";
}

std::vector<Index> UniqueIndexes(Table table) {
  std::erase_if(table.indexes, [](const Index& index) { return index.kind > IndexKind::kUnique; });
  return table.indexes;
}

bool MayDropIndex(std::string_view sql) {
  return std::ranges::any_of(std::array{"DROP INDEX", "DROP KEY", "DROP CONSTRAINT", "DROP PRIMARY"},
                             [&](const char* words) { return sql.find(words) != std::string_view::npos; });
}

struct Tally {
  int accepted = 0;
  int kept_rows = 0;  // ALTERs whose origins were checked against rows.
  int lost_definitions = 0;
  int shapes = 0;
};

class Trial {
 public:
  Trial(MySqlServer& server, std::uint64_t seed, Tally& tally)
      : writer_(server.root()),
        reader_(server.root()),
        database_("seed" + std::to_string(seed)),
        server_{writer_.is_mariadb(), writer_.server_version()},
        random_(seed, server_),
        tally_(tally),
        log_(server.root(), database_) {
    if (writer_.is_mariadb()) writer_.Query("SET system_versioning_alter_history = KEEP");
    Execute("CREATE DATABASE " + database_ + (seed % 2 == 0 ? " CHARSET latin1" : " CHARSET utf8mb4"));
    writer_.Query("USE " + database_);
    reader_.Query("USE " + database_);
    reader_.Query("SET foreign_key_checks = 0, timestamp = 2000000000");
  }

  void Run() {
    try {
      for (int step = 0; step < kStatementsPerSeed && !ended_; ++step) Step();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kSourceUnavailable) throw;
      ADD_FAILURE() << error.what() << " in " << database_ << " after\n" << history_;
    }
    tally_.shapes += log_.shapes_checked;
    reader_.Query("DROP DATABASE " + database_);
  }

 private:
  static bool Attempt(mysql::Connection& connection, const std::string& sql) {
    try {
      connection.Query(sql);
      return true;
    } catch (const mysql::ServerError& error) {
      if (error.number() >= kFirstClientError && error.number() <= kLastClientError) throw error.Within(sql);
      return false;
    }
  }

  // Nothing if the server refuses the statement.
  std::optional<std::vector<schema::Effect>> Execute(const std::string& sql) {
    const std::string settings = random_.Session();
    writer_.Query(settings);
    const bool accepted = Attempt(writer_, sql);
    history_ += settings + ";\n" + (accepted ? "" : "/* refused */ ") + sql + ";\n";
    std::vector<schema::Effect> effects = log_.CatchUp();
    ExpectEqual(log_.shape_mismatches, std::string(), "logged columns");
    return accepted ? std::optional(std::move(effects)) : std::nullopt;
  }

  template <class Thing>
  void ExpectEqual(const Thing& tracked, const Thing& real, const std::string& what) {
    ended_ = ended_ || tracked != real;
    EXPECT_EQ(tracked, real) << what << " in " << database_ << " after\n" << history_;
  }

  Rows ReadRows(const Table& table) {
    std::vector<std::string> selectors;
    for (const Column& column : table.columns) selectors.push_back(Selector(column));
    Rows rows;
    for (const mysql::Row& read :
         reader_.Query("SELECT " + Join(selectors, ", ") + " FROM " + mysql::QuoteName(table.name))) {
      auto& row = rows.emplace_back();
      for (const Column& column : table.columns) {
        const auto& field = read[row.size()];
        const bool is_real = column.type == ColumnType::kFloat || column.type == ColumnType::kDouble;
        row.push_back(!field ? "NULL" : is_real ? RealText(std::stod(*field)) : TrimmedNumber(*field));
      }
    }
    std::ranges::sort(rows);
    return rows;
  }

  void CheckOrigins(const schema::TableAltered& altered, const Rows& before, const TableName& new_name) {
    Rows expected;
    for (const auto& old_row : before) {
      auto& row = expected.emplace_back();
      for (const schema::ColumnOrigin& origin : altered.origins) {
        row.push_back(origin.place_before ? old_row.at(*origin.place_before)
                                          : ValueText(origin.fill, altered.table.columns[row.size()]));
      }
    }
    std::ranges::sort(expected);
    ExpectEqual(expected, ReadRows(*log_.tracker.tables.at(new_name)), "rows");
    tally_.kept_rows += before.empty() ? 0 : 1;
  }

  void CheckDefaults(const Table& tracked, const Table& shown) {
    if (tracked.engine != "innodb") return;
    reader_.Query("BEGIN");
    const std::string name = mysql::QuoteName(tracked.name);
    if (Attempt(reader_, "DELETE FROM " + name) && Attempt(reader_, "INSERT INTO " + name + " () VALUES ()")) {
      const std::vector<std::string> row = ReadRows(tracked).at(0);
      for (const Table* table : {&tracked, &shown}) {
        for (std::size_t place = 0; place < row.size(); ++place) {
          const Column& column = table->columns[place];
          // The servers have ways to a CURRENT_TIMESTAMP default that they do not show. They log its values.
          if (column.default_value.empty() || !column.unsure_labels.empty() || row[place].starts_with("2033-05-18"))
            continue;
          ExpectEqual(ValueText(column.default_value, column), row[place], "the default of " + column.name);
        }
      }
    }
    reader_.Query("ROLLBACK");
  }

  std::vector<TableName> TableNames() {
    std::vector<TableName> names;
    for (const mysql::Row& row : reader_.Query("SHOW TABLES")) names.push_back({database_, *row[0]});
    std::ranges::sort(names);
    return names;
  }

  void CheckDefinitions(const std::string& sql) {
    std::vector<TableName> tracked_names;
    for (const auto& [name, table] : log_.tracker.tables) tracked_names.push_back(name);
    ExpectEqual(tracked_names, TableNames(), "tables");
    // As in the loader, the tables that are linked to a lost one are read again with it.
    const bool reloads = std::ranges::any_of(log_.tracker.tables, [](const auto& each) { return !each.second; });
    tally_.lost_definitions += reloads ? 1 : 0;
    for (auto& [name, tracked] : log_.tracker.tables) {
      if (ended_) return;
      const Table shown = log_.Shown(name);
      if (reloads) tracked = shown;
      // Which plain indexes the server made for foreign keys can only be guessed from a text that it printed.
      has_guesses_ = has_guesses_ || (!shown.foreign_keys.empty() &&
                                      (reloads || (sql.starts_with("CREATE TABLE") && shown.FindColumn("my_row_id"))));
      if (has_guesses_ && UniqueIndexes(*tracked) == UniqueIndexes(shown)) tracked->indexes = shown.indexes;
      // These servers lose a table's keys to itself, and at times find them again, after their index is dropped.
      const bool refers_to_itself = std::ranges::count(tracked->foreign_keys, name, &ForeignKey::parent) > 0;
      if (refers_to_itself && !server_.IsMySql8() && MayDropIndex(sql)) {
        ended_ = true;
        return;
      }
      // Following a parent's columns is the loader's work.
      for (std::size_t place = 0; place < std::min(tracked->foreign_keys.size(), shown.foreign_keys.size()); ++place) {
        ForeignKey& key = tracked->foreign_keys[place];
        if (key.parent != name && !sql.starts_with("CREATE"))
          key.parent_columns = shown.foreign_keys[place].parent_columns;
      }
      ExpectEqual(Comparable(*tracked, shown), Comparable(shown, *tracked), "the definition");
      if (!ended_ && sql.find(name.table) != std::string::npos) CheckDefaults(*tracked, shown);
    }
  }

  void Step() {
    std::vector<Table> tables;
    std::map<TableName, Rows> rows_before;
    for (const auto& [name, table] : log_.tracker.tables) {
      tables.push_back(*table);
      if (ReadRows(*table).size() < 3) Attempt(reader_, random_.Insert(*table));
      rows_before[name] = ReadRows(*table);
    }
    const std::vector<TableName> names_before = TableNames();
    const std::string sql = random_.Statement(tables);
    const auto effects = Execute(sql);
    if (!effects) {
      // On MySQL 5.7 a refused statement may take part of its effect, and logs nothing.
      const bool may_be_half_done = sql.find("DROP FOREIGN KEY `") != std::string::npos || TableNames() != names_before;
      ended_ = ended_ || (!server_.is_mariadb && !server_.IsMySql8() && may_be_half_done);
      return;
    }
    ++tally_.accepted;
    CheckDefinitions(sql);
    if (ended_) return;
    if (effects->empty()) {
      for (const Table& table : tables) ExpectEqual(rows_before[table.name], ReadRows(table), "untouched rows");
    } else if (const auto* altered = std::get_if<schema::TableAltered>(&effects->front())) {
      const auto* renamed = std::get_if<schema::TablesRenamed>(&effects->back());
      CheckOrigins(*altered, rows_before[altered->table.name],
                   renamed ? renamed->steps[0].second : altered->table.name);
    }
  }

  mysql::Connection writer_;
  mysql::Connection reader_;
  std::string database_;
  ServerKind server_;
  RandomDdl random_;
  Tally& tally_;
  LogFollower log_;

  std::string history_;
  bool has_guesses_ = false;
  bool ended_ = false;
};

MySqlServer& QuickServer(Flavour flavour) {
  return SharedMySql(flavour, {"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=0"});
}

class DdlOnServer : public testing::TestWithParam<Flavour> {};
INSTANTIATE_FOR_EACH_FLAVOUR(DdlOnServer);

TEST_P(DdlOnServer, RandomStatementsAreFollowed) {
  SKIP_UNLESS_INSTALLED(GetParam());
  MySqlServer& server = QuickServer(GetParam());
  const std::uint64_t first = NumberFromEnvironment("BINLOGSYNC_SEED", 1);
  const std::uint64_t count = NumberFromEnvironment("BINLOGSYNC_SEEDS", 6);
  Tally tally;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    try {
      Trial(server, seed, tally).Run();
    } catch (const Error& error) {
      // Some of these statements crash some servers.
      if (error.code() != ErrorCode::kSourceUnavailable) throw;
      fmt::print("seed {} ended early: {}\n", seed, error.what());
      server.Restart();
    }
  }
  fmt::print("{} statements ran, {} kept rows that were checked, {} definitions were lost\n", tally.accepted,
             tally.kept_rows, tally.lost_definitions);
  // Giving up on everything would pass the comparisons.
  EXPECT_GT(tally.kept_rows * 5, tally.accepted);
  EXPECT_GT(tally.shapes, tally.accepted / 10);
  EXPECT_LT(tally.lost_definitions * 20, tally.accepted);
}

// Runs statements that must all be followed with no table becoming unknown.
void ExpectFollowed(Flavour flavour, const std::vector<std::string>& script) {
  MySqlServer& server = QuickServer(flavour);
  const std::string database = server.CreateDatabase();
  mysql::Connection writer(server.root());
  writer.Query("USE " + database);
  LogFollower log(server.root(), database);
  writer.Query("ALTER DATABASE DEFAULT CHARSET utf8mb4");
  for (const std::string& sql : script) {
    SCOPED_TRACE(sql);
    writer.Query(sql);
    for (const schema::Effect& effect : log.CatchUp()) {
      ASSERT_FALSE(std::holds_alternative<schema::TableUnknown>(effect) ||
                   std::holds_alternative<schema::UnloggedWrite>(effect));
    }
    EXPECT_EQ(log.shape_mismatches, "");
    EXPECT_EQ(log.tracker.tables.size(), writer.Query("SHOW FULL TABLES WHERE Table_type <> 'VIEW'").size());
    for (const auto& [name, tracked] : log.tracker.tables) {
      const Table shown = log.Shown(name);
      EXPECT_EQ(Comparable(*tracked, shown), Comparable(shown, *tracked));
    }
  }
}

TEST_P(DdlOnServer, ClientCharacterSetsAreFollowed) {
  SKIP_UNLESS_INSTALLED(GetParam());
  // In GBK the table's name is also valid UTF-8, and the other two characters end in a backtick and a backslash.
  ExpectFollowed(
      GetParam(),
      {"SET NAMES gbk", "CREATE TABLE \xC2\xA5 (\xD5\x60 CHAR(2) DEFAULT '\xD5\x5C', e ENUM('\xD5\x5C'))",
       "INSERT INTO \xC2\xA5 () VALUES ()", "CREATE TABLE \xB1\xED SELECT * FROM \xC2\xA5", "DROP TABLE \xC2\xA5",
       "DROP TABLE \xB1\xED", "SET NAMES latin1", "CREATE TABLE \xE9 (a CHAR(2) DEFAULT '\x80')",
       "CREATE TEMPORARY TABLE scratch (\xE8 INT)", "CREATE TABLE c LIKE scratch", "DROP TABLE scratch, \xE9"});
}

TEST_P(DdlOnServer, PartitionsAndOtherObjectsAreFollowed) {
  SKIP_UNLESS_INSTALLED(GetParam());
  ExpectFollowed(
      GetParam(),
      {"CREATE TABLE t (a INT) PARTITION BY RANGE (a) SUBPARTITION BY HASH (a) (PARTITION p VALUES LESS THAN (5))",
       "ALTER TABLE t ADD PARTITION (PARTITION q VALUES LESS THAN MAXVALUE)",
       "ALTER TABLE t REORGANIZE PARTITION p, q INTO (PARTITION r VALUES LESS THAN MAXVALUE)",
       "ALTER TABLE t ADD b INT REMOVE PARTITIONING", "CREATE VIEW v AS SELECT a FROM t", "RENAME TABLE v TO w",
       "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.a = 1", "CREATE PROCEDURE p() DROP TABLE t",
       "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO DROP TABLE t", "ANALYZE TABLE t", "OPTIMIZE TABLE t",
       "REPAIR TABLE t", "FLUSH TABLES t", "INSERT INTO t VALUES (1, 2)"});
}

TEST(MariaDbDialect, IsFollowed) {
  SKIP_UNLESS_INSTALLED(Flavour::kMariaDb);
  ExpectFollowed(
      Flavour::kMariaDb,
      {("CREATE TABLE v (id INT PRIMARY KEY, s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END INVISIBLE, "
        "PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING"),
       "SET STATEMENT system_versioning_alter_history = KEEP FOR ALTER TABLE v ADD x INT UNIQUE FIRST",
       "INSERT INTO v (id) VALUES (1)", "DELETE HISTORY FROM v",
       "CREATE TABLE p (id INT, s DATE, e DATE, PERIOD FOR w (s, e), UNIQUE (id, w WITHOUT OVERLAPS))",
       "CREATE OR REPLACE TABLE z (a VARCHAR(255) COMPRESSED, b TEXT COMPRESSED, c CHAR(2) COLLATE uca1400_as_ci)",
       "INSERT INTO z () VALUES ()", "CREATE OR REPLACE INDEX k ON z (c) IGNORED", "SET sql_mode = ORACLE",
       "CREATE TABLE o (a NUMBER, b NUMBER(5), c VARCHAR2(3), d DATE, e RAW(3), f CLOB, g BLOB, h mariadb_schema.date)",
       "INSERT INTO o (a) VALUES (1)", "CREATE TABLE o2 AS SELECT * FROM o", "SET sql_mode = MSSQL",
       "ALTER TABLE [o] ADD [a b] INT"});
}

}  // namespace
}  // namespace binlogsync::test
