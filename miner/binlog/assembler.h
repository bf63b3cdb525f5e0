#pragma once

#include <optional>
#include <string_view>

#include "miner/binlog/annotation.h"
#include "miner/binlog/compression.h"
#include "miner/binlog/gtid_events.h"
#include "miner/binlog/long_event.h"
#include "miner/binlog/position_tracker.h"
#include "miner/binlog/prepared.h"
#include "miner/binlog/query_event.h"
#include "miner/binlog/rows_event.h"
#include "miner/binlog/segment_builder.h"

namespace binlogsync::binlog {

// Turns the events of one dump into segments of committed transactions.
class Assembler {
 public:
  // `prepared` is the checkpoint's list. Without one, it is gathered from what the plan rereads.
  Assembler(DumpPlan plan, const std::optional<std::string>& prepared, staging::Filter filter, Store& store,
            std::size_t segment_bytes = std::size_t{1} << 20);
  Assembler(const Assembler&) = delete;
  Assembler& operator=(const Assembler&) = delete;

  // Throws kCorruptData and kUnsupportedEvent with the event's place, having stored all that was committed before it.
  // After any error the assembler is spent.
  void Feed(std::string_view bytes);

  // The same for an event that comes in pieces, the first of which holds its header. A compressed transaction is never
  // held whole.
  void FeedPiece(std::string_view bytes, bool is_last);

  // What is committed and not yet stored: records, or at least a new position.
  [[nodiscard]] bool has_records() const { return builder_.has_records(); }
  [[nodiscard]] bool has_progress() const { return builder_.has_progress(); }
  void Flush() { builder_.Flush(); }

  [[nodiscard]] const Position& position() const { return tracker_.position(); }

 private:
  // The events from one GTID event to the commit, prepare or lone statement that ends them.
  struct Group {
    TransactionId id;
    bool is_anonymous = false;
    bool is_begun = false;
    bool is_void_alter = false;
    bool was_staged = false;  // It is being reread.
    bool is_wanted = true;    // Its records are needed.
  };

  template <class Work>
  void NamingThePlace(const Work& work);
  void Locate(const Event& event);
  void Dispatch(const Event& event);
  void PassOver(const Event& event);
  void OnPayload(std::string_view body, bool is_last);
  void OnRows(const RowsEvent& rows);
  void OnReplacedRows(const RowsEvent& rows, const TableMap& table);
  void OnQuery(const Event& event);
  void OnStatement(const Event& event, const QueryEvent& query);
  void OnXaStart();
  void OnXaPrepare(const Event& event);
  void OnXaOutcome(const QueryEvent& query);
  void OnIncident(const Event& event);

  void Open(GroupHeading heading, bool is_anonymous);
  void OpenIfNeeded(const Event& event);
  void RequireGroup() const;
  void Close();
  void ReleaseBranch(const Branch& branch);
  [[nodiscard]] staging::Checkpoint MakeCheckpoint() const;

  Store& store_;
  bool gathers_prepared_;
  std::optional<Position> rereads_from_;
  Format format_;
  PositionTracker tracker_;
  PreparedBranches prepared_;
  TableMaps tables_;
  Annotation annotation_;
  SegmentBuilder builder_;
  RowDecoder decoder_;
  Inflater inflater_;
  PayloadReader payloads_;
  std::optional<Group> group_;
  std::optional<LongEvent> long_event_;
  bool is_located_ = false;  // Whether the tracker has come to the event at hand.
  bool in_payload_ = false;
};

}  // namespace binlogsync::binlog
