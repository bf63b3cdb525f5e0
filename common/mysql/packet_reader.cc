#include "common/mysql/packet_reader.h"

#include <algorithm>

#include "common/model/bytes.h"

namespace binlogsync::mysql {

std::optional<Piece> PacketReader::Next() {
  constexpr std::size_t kHeaderSize = 4;  // Three bytes of size, and a sequence number.
  constexpr std::size_t kFullPacket = 0xFFFFFF;
  const bool is_first = left_in_packet_ == 0 && !another_packet_follows_;
  if (left_in_packet_ == 0) {
    const std::optional<std::string_view> header = Take(kHeaderSize);
    if (!header) return std::nullopt;
    left_in_packet_ = Cursor(*header).LittleEndian(3);
    another_packet_follows_ = left_in_packet_ == kFullPacket;
  }
  const std::optional<std::string_view> bytes = Take(std::min(left_in_packet_, kPieceBytes));
  if (!bytes) return std::nullopt;
  left_in_packet_ -= bytes->size();
  return Piece{*bytes, is_first, left_in_packet_ == 0 && !another_packet_follows_};
}

std::optional<std::string_view> PacketReader::Take(std::size_t size) {
  if (end_ - begin_ < size) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
  }
  while (end_ - begin_ < size) {
    const std::size_t received = receive_(std::span(buffer_).subspan(end_));
    if (received == 0) return std::nullopt;
    end_ += received;
  }
  begin_ += size;
  return std::string_view(buffer_).substr(begin_ - size, size);
}

}  // namespace binlogsync::mysql
