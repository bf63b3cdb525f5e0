#pragma once

#include <deque>
#include <stop_token>

#include "common/staging/reader.h"
#include "loader/copies.h"
#include "loader/row_applier.h"

namespace binlogsync::loader {

// Reads staging from a cursor and applies it, a batch at a time, in the target's open transaction.
class Stream {
 public:
  enum class Role {
    kMain,     // Rows of the streaming tables, and all schema changes.
    kCatchUp,  // Rows of finished copies, behind the main stream, which has voided any copy that DDL touched.
  };

  enum class Outcome { kNothing, kDrained, kMore };

  Stream(Role role, Tables& tables, Copies& copies, staging::Reader& staging)
      : role_(role), tables_(tables), copies_(copies), staging_(staging) {}

  // Applies whole transactions up to segment `last` at most, and moves `cursor` past them. Commit before the next call.
  // Throws kSuperseded if staging does not continue from the cursor.
  // It goes no further than `until`, if that is given, and stops exactly there where the order of transactions allows.
  Outcome ApplyBatch(std::int64_t epoch, StreamCursor& cursor, std::int64_t last, const Position* until,
                     const std::stop_token& stop);

 private:
  void Flush();
  bool Refill(std::int64_t epoch, std::int64_t after);
  void ApplySegment(const staging::Segment& segment, const StreamCursor& cursor, const Position* until);
  void RequireOneHistory(const Position& staged, const Position& applied);
  void Follow(const TableShape& shape);
  void Follow(const RowChanges& changes);
  void Follow(const Statement& statement);
  void Follow(const Gap& gap);
  void GiveUpOn(const Unfollowable& rows);

  RowApplier& Applier();
  // Must come before any change to the tables or the copies, which the applier borrows from.
  void CloseApplier();

  Role role_;
  Tables& tables_;
  Copies& copies_;
  staging::Reader& staging_;

  std::deque<staging::Segment> fetched_;
  std::int64_t fetched_epoch_ = 0;
  bool fetched_all_ = false;
  std::chrono::steady_clock::time_point vouched_until_;

  std::optional<RowApplier> applier_;
  std::uint64_t applier_revision_ = 0;
  std::vector<TableShape> shapes_;  // By slot.
  TransactionId transaction_;
  std::string binlog_;
  bool passing_over_ = false;
  bool changed_tables_ = false;
};

}  // namespace binlogsync::loader
