#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "miner/binlog/event.h"

namespace binlogsync::binlog {

// An event that arrives in pieces. Failures throw kCorruptData.
class LongEvent {
 public:
  LongEvent(std::string_view first_piece, const Format& format);

  // It has no body.
  [[nodiscard]] const Event& heading() const { return heading_; }

  void Add(std::string_view piece);

  // Either all the bytes, for ParseEvent, once the last piece is added...
  [[nodiscard]] std::string_view whole() const { return held_; }

  // ...or the body bit by bit, each dying at the next call. Its end, where a transaction commits, is held back until
  // the checksum is known to be right.
  std::string_view TakeBody(bool is_complete);

 private:
  Event heading_;
  bool has_checksum_;
  std::string held_;
  std::size_t taken_ = 0;  // Of `held_`.
  std::uint64_t size_seen_ = 0;
  std::uint32_t crc_ = 0;
  bool is_header_taken_ = false;
};

}  // namespace binlogsync::binlog
