#pragma once

#include <string>
#include <vector>

#include "tests/generate/random_columns.h"

namespace binlogsync::test {

// Makes statements on the tables of the session's current database. It keeps no schema: the caller passes the tables
// as they are now. Statements are plausible rather than valid, so the caller passes over those that the server refuses.
class RandomDdl {
 public:
  RandomDdl(std::uint64_t seed, ServerKind server) : dice_(seed), server_(server) {}

  // A SET statement for the settings that change what DDL means: sql_mode, the time zone, the clock and others.
  std::string Session();

  // CREATE, ALTER, RENAME, TRUNCATE or DROP of a table or an index; mostly ALTER. It keeps the tables few.
  std::string Statement(const std::vector<Table>& tables);

  // An INSERT IGNORE of a few rows.
  std::string Insert(const Table& table);

 private:
  std::string NewName(const std::string& prefix);
  std::string Mention(const std::string& name);
  std::string AnyColumn(const Table& table);
  std::string AnyIndex(const Table& table);
  std::string Place(const Table& table);
  std::string IfMariaDb(const std::string& words);
  std::string IndexParts(const Table& table);
  std::string IndexDefinition(const Table& table);
  std::string ForeignKeyDefinition(const Table& table, const std::vector<Table>& tables);
  std::string NewColumn(Table& table);
  std::string CreateTable(const std::vector<Table>& tables);
  std::string ColumnClause(Table& table);
  std::string KeyClause(const Table& table, const std::vector<Table>& tables);
  std::string TableClause(const Table& table);
  std::string AlterTable(Table table, const std::vector<Table>& tables);

  Dice dice_;
  ServerKind server_;
  unsigned names_made_ = 0;
};

}  // namespace binlogsync::test
