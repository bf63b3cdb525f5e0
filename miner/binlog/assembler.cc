#include "miner/binlog/assembler.h"

#include <fmt/core.h>

#include <utility>

#include "common/model/error.h"
#include "common/schema/catalog.h"

namespace binlogsync::binlog {

Assembler::Assembler(DumpPlan plan, const std::optional<std::string>& prepared, staging::Filter filter, Store& store,
                     std::size_t segment_bytes)
    : store_(store),
      gathers_prepared_(!prepared),
      rereads_from_(plan.rereads_from),
      tracker_(std::move(plan)),
      prepared_(prepared.value_or("")),
      tables_(std::move(filter)),
      builder_(store, segment_bytes, [this] { return MakeCheckpoint(); }) {}

staging::Checkpoint Assembler::MakeCheckpoint() const {
  if (gathers_prepared_ && tracker_.is_rereading()) return {{tracker_.position(), rereads_from_}, std::nullopt};
  return {{tracker_.position(), prepared_.oldest()}, prepared_.Serialize()};
}

template <class Work>
void Assembler::NamingThePlace(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruptData && error.code() != ErrorCode::kUnsupportedEvent) throw;
    builder_.Flush();
    throw error.Within(fmt::format("binlog {} {}", is_located_ ? "at" : "after", tracker_.DescribeEvent()));
  }
}

void Assembler::Feed(std::string_view bytes) {
  is_located_ = false;
  NamingThePlace([&] {
    if (IsHeartbeat(bytes)) return;
    const Event event = ParseEvent(bytes, format_);
    Locate(event);
    Dispatch(event);
  });
}

void Assembler::FeedPiece(std::string_view bytes, bool is_last) {
  NamingThePlace([&] {
    if (!long_event_) {
      is_located_ = false;
      const Event& heading = long_event_.emplace(bytes, format_).heading();
      if (heading.type == EventType::kTransactionPayload) Locate(heading);
    }
    long_event_->Add(bytes);
    if (!is_located_) return;
    if (const std::string_view body = long_event_->TakeBody(is_last); is_last || !body.empty())
      OnPayload(body, is_last);
  });
  if (is_last && !is_located_) Feed(long_event_->whole());
  if (is_last) long_event_.reset();
  // Now, when no event is held besides.
  if (group_) builder_.SpillIfLarge();
}

void Assembler::Locate(const Event& event) {
  tracker_.Advance(event);
  is_located_ = true;
}

void Assembler::Dispatch(const Event& event) {
  using enum EventType;
  switch (event.type) {
    case kGtid:
    case kAnonymousGtid:
    case kTaggedGtid:
    case kMariadbGtid: return Open(ParseGroupHeading(event), event.type == kAnonymousGtid);
    case kQuery:
    case kCompressedQuery:
    case kExecuteLoadQuery: return OnQuery(event);
    case kTableMap:
      RequireGroup();
      annotation_.OnTableMap();
      if (group_->is_wanted) tables_.Bind(event);
      return;
    case kAnnotateRows: annotation_.OnStatement(event.body); return PassOver(event);
    case kXid: RequireGroup(); return Close();
    case kXaPrepare: return OnXaPrepare(event);
    case kTransactionPayload: return OnPayload(event.body, /*is_last=*/true);
    case kIncident: return OnIncident(event);
    case kRotate:
    case kFormatDescription:
      // A file ends within a transaction only after a crash, whose recovery has rolled it back.
      builder_.Discard();
      group_.reset();
      return PassOver(event);
    default:
      if (const std::optional<RowsEvent> rows = ParseRowsEvent(event)) return OnRows(*rows);
      return PassOver(event);
  }
}

void Assembler::PassOver(const Event& event) {
  using enum EventType;
  switch (event.type) {
    // Bookkeeping of the files.
    case kRotate:
    case kFormatDescription:
    case kStop:
    case kPreviousGtids:
    case kGtidList:
    case kBinlogCheckpoint:
    case kStartEncryption:
    // Comments, and Group Replication's own.
    case kIgnorable:
    case kRowsQuery:
    case kAnnotateRows:
    case kTransactionContext:
    case kViewChange:
    // Inputs of a statement that follows, and that is never replayed.
    case kIntVar:
    case kRand:
    case kUserVar:
    case kBeginLoadQuery:
    case kAppendBlock:
    case kDeleteFile: break;
    case kRowsFragment:
      throw Error(ErrorCode::kUnsupportedEvent, "a row is logged in fragments, which is not supported",
                  fmt::format("raise binlog_row_event_fragment_threshold on the source, then {}", kCopyAnew));
    default:
      if (event.is_ignorable()) break;
      throw Error(ErrorCode::kUnsupportedEvent, fmt::format("event type {} is not known", static_cast<int>(event.type)),
                  fmt::format("upgrade binlogsync, or turn off the source feature that writes it and {}", kCopyAnew));
  }
  if (!group_ && tracker_.PassEvent()) builder_.NoteProgress();
}

void Assembler::OnPayload(std::string_view body, bool is_last) {
  RequireGroup();
  if (std::exchange(in_payload_, true)) ThrowCorrupt("a compressed transaction holds another");
  Format inner{.has_checksums = false};
  payloads_.Read(body, is_last, [&](std::string_view bytes) {
    RequireGroup();
    Dispatch(ParseEvent(bytes, inner));
  });
  in_payload_ = false;
}

