#include "miner/binlog/segment_builder.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "common/model/buffers.h"

namespace binlogsync::binlog {
namespace {

// Releases are not logged, so a long transaction can pile up any number.
constexpr std::size_t kMostSavepoints = 100'000;

// A batch takes whole segments, and a lock in the target for each of their tables.
constexpr std::size_t kMostTablesInSegment = 400;

}  // namespace

SegmentBuilder::SegmentBuilder(Store& store, std::size_t segment_bytes, std::function<staging::Checkpoint()> checkpoint)
    : store_(store), segment_bytes_(segment_bytes), checkpoint_(std::move(checkpoint)) {}

void SegmentBuilder::Begin(const TransactionStart& start) {
  start_record_.clear();
  staging::AppendRecord(start_record_, start);
}

void SegmentBuilder::Use(const TableMap& table) {
  // Shapes lead their part, and that of CREATE TABLE ... SELECT has to follow the statement.
  if (body_has_statement_) Spill();
  SpillIfLarge();
  if (std::find(tables_.rbegin(), tables_.rend(), &table) == tables_.rend()) tables_.push_back(&table);
}

void SegmentBuilder::AddStatement(const Statement& statement) {
  // It starts a segment, so that the loader can commit right before it.
  if (has_records()) Flush();
  SpillIfLarge();
  staging::AppendRecord(body_, statement);
  body_has_statement_ = true;
  ++statements_;
}

void SegmentBuilder::AddGap(std::string_view reason) {
  SpillIfLarge();
  staging::AppendRecord(body_, Gap{reason});
  ++statements_;
}

void SegmentBuilder::SetSavepoint(std::string name) {
  if (!savepoints_.empty() && savepoints_.back().name == name) savepoints_.pop_back();
  if (savepoints_.size() == kMostSavepoints) savepoints_.pop_front();
  savepoints_.push_back({std::move(name), parts_.size(), body_.size(), statements_});
}

void SegmentBuilder::RollBackTo(std::string_view name) {
  const auto found = std::ranges::find(savepoints_.rbegin(), savepoints_.rend(), name, &Savepoint::name).base();
  if (found == savepoints_.begin()) return AddGap("a transaction rolled back to a savepoint that is not known");
  savepoints_.erase(found, savepoints_.end());
  Restore(savepoints_.back());
}

void SegmentBuilder::RollBack() {
  const bool had_statements = statements_ > 0;
  Discard();
  if (had_statements) AddGap("a write that was logged as a statement was rolled back");
}

void SegmentBuilder::Restore(const Savepoint& savepoint) {
  if (savepoint.part < parts_.size()) {
    Part& part = parts_[savepoint.part];
    body_ = store_.ReadPart(savepoint.part).substr(part.body_begin);
    tables_ = std::move(part.tables);
    parts_.resize(savepoint.part);
    store_.KeepFirstParts(parts_.size());
  }
  body_.resize(savepoint.body_size);
  body_has_statement_ = savepoint.statements > 0 && !body_.empty();
  if (std::exchange(statements_, savepoint.statements) > savepoint.statements) {
    AddGap("a write that was logged as a statement was rolled back");
  }
}

void SegmentBuilder::Discard() {
  if (!parts_.empty()) store_.KeepFirstParts(0);
  parts_.clear();
  Recycle(body_);
  tables_.clear();
  savepoints_.clear();
  statements_ = 0;
  body_has_statement_ = body_has_shapes_ = false;
}

void SegmentBuilder::HoldAs(Branch& branch) {
  branch.has_statements = statements_ > 0;
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    const std::string records = store_.ReadPart(part);
    store_.Hold(branch.id, branch.parts++, std::string_view(records).substr(part == 0 ? start_record_.size() : 0));
  }
  if (!body_.empty()) {
    std::string records;
    for (const TableMap* table : tables_) records += table->shape_record;
    store_.Hold(branch.id, branch.parts++, records.append(body_));
  }
  Discard();
}

void SegmentBuilder::Adopt(const Branch& branch) {
  for (std::size_t part = 0; part < branch.parts; ++part) {
    if (part > 0) Spill();
    body_ = store_.ReadHeld(branch.id, part);
    body_has_shapes_ = true;
  }
  if (branch.has_statements) ++statements_;
}

std::size_t SegmentBuilder::MoveBodyToSegment() {
  if (parts_.empty()) segment_ += start_record_;
  for (const TableMap* table : tables_) {
    const std::uint32_t slot = table->shape.slot;
    if (slot >= bound_.size()) bound_.resize(slot + 1);
    if (std::exchange(bound_[slot], table) == table) continue;
    segment_ += table->shape_record;
    ++shapes_in_segment_;
  }
  if (body_has_shapes_) ForgetShapes();
  const std::size_t body_begin = segment_.size();
  segment_ += body_;
  Recycle(body_);
  body_has_statement_ = body_has_shapes_ = false;
  return body_begin;
}

void SegmentBuilder::SpillIfLarge() {
  if (body_.size() >= segment_bytes_) Spill();
}

void SegmentBuilder::Spill() {
  Flush();
  const std::size_t body_begin = MoveBodyToSegment();
  store_.AppendPart(segment_);
  parts_.push_back({body_begin, std::exchange(tables_, {})});
  ClearSegment();
}

void SegmentBuilder::Commit() {
  has_progress_ = true;
  const bool ends_segment = statements_ > 0 || !parts_.empty();
  if (!body_.empty()) MoveBodyToSegment();
  parts_.clear();
  Discard();
  if (ends_segment || segment_.size() >= segment_bytes_ || shapes_in_segment_ >= kMostTablesInSegment) Flush();
}

void SegmentBuilder::Flush() {
  if (!has_progress_) return;
  store_.Append(segment_, checkpoint_());
  has_progress_ = false;
  ClearSegment();
}

void SegmentBuilder::ClearSegment() {
  Recycle(segment_);
  shapes_in_segment_ = 0;
  ForgetShapes();
}

}  // namespace binlogsync::binlog
