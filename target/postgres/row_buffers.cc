#include "target/postgres/row_buffers.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "common/model/cells.h"

namespace binlogsync::postgres {
namespace {

constexpr std::size_t kArrayHeaderSize = 20;
constexpr std::size_t kStatementBytes = std::size_t{1} << 20;

// A cell of real[] as a cell of its text.
std::string VectorAsText(std::string_view cell) {
  Cursor in(CellBytes(cell));
  std::string text = "{";
  if (in.rest().size() > kArrayHeaderSize)
    in.Take(kArrayHeaderSize);
  else
    in.Take(in.rest().size());
  while (!in.empty()) {
    in.Take(kCellHeaderSize);
    const auto element = std::bit_cast<float>(static_cast<std::uint32_t>(in.BigEndian(sizeof(float))));
    text += fmt::format("{}{}", element, in.empty() ? "" : ",");
  }
  std::string as_text;
  AppendCell(as_text, text + "}");
  return as_text;
}

}  // namespace

ColumnArrays::ColumnArrays(const BoundTable& table, const Places& places) {
  for (const std::uint32_t place : places) AddColumn(table.columns[place].wire);
}

ColumnArrays::ColumnArrays(const std::vector<Wire>& wires) {
  for (const Wire& wire : wires) AddColumn(wire);
}

void ColumnArrays::AddColumn(const Wire& wire) {
  wires_.push_back(ArrayElementWire(wire));
  nested_.push_back(wires_.back() != wire);
  arrays_.emplace_back(kArrayHeaderSize, '\0');
}

void ColumnArrays::Add(std::string_view cells) {
  bytes_ += cells.size();
  while (!cells.empty()) {
    const std::string_view cell = TakeCell(cells);
    std::string& array = arrays_[next_column_];
    if (cell == kNotLoggedCell || cell == kNullCell) {
      array += kNullCell;
    } else if (nested_[next_column_]) {
      array += VectorAsText(cell);
    } else {
      array += cell;
    }
    if (++next_column_ == arrays_.size()) {
      next_column_ = 0;
      ++rows_;
    }
  }
}

bool ColumnArrays::full() const { return bytes_ >= kStatementBytes; }

std::vector<std::string> ColumnArrays::Take() {
  for (std::size_t column = 0; column < arrays_.size(); ++column) {
    // Dimensions, whether there may be NULLs, the element type, the length, the first subscript.
    std::string header;
    for (const std::size_t word :
         {std::size_t{1}, std::size_t{1}, std::size_t{wires_[column].oid}, rows_, std::size_t{1}}) {
      AppendBigEndian(header, word, 4);
    }
    std::ranges::copy(header, arrays_[column].begin());
    arrays_[column].shrink_to_fit();
  }
  rows_ = bytes_ = 0;
  return std::exchange(arrays_, std::vector(arrays_.size(), std::string(kArrayHeaderSize, '\0')));
}

std::string ColumnArrays::TakeAsCopy() {
  std::string data(kCopyHeader);
  data.reserve(data.size() + bytes_ + 2 * rows_ + kCopyTrailer.size());
  std::vector<std::string_view> rests;
  for (const std::string& array : arrays_) rests.push_back(std::string_view(array).substr(kArrayHeaderSize));
  for (; rows_ > 0; --rows_) {
    AppendBigEndian(data, rests.size(), 2);
    for (std::string_view& rest : rests) data += TakeCell(rest);
  }
  data += kCopyTrailer;
  bytes_ = 0;
  arrays_ = std::vector(arrays_.size(), std::string(kArrayHeaderSize, '\0'));
  return data;
}

bool CanCopyInto(const BoundTable& table) { return std::ranges::none_of(table.columns, &BoundColumn::needs_cast); }

void AppendCopyRows(const BoundTable& table, std::span<const std::string_view> rows, std::string& out) {
  std::size_t size = out.size();
  for (const std::string_view row : rows) size += 2 + row.size();
  out.reserve(size);
  for (const std::string_view row : rows) {
    AppendBigEndian(out, table.columns.size(), 2);
    out += row;
  }
}

}  // namespace binlogsync::postgres
