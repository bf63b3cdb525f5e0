#pragma once

#include <algorithm>
#include <cstdint>

#include "common/model/table.h"
#include "common/text/charset.h"

namespace binlogsync::schema {

inline bool IsText(ColumnType type) {
  return type == ColumnType::kChar || type == ColumnType::kVarchar || type == ColumnType::kText;
}

inline bool IsBinary(ColumnType type) {
  return type == ColumnType::kBinary || type == ColumnType::kVarbinary || type == ColumnType::kBlob;
}

inline bool HasLabels(ColumnType type) { return type == ColumnType::kEnum || type == ColumnType::kSet; }
inline bool IsLarge(ColumnType type) { return type == ColumnType::kText || type == ColumnType::kBlob; }

// Whether the character set reaches past Unicode's basic plane, where the server's catalogue ends.
inline bool HoldsAllUnicode(std::string_view charset) {
  return charset == "utf8mb4" || charset == "utf16" || charset == "utf16le" || charset == "utf32" ||
         charset == "gb18030";
}

inline std::size_t CharacterCount(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
}

// The most characters in a value.
inline std::uint64_t MostCharacters(const Column& column) {
  if (!HasLabels(column.type)) return column.length;
  std::uint64_t longest = 0;
  std::uint64_t joined = 0;
  for (const std::string& label : column.labels) {
    longest = std::max<std::uint64_t>(longest, CharacterCount(label));
    joined += CharacterCount(label) + (joined == 0 ? 0 : 1);
  }
  return column.type == ColumnType::kEnum ? longest : joined;
}

// Of a text or binary column.
inline std::uint64_t MostBytes(const Column& column) {
  const bool counts_characters = column.type == ColumnType::kChar || column.type == ColumnType::kVarchar;
  return std::uint64_t{column.length} * (counts_characters ? text::MostBytesPerCharacter(column.charset) : 1);
}

}  // namespace binlogsync::schema