void Assembler::OnRows(const RowsEvent& rows) {
  RequireGroup();
  const Annotation::Omitted omitted = annotation_.OnRows(rows);
  if (!group_->is_wanted) return;
  const TableMap* const table = tables_.Find(rows.table_id);
  if (table == nullptr) {
    if (rows.images.empty()) return;  // It only marks the end of a statement.
    ThrowCorrupt("rows have no table map");
  }
  if (!table->is_kept) return;
  // With MINIMAL images, a row of nothing but defaults has no columns and takes no bytes.
  if (rows.images.empty() && rows.logged.find_first_not_of('\0') != std::string_view::npos) return;
  if (omitted == Annotation::Omitted::kDefaults) return OnReplacedRows(rows, *table);
  const bool is_described = !rows.images.empty() && omitted != Annotation::Omitted::kUnknown;
  builder_.AddRows(*table, {table->shape.slot, rows.operation, rows.unlogged_cascades}, [&](std::string& out) {
    if (is_described) decoder_.AppendImages(rows, *table, format_, out);
  });
}

// Stages each update as a delete and an insert, in which a column that is left out has its default.
void Assembler::OnReplacedRows(const RowsEvent& rows, const TableMap& table) {
  std::string images;
  decoder_.AppendImages(rows, table, format_, images);
  for (Cursor in(images); !in.empty();) {
    for (const RowOperation operation : {RowOperation::kDelete, RowOperation::kInsert}) {
      builder_.AddRows(table, {table.shape.slot, operation}, [&](std::string& out) {
        for (std::size_t column = 0; column < rows.columns; ++column) AppendValue(out, ReadValue(in));
      });
    }
  }
}

void Assembler::OnQuery(const Event& event) {
  const QueryEvent query = ParseQueryEvent(event, inflater_);
  OpenIfNeeded(event);
  using enum QueryKind;
  switch (query.kind) {
    case kBegin: group_->is_begun = true; return;
    case kCommit: return Close();
    // Rows of tables that cannot roll back are logged apart, so all of these are undone.
    case kRollback: builder_.RollBack(); return Close();
    case kSavepoint: return builder_.SetSavepoint(LowerName(UnquoteSavepoint(query.argument)));
    case kRollbackTo: return builder_.RollBackTo(LowerName(UnquoteSavepoint(query.argument)));
    case kXaStart: return OnXaStart();
    case kXaEnd: return;
    case kXaCommit:
    case kXaRollback: return OnXaOutcome(query);
    case kOther: return OnStatement(event, query);
  }
}

void Assembler::OnStatement(const Event& event, const QueryEvent& query) {
  if (group_->is_wanted && !group_->is_void_alter) {
    const Statement statement{query.text, ParseSession(event, query, format_)};
    if (schema::MayHaveEffects(statement)) builder_.AddStatement(statement);
  }
  if (!group_->is_begun) Close();
}

void Assembler::OnXaStart() {
  group_->is_begun = true;
  group_->is_wanted = group_->is_wanted || gathers_prepared_;
}

void Assembler::OnXaPrepare(const Event& event) {
  RequireGroup();
  Cursor in(event.body);
  const bool is_one_phase_commit = in.Byte() != 0;
  if (!is_one_phase_commit && group_->is_wanted) {
    Branch branch{prepared_.NewId(), XidOfPrepare(in), tracker_.last_boundary()};
    builder_.HoldAs(branch);
    // An outcome is missing from the binlog if it was decided with sql_log_bin off.
    if (const Branch* earlier = prepared_.Find(branch.xid)) ReleaseBranch(*earlier);
    prepared_.Add(std::move(branch));
  }
  Close();
}

void Assembler::OnXaOutcome(const QueryEvent& query) {
  if (query.argument.ends_with("ONE PHASE")) return Close();
  const Branch* const branch = prepared_.Find(XidOfStatement(query.argument));
  if (!group_->was_staged) {
    builder_.RollBack();
    if (query.kind == QueryKind::kXaRollback) {
      if (branch != nullptr && branch->has_statements)
        builder_.AddGap("an XA transaction with statements was rolled back");
    } else if (branch == nullptr) {
      builder_.AddGap("an XA transaction committed that was prepared before the binlog that was read");
    } else {
      builder_.Adopt(*branch);
    }
  }
  // A stored list is that of the checkpoint, where the same XID may name a later branch.
  if (branch != nullptr && (!group_->was_staged || gathers_prepared_)) ReleaseBranch(*branch);
  Close();
}

void Assembler::ReleaseBranch(const Branch& branch) {
  if (branch.parts > 0) store_.Release(branch.id);
  prepared_.Remove(branch.id);
}

void Assembler::OnIncident(const Event& event) {
  OpenIfNeeded(event);
  builder_.AddGap("the source logged an incident: changes are missing from its binlog");
  if (!group_->is_begun) Close();
}

void Assembler::Open(GroupHeading heading, bool is_anonymous) {
  if (group_) ThrowCorrupt("a transaction begins before the last one has ended");
  TransactionStart start{tracker_.IdAtEvent(std::move(heading.gtid)), heading.time};
  builder_.Begin(start);
  const bool was_staged = tracker_.WasStaged(start.id);
  group_ = {std::move(start.id), is_anonymous, heading.is_begun, heading.is_void_alter, was_staged, !was_staged};
  if (heading.prepares_xa) OnXaStart();
}

void Assembler::OpenIfNeeded(const Event& event) {
  if (!group_) Open({.time = event.time * kMicrosecondsPerSecond}, /*is_anonymous=*/false);
}

void Assembler::RequireGroup() const {
  if (!group_) ThrowCorrupt("an event stands outside any transaction");
}

void Assembler::Close() {
  const bool was_staged = group_->was_staged;
  if (was_staged) builder_.Discard();
  tracker_.PassTransaction(group_->id, group_->is_anonymous);
  group_.reset();
  if (!was_staged || !tracker_.is_rereading()) builder_.Commit();
  if (tables_.is_crowded()) {
    builder_.ForgetShapes();
    tables_.Clear();
  }
}

}  // namespace binlogsync::binlog
