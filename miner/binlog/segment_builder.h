#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "common/model/change.h"
#include "miner/binlog/prepared.h"
#include "miner/binlog/store.h"
#include "miner/binlog/table_map.h"

namespace binlogsync::binlog {

// Gathers records into transactions and those into segments. It holds about `segment_bytes` of committed transactions
// and as much of the open one; the rest of a large transaction goes to the store in parts.
class SegmentBuilder {
 public:
  // `checkpoint` tells where the last transaction that was committed or dropped ends.
  SegmentBuilder(Store& store, std::size_t segment_bytes, std::function<staging::Checkpoint()> checkpoint);

  void Begin(const TransactionStart& start);

  // `append_images` gets the buffer to append to.
  template <class AppendImages>
  void AddRows(const TableMap& table, const RowChanges& heading, const AppendImages& append_images) {
    Use(table);
    const std::size_t images_begin = staging::OpenRowChanges(body_, heading);
    append_images(body_);
    staging::CloseRowChanges(body_, images_begin);
  }
  void AddStatement(const Statement& statement);
  void AddGap(std::string_view reason);

  // Moves what there is of the open transaction to the store, if that is much.
  void SpillIfLarge();

  void SetSavepoint(std::string name);
  // Statements may have written to tables that cannot roll back, so undoing one leaves a Gap.
  void RollBackTo(std::string_view name);
  void RollBack();
  // Forgets the open transaction, leaving no trace.
  void Discard();

  // Moves the open transaction's records to the store's held parts, and notes them in `branch`.
  void HoldAs(Branch& branch);
  // Makes the held records those of the open transaction, which must be empty.
  void Adopt(const Branch& branch);

  // Ends the open transaction. The checkpoint must already be past it.
  void Commit();

  // The checkpoint has moved with no transaction.
  void NoteProgress() { has_progress_ = true; }
  // Must be called when tables are about to be destroyed, or their slots to mean something else.
  void ForgetShapes() { bound_.clear(); }

  [[nodiscard]] bool has_records() const { return !segment_.empty(); }
  [[nodiscard]] bool has_progress() const { return has_progress_; }

  // Stores all that is committed, if anything is new. It may be called within a transaction.
  void Flush();

 private:
  struct Part {
    std::size_t body_begin = 0;
    std::vector<const TableMap*> tables;
  };
  struct Savepoint {
    std::string name;
    std::size_t part = 0;
    std::size_t body_size = 0;
    std::size_t statements = 0;
  };

  void Use(const TableMap& table);
  void Spill();
  void Restore(const Savepoint& savepoint);
  // Appends the open part to `segment_`, with the shapes that it lacks. Returns where the body begins.
  std::size_t MoveBodyToSegment();
  void ClearSegment();

  Store& store_;
  std::size_t segment_bytes_;
  std::function<staging::Checkpoint()> checkpoint_;

  std::string segment_;
  std::vector<const TableMap*> bound_;  // By slot: whose shape the segment has.
  std::size_t shapes_in_segment_ = 0;
  bool has_progress_ = false;

  // The open transaction. Its body has no shapes, so that it can be cut back, and put in any segment.
  std::string start_record_;
  std::string body_;
  std::vector<const TableMap*> tables_;
  std::vector<Part> parts_;
  std::deque<Savepoint> savepoints_;
  std::size_t statements_ = 0;  // Gaps count too.
  bool body_has_statement_ = false;
  bool body_has_shapes_ = false;  // As an exception, held records bring their own.
};

}  // namespace binlogsync::binlog
