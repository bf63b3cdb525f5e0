#pragma once

#include <optional>
#include <string>

#include "common/model/copy_anew.h"
#include "common/model/position.h"
#include "miner/binlog/event.h"

namespace binlogsync::binlog {

// How a dump relates to what is staged.
struct DumpPlan {
  std::string server;  // As Position::server.
  Position staged;     // Where staging ends.
  // Where the dump starts, if that is earlier: to find prepared XA transactions, or for lack of a 64-bit request.
  std::optional<Position> rereads_from;

  // For a position with no GTIDs on a server that now has them: the first file in which every transaction has one, and
  // those that no file lists.
  struct GtidUpgrade {
    std::uint64_t from_file = 0;
    GtidSet purged;
  };
  std::optional<GtidUpgrade> upgrade;
};

// Follows a dump's place in the binlog, in 64 bits.
class PositionTracker {
 public:
  explicit PositionTracker(DumpPlan plan);

  // Call it for each event of the dump but heartbeats. Throws kSourceUnsuitable if the files are not those staged from.
  void Advance(const Event& event);

  // Names the transaction that the last event opens.
  [[nodiscard]] TransactionId IdAtEvent(std::optional<Gtid> gtid) const;
  [[nodiscard]] bool WasStaged(const TransactionId& transaction) const;

  // The last event ended a transaction, or stood outside any. The second says whether the position moved.
  void PassTransaction(const TransactionId& transaction, bool is_anonymous);
  bool PassEvent();

  // It never moves back, also while rereading.
  [[nodiscard]] const Position& position() const { return position_; }
  // The end of what was passed last, which while rereading lies before position().
  [[nodiscard]] const Position& last_boundary() const { return reread_ ? *reread_ : position_; }
  [[nodiscard]] bool is_rereading() const { return reread_.has_value(); }

  // For errors: "bin.000003:154".
  [[nodiscard]] std::string DescribeEvent() const;

 private:
  void RequireSameFiles() const;
  void AdoptGtids(const Event& previous_gtids);
  bool MoveForward(Position& position) const;

  DumpPlan plan_;
  std::uint32_t mariadb_server_ = 0;
  Position position_;
  std::optional<Position> reread_;

  std::string file_;
  std::uint64_t file_number_ = 0;
  std::uint32_t file_time_ = 0;
  std::uint64_t event_begin_ = 0;
  std::uint64_t event_end_ = 0;
};

}  // namespace binlogsync::binlog
