#pragma once

#include <map>
#include <string>
#include <string_view>

namespace binlogsync {

// Brings the strings that a source collation holds equal to one spelling, character by character.
struct CollationFold {
  // From a character to what stands for it, which may be several characters or none; both in UTF-8.
  std::map<std::string, std::string, std::less<>> replacements;
  bool ignores_trailing_spaces = false;
  bool supplementary_alike = false;  // Whether all characters past U+FFFF equal U+FFFD.

  [[nodiscard]] std::string Apply(std::string_view utf8) const;

  // The stored form.
  [[nodiscard]] std::string Serialize() const;
  static CollationFold Parse(std::string_view stored);
};

}  // namespace binlogsync
