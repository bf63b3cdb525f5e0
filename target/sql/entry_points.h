#pragma once

#include "target/kind.h"
#include "target/sql/driver.h"

// A target for any SQL database whose DDL commits by itself. A kind brings a Driver and a Dialect.
namespace binlogsync::sql {

std::unique_ptr<Target> OpenSqlTarget(const Config& config, Connect connect);
std::unique_ptr<BulkLoader> OpenSqlBulkLoader(const Config& config, Connect connect, WriteMode mode);
std::unique_ptr<ReadBack> OpenSqlReadBack(const Config& config, Connect connect);
std::unique_ptr<TargetInspector> OpenSqlInspector(const Config& config, Connect connect);

template <Connect kConnect>
constexpr TargetEntryPoints EntryPointsOver(decltype(TargetEntryPoints::check) check) {
  return {.open_target = [](const Config& config) { return OpenSqlTarget(config, kConnect); },
          .open_bulk_loader = [](const Config& config,
                                 WriteMode mode) { return OpenSqlBulkLoader(config, kConnect, mode); },
          .open_read_back = [](const Config& config) { return OpenSqlReadBack(config, kConnect); },
          .open_inspector = [](const Config& config) { return OpenSqlInspector(config, kConnect); },
          .check = check};
}

}  // namespace binlogsync::sql
