#include "miner/binlog/position_tracker.h"

#include <fmt/core.h>

#include <charconv>

#include "common/model/error.h"
#include "miner/binlog/gtid_events.h"

namespace binlogsync::binlog {

PositionTracker::PositionTracker(DumpPlan plan)
    : plan_(std::move(plan)), position_(plan_.staged), reread_(plan_.rereads_from) {
  const std::string_view server = plan_.server;
  if (server.find('-') == std::string_view::npos) std::from_chars(server.begin(), server.end(), mariadb_server_);
}

void PositionTracker::Advance(const Event& event) {
  if (event.type == EventType::kRotate) {
    Cursor in(event.body);
    event_begin_ = event_end_ = in.LittleEndian(8);
    file_ = in.rest();
    file_number_ = BinlogFileNumber(file_);
    file_time_ = 0;
    return;
  }
  if (event.type == EventType::kFormatDescription) {
    file_time_ = event.time;
    RequireSameFiles();
  }
  // A dump that starts within a file is first sent that file's opening events, with no offset.
  const bool opens_file = event.type == EventType::kFormatDescription || event.type == EventType::kStartEncryption;
  if (event.is_artificial() || (opens_file && event.end_offset == 0)) return;

  // The header has only the low 32 bits, which still measure what the dump has skipped. MariaDB 11.4 leaves them zero.
  event_end_ += event.size;
  if (event.end_offset != 0) event_end_ += event.end_offset - static_cast<std::uint32_t>(event_end_);
  event_begin_ = event_end_ - event.size;
  if (event.type == EventType::kPreviousGtids) AdoptGtids(event);
}

void PositionTracker::RequireSameFiles() const {
  const Position& staged = plan_.staged;
  if (staged.server != plan_.server || staged.file_time == 0) return;
  const bool is_earlier_file = file_number_ < BinlogFileNumber(staged.file) && !plan_.rereads_from;
  if (file_ == staged.file ? file_time_ != staged.file_time : is_earlier_file && file_time_ > staged.file_time) {
    throw Error(
        ErrorCode::kSourceUnsuitable,
        fmt::format("the source's binlog was reset: it is not the one that was read up to {}", staged.ToString()),
        std::string(kCopyAnew));
  }
}

void PositionTracker::AdoptGtids(const Event& previous_gtids) {
  if (position_.gtids || reread_ || !plan_.upgrade || file_number_ < plan_.upgrade->from_file) return;
  if (position_.Includes(IdAtEvent({}))) return;
  position_.gtids = DecodeGtids(previous_gtids.body);
  if (position_.gtids) position_.gtids->Add(plan_.upgrade->purged);
}

TransactionId PositionTracker::IdAtEvent(std::optional<Gtid> gtid) const {
  return {std::move(gtid), file_number_, event_begin_, mariadb_server_};
}

// The server leaves out known GTIDs by itself, but sends MariaDB's incidents, which have none, again.
bool PositionTracker::WasStaged(const TransactionId& transaction) const {
  if (!transaction.gtid && plan_.staged.server != plan_.server) return false;
  return (reread_ || !transaction.gtid) && plan_.staged.Includes(transaction);
}

void PositionTracker::PassTransaction(const TransactionId& transaction, bool is_anonymous) {
  const auto pass = [&](Position& position) {
    if (is_anonymous) position.gtids.reset();
    if (position.gtids && transaction.gtid) position.gtids->Add(*transaction.gtid);
  };
  if (!WasStaged(transaction)) pass(position_);
  if (reread_) pass(*reread_);
  if (is_anonymous && plan_.upgrade && file_number_ >= plan_.upgrade->from_file) plan_.upgrade.reset();
  PassEvent();
}

bool PositionTracker::PassEvent() {
  const bool moved = MoveForward(position_);
  if (!reread_) return moved;
  MoveForward(*reread_);
  if (reread_->Includes(plan_.staged)) reread_.reset();
  return moved || !reread_;
}

bool PositionTracker::MoveForward(Position& position) const {
  if (file_.empty()) return false;
  if (position.server != plan_.server || position.file != file_) {
    if (position.server == plan_.server && file_number_ < BinlogFileNumber(position.file)) return false;
    position = {file_, event_end_, std::move(position.gtids), plan_.server, file_time_};
    return true;
  }
  const bool moved = event_end_ > position.offset || (file_time_ != 0 && position.file_time == 0);
  position.offset = std::max(position.offset, event_end_);
  if (file_time_ != 0) position.file_time = file_time_;
  return moved;
}

std::string PositionTracker::DescribeEvent() const { return fmt::format("{}:{}", file_, event_begin_); }

}  // namespace binlogsync::binlog
