#include "loader/stream.h"

#include <utility>

#include "common/model/buffers.h"
#include "common/monitor/tracker.h"
#include "common/mysql/history.h"
#include "common/mysql/hosts.h"
#include "common/service/failpoint.h"
#include "common/service/log.h"
#include "loader/cascade_groups.h"
#include "loader/schema_changes.h"

namespace binlogsync::loader {
namespace {

constexpr std::size_t kFetchBytes = std::size_t{2} << 20;

// Rows that cancel out or are passed over fill no batch, but the checkpoint must still move.
constexpr std::size_t kMostBatchesOfRecords = 8;

Routes StreamingRoutes(Tables& tables) {
  Routes routes;
  for (const auto& [name, table] : tables.all()) {
    if (table.phase == TablePhase::kStreaming)
      routes.emplace_hint(routes.end(), name,
                          Route{&*table.definition, &table.target->layout, nullptr, tables.overlap_end()});
  }
  return routes;
}

// Whether applying the segment's first transactions leaves the target exactly at `position`, short of its end.
bool EndsWithin(const staging::Segment& segment, const StreamCursor& cursor, const Position& position) {
  const Position& end = segment.end.position;
  if (!position.Includes(cursor.applied()) || position.Includes(end) || !end.Includes(position)) return false;
  bool is_past = false;
  staging::ChangeReader reader(segment.records);
  while (const std::optional<Change> change = reader.Next()) {
    const auto* start = std::get_if<TransactionStart>(&*change);
    if (start == nullptr) continue;
    // A set of GTIDs may have a hole.
    if (is_past && position.Includes(start->id)) return false;
    is_past = !position.Includes(start->id);
  }
  return true;
}

bool StartsWithStatement(const staging::Segment& segment) {
  staging::ChangeReader reader(segment.records);
  std::optional<Change> change = reader.Next();
  if (change && std::holds_alternative<TransactionStart>(*change)) change = reader.Next();
  return change && std::holds_alternative<Statement>(*change);
}

}  // namespace

Stream::Outcome Stream::ApplyBatch(std::int64_t epoch, StreamCursor& cursor, std::int64_t last, const Position* until,
                                   const std::stop_token& stop) {
  if (fetched_epoch_ != epoch || (!fetched_.empty() && fetched_.front().number != cursor.segment + 1)) fetched_.clear();
  const Batching batching = tables_.target().batching();
  const std::size_t batch_bytes = batching.bytes;
  const std::int64_t first = cursor.segment;
  std::size_t record_bytes = 0;
  bool is_full = false;
  bool in_transaction = false;
  bool is_cut = false;
  binlog_ = cursor.at.position.file;
  changed_tables_ = false;
  fetched_all_ = false;
  while (in_transaction || (!is_full && cursor.segment < last && !stop.stop_requested())) {
    if (until != nullptr && !in_transaction && cursor.applied().Includes(*until)) break;
    if (fetched_.empty() && ((fetched_all_ && !in_transaction) || !Refill(epoch, cursor.segment))) {
      if (!in_transaction) break;
      throw Error(ErrorCode::kSuperseded, "staging has lost a part of a transaction");
    }
    if (in_transaction && stop.stop_requested()) throw Error(ErrorCode::kSuperseded, "stopped within a transaction");
    // Where DDL commits by itself, it can be replayed only from right before its statement.
    if (!in_transaction && cursor.segment != first && StartsWithStatement(fetched_.front())) {
      is_full = true;
      break;
    }
    is_cut = until != nullptr && !in_transaction && EndsWithin(fetched_.front(), cursor, *until);
    if (is_cut) {
      ApplySegment(fetched_.front(), cursor, until);
      cursor.applied_ahead = *until;
      break;
    }
    staging::Segment segment = std::move(fetched_.front());
    fetched_.pop_front();
    ApplySegment(segment, cursor, nullptr);
    cursor.segment = segment.number;
    cursor.at = segment.end;
    if (cursor.applied_ahead && cursor.at.position.Includes(*cursor.applied_ahead)) cursor.applied_ahead.reset();
    in_transaction = !segment.ends_transaction;
    record_bytes += segment.records.size();
    Recycle(segment.records);

    const bool must_send = applier_ && applier_->gathered_bytes() >= batch_bytes;
    is_full = is_full || must_send || changed_tables_ || record_bytes >= kMostBatchesOfRecords * batch_bytes ||
              (applier_ && (applier_->locks_taken() >= batching.locks || applier_->is_crowded()));
    if (must_send && in_transaction) {
      Flush();
      tables_.target().Send();
    }
  }
  if (applier_) {
    Flush();
    applier_->EndTransaction();
    if (!applier_->outdated().empty() || applier_->is_crowded()) CloseApplier();
  }
  if (cursor.segment == first && !is_cut) return Outcome::kNothing;
  return is_full ? Outcome::kMore : Outcome::kDrained;
}

void Stream::Flush() {
  const bool has_large_row = applier_->gathered_bytes() >= tables_.target().batching().bytes + kLargeBytes;
  applier_->Flush();
  if (has_large_row) tables_.target().Settle();  // So that it is gone before the next is fetched.
}

bool Stream::Refill(std::int64_t epoch, std::int64_t after) {
  std::size_t bytes = 0;
  for (staging::Segment& segment : staging_.Fetch(epoch, after, kFetchBytes)) {
    bytes += segment.records.size() + sizeof segment;
    fetched_.push_back(std::move(segment));
  }
  fetched_epoch_ = epoch;
  fetched_all_ = bytes < kFetchBytes;
  return !fetched_.empty();
}

void Stream::ApplySegment(const staging::Segment& segment, const StreamCursor& cursor, const Position* until) {
  if (segment.start != cursor.at)
    throw Error(ErrorCode::kCorruptData, "staging does not continue where the target stands");
  if (cursor.applied_ahead) RequireOneHistory(segment.end.position, *cursor.applied_ahead);
  monitor::Tracker::Of(vitals::Stage::kLoader).Progressed();
  staging::ChangeReader reader(segment.records);
  while (const std::optional<Change> change = reader.Next()) {
    const auto* start = std::get_if<TransactionStart>(&*change);
    if (start != nullptr && until != nullptr && !until->Includes(start->id)) return;
    std::visit(
        [&]<class Record>(const Record& record) {
          if constexpr (std::is_same_v<Record, TransactionStart>) {
            transaction_ = record.id;
            if (role_ == Role::kMain) tables_.telemetry().SawTransaction(record.time);
            passing_over_ = cursor.applied_ahead && cursor.applied_ahead->Includes(transaction_);
          } else if (std::is_same_v<Record, TableShape> || !passing_over_) {
            Follow(record);
          }
        },
        *change);
  }
}

// After a rewind the miner vouches only for where it starts, and a failover may have lost what was applied beyond that.
void Stream::RequireOneHistory(const Position& staged, const Position& applied) {
  const auto now = std::chrono::steady_clock::now();
  if (staged.server == applied.server || (now < vouched_until_ && !staged.Includes(applied))) return;
  mysql::ConnectToBest(tables_.config().source.address, [&](mysql::Connection& source) {
    mysql::RequireHistory(source, staged);
    mysql::RequireHistory(source, applied);
  });
  vouched_until_ = now + std::chrono::seconds(2);
}

void Stream::Follow(const TableShape& shape) {
  if (shapes_.size() <= shape.slot) shapes_.resize(shape.slot + 1);
  shapes_[shape.slot] = shape;
  if (applier_) applier_->ForgetSlot(shape.slot);
}

void Stream::Follow(const RowChanges& changes) {
  if (changes.slot >= shapes_.size()) throw Error(ErrorCode::kCorruptData, "staged rows name no table");
  const TableShape& shape = shapes_[changes.slot];
  try {
    if (Applier().Apply(shape, changes, transaction_) || role_ != Role::kMain) return;
  } catch (const Unfollowable& rows) {
    return GiveUpOn(rows);
  }
  const TableState* table = tables_.Find(shape.name);
  const bool is_absent_ancestor = table != nullptr && table->phase == TablePhase::kRetired && !table->target;
  if (tables_.FindFollowed(shape.name) == nullptr && (is_absent_ancestor || tables_.IsSelected(shape.name))) {
    GiveUpOn({Unfollowable::Kind::kIncomplete, shape.name, "the binlog has its rows but not its creation"});
  }
}

void Stream::Follow(const Statement& statement) {
  if (role_ != Role::kMain) return;
  CloseApplier();
  FollowStatement(tables_, copies_, statement, transaction_);
  failpoint::Pass("loader.after_statement");
  ReconcileCascadeGroups(tables_);
}

void Stream::Follow(const Gap& gap) {
  if (role_ != Role::kMain) return;
  CloseApplier();
  for (const auto& [name, table] : tables_.all()) {
    if (table.phase != TablePhase::kRetired) Invalidate(tables_, copies_, name, transaction_, std::string(gap.reason));
  }
}

void Stream::GiveUpOn(const Unfollowable& rows) {
  CloseApplier();
  const std::string name = rows.table.ToString();
  if (rows.kind == Unfollowable::Kind::kShape) {
    TableState& table = *tables_.Find(rows.table);
    // The definition that they do not fit is the server's own by now, so copying once more would not help.
    if (std::exchange(table.last_mismatch, rows.reason) == rows.reason) {
      throw Error(
          ErrorCode::kSchemaMismatch, fmt::format("rows of {} do not fit its definition: {}", name, rows.reason),
          fmt::format("if it was altered with sql_log_bin off, run binlogsync resync {}; otherwise rebuild it with "
                      "ALTER TABLE ... FORCE, or put it in source.exclude",
                      name));
    }
    tables_.Save(table);
  }
  if (role_ == Role::kCatchUp) log::Info("the copy of {} starts again: {}", name, rows.reason);
  rows.kind == Unfollowable::Kind::kInexactCopy ? copies_.CancelAsInexact(rows.table) : copies_.Cancel(rows.table);
  tables_.MarkStale(rows.table, rows.reason);
  ReconcileCascadeGroups(tables_);
}

RowApplier& Stream::Applier() {
  const std::uint64_t revision = role_ == Role::kMain ? tables_.revision() : copies_.revision();
  if (!applier_ || applier_revision_ != revision) {
    applier_.emplace(tables_, role_ == Role::kMain ? StreamingRoutes(tables_) : copies_.CatchUpRoutes(), binlog_);
    applier_revision_ = revision;
  }
  return *applier_;
}

void Stream::CloseApplier() {
  changed_tables_ = true;
  if (!applier_) return;
  applier_->Flush();
  const std::map<TableName, std::string> outdated = applier_->outdated();
  applier_.reset();
  for (const auto& [name, reason] : outdated) Invalidate(tables_, copies_, name, transaction_, reason);
  if (!outdated.empty()) ReconcileCascadeGroups(tables_);
}

}  // namespace binlogsync::loader
