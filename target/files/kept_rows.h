#pragma once

#include "target/files/state.h"
#include "target/target.h"

namespace binlogsync::files {

using PageVisitor = std::function<bool(std::vector<std::string>&)>;

// Rows in a queue that spills from memory into a temporary table.
class Stash {
 public:
  explicit Stash(Sqlite& database);

  void Add(std::string_view row);
  // Empties it, in at least one page, which `visit` gets until it returns false.
  void Drain(const PageVisitor& visit);

 private:
  Sqlite& database_;
  std::int64_t id_;
  std::vector<std::string> page_;
  std::size_t bytes_ = 0;
  bool has_spilled_ = false;
};

// The state's own copy of a table, for what the binlog leaves out: the children that a foreign key's action reaches,
// and the rest of a row that is logged in part. It works in the state's transaction.
class KeptRows {
 public:
  KeptRows(State& state, const Entry& entry, const Layout& layout);

  static void DefineCollation(State& state, const std::string& name, const CollationFold& fold);
  static void Drop(State& state, const Entry& entry);

  void Create();
  // Gives the rows this object's layout. `convert` returns a row of the old one in it.
  void Rebuild(const std::function<std::string(std::string_view)>& convert);

  // In place of the row with its key.
  void Put(std::string_view row);
  void Remove(std::string_view key);
  void RemoveCopies(std::string_view row, std::int64_t copies);
  // Empty if no row has the key.
  std::string Find(std::string_view key);
  void Lookup(const RowLookup& lookup, const PageVisitor& visit);

  // The view dies at the next call.
  std::string_view KeyOf(std::string_view row);

 private:
  Sqlite& database_;
  std::string name_;
  std::vector<std::uint32_t> key_;
  std::vector<std::vector<std::uint32_t>> lookups_;
  std::map<std::uint32_t, std::shared_ptr<const CollationFold>> folds_;  // By column.
  std::string put_sql_;
  std::string remove_sql_;
  std::string find_sql_;
  std::vector<std::string_view> cells_;
  std::string key_cells_;
  std::vector<std::string> matches_;
  std::vector<Sqlite::Parameter> parameters_;
};

}  // namespace binlogsync::files
