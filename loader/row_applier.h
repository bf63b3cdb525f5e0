#pragma once

#include "common/model/change.h"
#include "loader/batch/cascades.h"
#include "loader/destinations.h"

namespace binlogsync::loader {

// Rows that the binlog does not describe well enough to apply. Copying their table again makes up for them.
struct Unfollowable {
  enum class Kind {
    kShape,        // They do not fit the table's definition.
    kIncomplete,   // They lack something.
    kInexactCopy,  // They cannot be replayed over a copy that was read while they happened.
  };

  Kind kind = Kind::kIncomplete;
  TableName table;
  std::string reason;
};

// Gives staged rows their meaning and gathers their net effect. It dies before its routes change.
class RowApplier {
 public:
  // `binlog` is the name of any binlog file, for messages.
  RowApplier(Tables& tables, Routes routes, std::string binlog);

  // Returns false if the table has no route. Throws Unfollowable.
  bool Apply(const TableShape& shape, const RowChanges& changes, const TransactionId& transaction);

  // A slot has been bound to another shape.
  void ForgetSlot(std::uint32_t slot);

  // Queues what was gathered in the target.
  void Flush();

  [[nodiscard]] std::size_t gathered_bytes() { return destinations_.arena().bytes(); }

  // The tables that need a copy because of what was flushed, and why.
  [[nodiscard]] const std::map<TableName, std::string>& outdated() const { return destinations_.outdated(); }

  // Whether so many tables are open that their memory should be given back.
  [[nodiscard]] bool is_crowded() const { return destinations_.is_crowded(); }

  // In the target, since the last call of EndTransaction.
  [[nodiscard]] std::size_t locks_taken() const { return locks_taken_; }
  void EndTransaction();

 private:
  Destination* DestinationOf(const TableShape& shape);
  void ApplyRow(Destination& destination, RowOperation operation, bool unlogged_cascades);
  std::string_view Lent(std::string& encoded);
  void CompleteInsert(const Destination& destination);
  void CompleteUpdate(Destination& destination);
  std::string CurrentCell(Destination& destination, std::uint32_t place);
  void SendNetEffects();

  Target& target_;
  std::string binlog_;
  Telemetry& telemetry_;
  Destinations destinations_;
  batch::Cascades cascades_;
  std::vector<std::optional<Destination*>> by_slot_;
  std::uint64_t transaction_number_ = 1;
  std::size_t locks_taken_ = 0;

  // Of the row at hand.
  bool converging_ = false;
  bool is_whole_ = true;  // Whether every value of its after image is logged, and is no patch.
  std::vector<Value> before_;
  std::vector<Value> after_;
  std::list<std::string> documents_;
  std::string encoded_before_;
  std::string encoded_after_;
};

}  // namespace binlogsync::loader
