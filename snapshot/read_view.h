#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "common/model/position.h"
#include "common/mysql/connection.h"

// Ties reads of the source's tables to positions of its binlog, with no global lock.
namespace binlogsync::snapshot {

inline constexpr unsigned kLockWaitTimeout = 1205;  // The number of the mysql::ServerError.

// Finds positions whose transactions are all visible, so that replay from there misses nothing that a read missed.
class VisiblePositions {
 public:
  // One that includes `least`. On MySQL without GTIDs it holds for `tables` alone, and each is locked for a moment.
  Position Find(mysql::Connection& source, std::span<const TableName> tables, const Position& least);

 private:
  std::mutex mutex_;
  // One that holds for all tables. MariaDB scans its binlog to name a position's GTIDs, so many tables share it.
  std::optional<Position> recent_;
  std::chrono::steady_clock::time_point found_at_;
};

// Connections that all see some tables exactly as they were at one position.
struct ReadViews {
  Position position;
  std::vector<mysql::Connection> connections;  // At least one.
};

// Opens up to `wanted` views at a position that includes `least`. `source` holds any lock that this takes. A table
// that is not transactional stays locked against writes as long as its view is open.
ReadViews OpenReadViews(mysql::Connection& source, std::span<const Table> tables, std::size_t wanted,
                        const Position& least);

// A position that includes every transaction that any read has seen so far.
Position PositionAfterReads(mysql::Connection& source);

}  // namespace binlogsync::snapshot
