#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/bytes.h"

// A row in a target's own encoding is its cells back to back. A cell is a big-endian 32-bit size and that many bytes,
// which only the target can read; equal values have equal cells. Negative sizes mark the two cells with no bytes.
namespace binlogsync {

inline constexpr std::size_t kCellHeaderSize = 4;
inline constexpr std::string_view kNullCell{"\xFF\xFF\xFF\xFF", kCellHeaderSize};
inline constexpr std::string_view kNotLoggedCell{"\xFF\xFF\xFF\xFE", kCellHeaderSize};

// Takes the first cell off `row`, header and all. Rows are made by this program, so nothing is checked.
inline std::string_view TakeCell(std::string_view& row) {
  std::uint32_t header = 0;
  std::memcpy(&header, row.data(), kCellHeaderSize);
  const auto size = static_cast<std::int32_t>(__builtin_bswap32(header));
  const std::string_view cell(row.data(), kCellHeaderSize + (size < 0 ? 0 : static_cast<std::size_t>(size)));
  row.remove_prefix(cell.size());
  return cell;
}

inline void SplitCells(std::string_view row, std::vector<std::string_view>& cells) {
  cells.clear();
  while (!row.empty()) cells.push_back(TakeCell(row));
}

inline bool HasUnloggedCell(std::string_view row) {
  while (!row.empty()) {
    if (TakeCell(row) == kNotLoggedCell) return true;
  }
  return false;
}

inline std::string_view CellBytes(std::string_view cell) { return cell.substr(kCellHeaderSize); }

inline void AppendCell(std::string& row, std::string_view bytes) {
  AppendBigEndian(row, bytes.size(), kCellHeaderSize);
  row.append(bytes);
}

}  // namespace binlogsync
