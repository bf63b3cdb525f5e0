#pragma once

#include <string>
#include <vector>

#include "common/mysql/connection.h"
#include "tests/differential/random_rows.h"
#include "tests/generate/random_ddl.h"

namespace binlogsync::test {

// Some random statements crash some servers.
struct ServerCrashed {
  std::uint64_t seed = 0;
  std::string statement;
};

// One seed's application and its DBA. The tables to replicate are in the database seedN, and others in outsideN.
class Workload {
 public:
  Workload(const mysql::Address& source, std::uint64_t seed);

  // Whether the tables should be there before the pipeline starts.
  [[nodiscard]] bool starts_by_snapshot() const { return starts_by_snapshot_; }
  // Whether it may do things that the binlog does not describe. Otherwise no table has to be copied again.
  [[nodiscard]] bool is_wild() const { return is_wild_; }

  // Creates and fills the first tables, unless it has done so.
  void SetUp();
  // Runs some more statements.
  void Act();
  void DropDatabases();

  [[nodiscard]] const std::string& database() const { return database_; }
  [[nodiscard]] const std::string& outside() const { return outside_; }
  // As the server shows them now.
  [[nodiscard]] const std::vector<Table>& tables() const { return tables_; }
  // The statements so far. Those that were refused are comments.
  [[nodiscard]] const std::string& script() const { return script_; }
  [[nodiscard]] unsigned accepted() const { return accepted_; }
  [[nodiscard]] unsigned refused() const { return refused_; }

 private:
  bool Try(const std::string& sql);
  std::vector<Table> ReadTables(const std::string& database);
  void ReadAllTables();
  const Table& AnyTable();
  void ChangeSession();
  void Write();
  void Transact();
  void ChangeSchema();
  void MoveTables();
  void FillEmptyTables();
  [[nodiscard]] bool MayNeedCopy(const std::string& ddl) const;
  [[nodiscard]] bool AltersParent(const std::string& ddl) const;
  [[nodiscard]] bool TripsServer(const std::string& ddl) const;

  std::uint64_t seed_;
  mysql::Connection session_;
  ServerKind server_;
  Dice dice_;
  bool starts_by_snapshot_;
  bool is_wild_;
  RandomDdl ddl_;
  RandomRows rows_;
  std::string database_;
  std::string outside_;
  std::string collation_;

  std::vector<Table> tables_;
  std::vector<Table> outside_tables_;
  std::string script_;
  unsigned accepted_ = 0;
  unsigned refused_ = 0;
};

}  // namespace binlogsync::test
