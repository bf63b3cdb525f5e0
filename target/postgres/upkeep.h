#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "common/postgres/connection.h"

namespace binlogsync::postgres {

// Stands in for the autovacuum that Greenplum does not run on tables. It works between the loader's transactions,
// because VACUUM and the loader's DELETE would only wait for each other. What finds a table locked stays due.
class Upkeep {
 public:
  explicit Upkeep(std::string pipeline);

  // Rows that were written to the table with this OID, and rows that died in it.
  void Count(std::int64_t table, std::uint64_t changed, std::uint64_t dead);
  void NoteCommit() { has_news_ = true; }
  void Hasten() { next_round_ = {}; }

  [[nodiscard]] bool IsDue() const { return has_news_ && std::chrono::steady_clock::now() >= next_round_; }

  // The counts are stored, so that runs too short to make anything due add up.
  void AddStored(const std::string& stored);
  [[nodiscard]] std::string Serialize() const;

  // Outside a transaction. Leaves the planner settings and the lock timeout for the caller to restore.
  void Perform(Connection& connection);

 private:
  struct Wear {
    std::uint64_t changed = 0;  // Since the last ANALYZE.
    std::uint64_t dead = 0;     // Since the last VACUUM.
  };

  bool Attempt(Connection& connection, const std::string& sql);
  void Tend(Connection& connection, std::int64_t table, Wear& wear);
  void CompactBookkeeping(Connection& connection);

  std::string pipeline_;
  std::map<std::int64_t, Wear> tables_;
  bool has_news_ = false;
  unsigned analyses_ = 0;
  std::chrono::steady_clock::time_point next_round_;
};

}  // namespace binlogsync::postgres
