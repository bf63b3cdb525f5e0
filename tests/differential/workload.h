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
  // Whether an ALTER may have been logged without the time zone that a new column's default depends on.
  [[nodiscard]] bool may_lack_zone() const { return may_lack_zone_; }
  // Whether MySQL 5.7 has refused an ALTER in a way that can leave a foreign key or its index out of order.
  [[nodiscard]] bool may_be_damaged() const { return may_be_damaged_; }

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
  [[nodiscard]] bool MayNeedCopy(const std::string& ddl, const std::string& time_zone) const;
  bool AltersEmptyTable(const std::string& ddl);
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
  bool may_lack_zone_ = false;
  bool may_be_damaged_ = false;
  unsigned accepted_ = 0;
  unsigned refused_ = 0;
};

}  // namespace binlogsync::test
