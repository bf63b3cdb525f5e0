#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace binlogsync {

static_assert(std::endian::native == std::endian::little, "the byte helpers assume a little-endian host");

// The one way to read untrusted bytes. Reading past the end throws kCorruptData.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view Take(std::size_t size) {
    if (size > rest_.size()) ThrowTruncated(size);
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint8_t Byte() { return static_cast<std::uint8_t>(Take(1)[0]); }

  // `size` is at most 8.
  std::uint64_t LittleEndian(std::size_t size) {
    std::uint64_t number = 0;
    std::memcpy(&number, Take(size).data(), size);
    return number;
  }

  // `size` is at most 8.
  std::uint64_t BigEndian(std::size_t size) {
    return size == 0 ? 0 : __builtin_bswap64(LittleEndian(size)) >> (64 - 8 * size);
  }

  // Seven bits a byte, lowest first.
  std::uint64_t Varint() {
    std::uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint8_t byte = Byte();
      number |= std::uint64_t{byte & 0x7FU} << (shift & 63U);
      if (byte < 0x80) return number;
    }
  }

  // A varint length, then that many bytes.
  std::string_view Sized() { return Take(Varint()); }

 private:
  [[noreturn]] void ThrowTruncated(std::size_t wanted) const;

  std::string_view rest_;
};

inline void AppendVarint(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

inline void AppendSized(std::string& out, std::string_view bytes) {
  AppendVarint(out, bytes.size());
  out.append(bytes);
}

// The low `size` bytes of `number`; `size` is 1 to 8.
inline void AppendBigEndian(std::string& out, std::uint64_t number, std::size_t size) {
  const std::uint64_t swapped = __builtin_bswap64(number << (64 - 8 * size));
  out.append(reinterpret_cast<const char*>(&swapped), size);
}

// Lower-case digits.
std::string ToHex(std::string_view bytes);

// Either case. Throws kCorruptData on anything but pairs of digits.
std::string FromHex(std::string_view digits);

}  // namespace binlogsync
