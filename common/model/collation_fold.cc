#include "common/model/collation_fold.h"

#include <algorithm>
#include <bit>

#include "common/model/bytes.h"

namespace binlogsync {

std::string CollationFold::Apply(std::string_view utf8) const {
  std::string folded;
  while (!utf8.empty()) {
    const std::string_view character = utf8.substr(0, std::max(1, std::countl_one(static_cast<std::uint8_t>(utf8[0]))));
    utf8.remove_prefix(character.size());
    if (const auto found = replacements.find(character); found != replacements.end()) {
      folded += found->second;
    } else {
      folded += supplementary_alike && character.size() == 4 ? "\uFFFD" : character;
    }
  }
  if (ignores_trailing_spaces) folded.erase(folded.find_last_not_of(' ') + 1);
  return folded;
}

std::string CollationFold::Serialize() const {
  std::string stored{static_cast<char>(ignores_trailing_spaces), static_cast<char>(supplementary_alike)};
  for (const auto& [character, replacement] : replacements) {
    AppendSized(stored, character);
    AppendSized(stored, replacement);
  }
  return stored;
}

CollationFold CollationFold::Parse(std::string_view stored) {
  Cursor in(stored);
  CollationFold fold{.ignores_trailing_spaces = in.Byte() != 0, .supplementary_alike = in.Byte() != 0};
  while (!in.empty()) {
    const std::string_view character = in.Sized();
    fold.replacements.emplace(character, in.Sized());
  }
  return fold;
}

}  // namespace binlogsync
