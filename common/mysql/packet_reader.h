#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/mysql/connection.h"

namespace binlogsync::mysql {

// Takes the protocol's packets off a stream in pieces. The client libraries join a message whole, up to a gigabyte, in
// a buffer that never shrinks.
class PacketReader {
 public:
  // Waits for some bytes and returns how many it stored, or zero if the stream has failed or ended.
  using Receive = std::function<std::size_t(std::span<char>)>;

  static constexpr std::size_t kPieceBytes = std::size_t{256} << 10;

  explicit PacketReader(Receive receive) : receive_(std::move(receive)), buffer_(2 * kPieceBytes, '\0') {}

  // A message of up to kPieceBytes is one piece. It dies at the next call. Empty if the stream has failed or ended.
  std::optional<Piece> Next();

 private:
  std::optional<std::string_view> Take(std::size_t size);

  Receive receive_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t left_in_packet_ = 0;
  bool another_packet_follows_ = false;  // Of the same message.
};

}  // namespace binlogsync::mysql
