#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/text/charset_list.h"

namespace binlogsync::text {

// The first character of some bytes.
struct Decoded {
  std::int32_t code_point = -1;  // Negative if it is malformed or has no mapping.
  std::uint32_t size = 1;
};

// The characters of a set that is not a form of Unicode: ICU's mapping with the servers' corrections. A character's
// code is its bytes as a big-endian number.
class CodeTable {
 public:
  explicit CodeTable(const CharsetFacts& facts);

  // `bytes` is not empty.
  [[nodiscard]] Decoded Decode(std::string_view bytes) const {
    const auto first = static_cast<std::uint8_t>(bytes[0]);
    if (!leads_[first]) return {Mapped(first), 1};
    if (bytes.size() > 1 && trails_[static_cast<std::uint8_t>(bytes[1])]) {
      return {Mapped(first * 256U + static_cast<std::uint8_t>(bytes[1])), 2};
    }
    return {-1, 1};
  }

  // The same for a set that also has characters of three or four bytes.
  [[nodiscard]] Decoded DecodeLong(std::string_view bytes) const;

  // Returns false, and appends nothing, if the set lacks the character.
  bool Encode(std::int32_t code_point, std::string& out) const;

 private:
  static constexpr char16_t kUnmapped = 0xFFFD;

  [[nodiscard]] std::int32_t Mapped(std::uint32_t place) const {
    return code_points_[place] == kUnmapped ? -1 : code_points_[place];
  }
  void MarkLeadsAndTrails();
  void Correct();

  const CharsetFacts& facts_;
  std::array<bool, 256> leads_{};
  std::array<bool, 256> trails_{};
  std::vector<char16_t> code_points_;  // By PlaceOf(code).
};

}  // namespace binlogsync::text
