#include "snapshot/row_buffer.h"

namespace binlogsync::snapshot {
namespace {

constexpr std::size_t kWriteBytes = std::size_t{256} << 10;
constexpr std::size_t kMostAlteredValues = 4096;

}  // namespace

void RowBuffer::Add(std::span<const Value> values) {
  const std::size_t had_altered = altered_.size();
  try {
    encoder_.EncodeRow(values, cells_, &altered_);
  } catch (...) {
    cells_.resize(ends_.empty() ? 0 : ends_.back());
    altered_.resize(had_altered);
    throw;
  }
  ends_.push_back(cells_.size());
}

bool RowBuffer::full() const { return cells_.size() >= kWriteBytes || altered_.size() >= kMostAlteredValues; }

void RowBuffer::Flush() {
  rows_.clear();
  std::size_t start = 0;
  for (const std::size_t end : ends_) {
    rows_.push_back(std::string_view(cells_).substr(start, end - start));
    start = end;
  }
  if (!rows_.empty()) write_(rows_, altered_);
  cells_.clear();
  ends_.clear();
  altered_.clear();
}

}  // namespace binlogsync::snapshot
