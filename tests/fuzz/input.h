#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace binlogsync::fuzz {

// Parts are split at a mark and not by sizes, so that a mutation may grow or shrink any of them.
inline constexpr std::string_view kPartMark = "\n~~~\n";

// A byte of options, then parts. Each part has an allocation of exactly its size, so that reading past it is seen.
class Input {
 public:
  explicit Input(std::string_view bytes);

  static std::string Join(std::uint8_t options, const std::vector<std::string>& parts);

  [[nodiscard]] std::uint8_t options() const { return options_; }
  [[nodiscard]] bool Has(std::uint8_t option) const { return (options_ & option) != 0; }

  [[nodiscard]] std::size_t size() const { return parts_.size(); }
  // Empty past the last.
  std::string_view operator[](std::size_t place) const;

 private:
  std::uint8_t options_ = 0;
  std::vector<std::vector<char>> parts_;
};

std::vector<std::string_view> Split(std::string_view text, std::string_view mark);

// For what must hold of a parser's result, whatever the input. Throws something other than Error.
void Require(bool holds, const char* promise);

}  // namespace binlogsync::fuzz
