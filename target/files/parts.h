#pragma once

#include "target/files/session.h"
#include "target/target.h"

// The pieces of the target. Those that are given a session work in its transaction.
namespace binlogsync::files {

// Marks the source tables whose rows the state keeps from their next copy on, by TableName::ToString.
inline constexpr std::string_view kKeepRecords = "keep rows";

std::unique_ptr<TableEditor> MakeTableEditor(Session& session);
std::unique_ptr<TableWriter> OpenTableWriter(Session& session, const Layout& table);
std::unique_ptr<RejectStore> MakeRejectStore(Session& session);
std::unique_ptr<BulkLoader> OpenFilesBulkLoader(const Config& config, WriteMode mode);

}  // namespace binlogsync::files
