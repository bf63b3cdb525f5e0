#include "snapshot/range_copy.h"

#include <fmt/core.h>

#include "snapshot/table_reader.h"

namespace binlogsync::snapshot {
namespace {

constexpr std::size_t kWriteBytes = std::size_t{256} << 10;
constexpr std::size_t kMostAlteredValues = 4096;

// Gathers encoded rows, and writes them in pieces that stay in the processor's cache.
class RangeBuffer {
 public:
  RangeBuffer(BulkLoader& loader, RowEncoder& encoder, std::atomic<std::uint64_t>& rows_copied)
      : loader_(loader), encoder_(encoder), rows_copied_(rows_copied) {}

  void Add(std::span<const Value> values) {
    encoder_.EncodeRow(values, cells_, &altered_);
    ends_.push_back(cells_.size());
    if (cells_.size() >= kWriteBytes || altered_.size() >= kMostAlteredValues) Write();
  }

  void Write() {
    rows_.clear();
    std::size_t start = 0;
    for (const std::size_t end : ends_) {
      rows_.push_back(std::string_view(cells_).substr(start, end - start));
      start = end;
    }
    if (!rows_.empty()) loader_.Write(rows_);
    if (!altered_.empty()) loader_.RecordAltered(altered_);
    rows_copied_ += rows_.size();
    cells_.clear();
    ends_.clear();
    altered_.clear();
  }

 private:
  BulkLoader& loader_;
  RowEncoder& encoder_;
  std::atomic<std::uint64_t>& rows_copied_;
  std::string cells_;
  std::vector<std::size_t> ends_;
  std::vector<std::string_view> rows_;
  std::vector<AlteredValue> altered_;
};

}  // namespace

std::string ReceiptKind(const std::string& copy_id) { return "ranges of " + copy_id; }

std::string ReceiptName(std::size_t table, std::size_t range) { return fmt::format("{}.{}", table, range); }

void CopyRange(mysql::Connection& source, BulkLoader& loader, const std::string& copy_id, const CopyPlan& plan,
               std::size_t table, std::size_t range, std::atomic<std::uint64_t>& rows_copied) {
  const TableCopy& copy = plan.tables[table];
  RangeBuffer buffer(loader, loader.Begin(copy.into, ReceiptKind(copy_id), ReceiptName(table, range)), rows_copied);
  ReadRows(source, copy.definition, copy.into, copy.ranges[range],
           [&buffer](std::span<const Value> values) { buffer.Add(values); });
  buffer.Write();
  loader.Commit();
}

}  // namespace binlogsync::snapshot
