#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "snapshot/copy_plan.h"
#include "target/target.h"

namespace binlogsync::snapshot {

// The kind of the records by which the target shows which ranges of a copy it holds.
std::string ReceiptKind(const std::string& copy_id);
std::string ReceiptName(std::size_t table, std::size_t range);

// Copies one range and commits it with its receipt. Counts the rows in `rows_copied` as it goes. After
// kTargetRefused, `source` is still of use, with its read view.
void CopyRange(mysql::Connection& source, BulkLoader& loader, const std::string& copy_id, const CopyPlan& plan,
               std::size_t table, std::size_t range, std::atomic<std::uint64_t>& rows_copied,
               const std::function<void()>& before_commit = {});

}  // namespace binlogsync::snapshot
