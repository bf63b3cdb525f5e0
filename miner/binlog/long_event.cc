#include "miner/binlog/long_event.h"

#include <algorithm>
#include <utility>

namespace binlogsync::binlog {

LongEvent::LongEvent(std::string_view first_piece, const Format& format)
    : heading_(ParseEventHeader(first_piece)), has_checksum_(format.has_checksums) {
  heading_.body = {};
  // Growing by steps would hold much of it twice. No server sends more than this, whatever a damaged header says.
  constexpr std::size_t kLongestEvent = (std::size_t{1} << 30) + (1 << 20);
  if (heading_.type != EventType::kTransactionPayload)
    held_.reserve(std::min<std::size_t>(heading_.size, kLongestEvent));
}

void LongEvent::Add(std::string_view piece) {
  size_seen_ += piece.size();
  if (size_seen_ > heading_.size) ThrowWrongSize();
  held_.erase(0, std::exchange(taken_, 0));
  held_ += piece;
}

std::string_view LongEvent::TakeBody(bool is_complete) {
  constexpr std::size_t kHeldBack = std::size_t{128} << 10;
  const std::size_t header_size = is_header_taken_ ? 0 : kEventHeaderSize;
  const std::size_t kept = !is_complete ? kHeldBack : has_checksum_ ? kCrcSize : 0;
  if (is_complete && (size_seen_ != heading_.size || held_.size() < header_size + kept)) ThrowWrongSize();
  if (!is_complete && held_.size() < 2 * kHeldBack) return {};

  Cursor in(held_);
  const std::string_view bytes = in.Take(held_.size() - kept);
  if (has_checksum_) crc_ = ExtendCrc(crc_, bytes);
  if (has_checksum_ && is_complete) RequireCrc(crc_, in.rest());
  taken_ = bytes.size();
  is_header_taken_ = true;
  return bytes.substr(header_size);
}

}  // namespace binlogsync::binlog
