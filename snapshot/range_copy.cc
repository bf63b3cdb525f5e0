#include "snapshot/range_copy.h"

#include <fmt/core.h>

#include "common/service/failpoint.h"
#include "common/service/metrics.h"
#include "snapshot/row_buffer.h"
#include "snapshot/table_reader.h"

namespace binlogsync::snapshot {

std::string ReceiptKind(const std::string& copy_id) { return "ranges of " + copy_id; }

std::string ReceiptName(std::size_t table, std::size_t range) { return fmt::format("{}.{}", table, range); }

void CopyRange(mysql::Connection& source, BulkLoader& loader, const std::string& copy_id, const CopyPlan& plan,
               std::size_t table, std::size_t range, std::atomic<std::uint64_t>& rows_copied,
               const std::function<void()>& before_commit) {
  const TableCopy& copy = plan.tables[table];
  RowEncoder& encoder = loader.Begin(copy.into, ReceiptKind(copy_id), ReceiptName(table, range));
  const metrics::Labels labels{{"table", copy.definition.name.ToString()}};
  RowBuffer buffer(encoder, [&](auto rows, auto altered) {
    loader.Write(rows);
    if (!altered.empty()) loader.RecordAltered(altered);
    rows_copied += rows.size();
    metrics::Count(metrics::kCopiedRows, labels, rows.size());
    if (!altered.empty()) metrics::Count(metrics::kAlteredValues, labels, altered.size());
  });
  std::optional<Error> refusal;
  ReadRows(source, copy.definition, copy.into, copy.ranges[range], [&](std::span<const Value> values) {
    if (refusal) return;
    try {
      buffer.Add(values);
      if (buffer.full()) buffer.Flush();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kTargetRefused) throw;
      refusal = error;
    }
  });
  if (refusal) throw Error(*refusal);
  buffer.Flush();
  failpoint::Pass("copy.before_range_commit");
  if (before_commit) before_commit();
  loader.Commit();
  failpoint::Pass("copy.after_range_commit");
}

}  // namespace binlogsync::snapshot
