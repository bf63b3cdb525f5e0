#pragma once

#include <string>

// For buffers that are used again and again, and must not stay as large as the largest value that passed through.
namespace binlogsync {

inline constexpr std::size_t kLargeBytes = std::size_t{8} << 20;

// Empties the buffer, and frees it if a large value has blown it up.
inline void Recycle(std::string& buffer) {
  if (buffer.capacity() > kLargeBytes) std::string().swap(buffer);
  buffer.clear();
}

// Before about `size` bytes are appended in several steps. A buffer that grew just past a large value would hold it
// twice for a moment, while room that is never written costs no memory.
inline void MakeRoomIfLarge(std::string& buffer, std::size_t size) {
  if (size > kLargeBytes) buffer.reserve(buffer.size() + 2 * size);
}

}  // namespace binlogsync
