#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "tests/support/servers.h"

// Tests never start Greenplum. BINLOGSYNC_TEST_GREENPLUM names the port of a throwaway cluster on 127.0.0.1 that trusts
// `gpadmin` and `cdc`. The databases made there are dropped again, all but the latest few as the tests go on.
namespace binlogsync::test {

struct TargetKind {
  std::string storage;  // As in a config's `greenplum` section. Empty for PostgreSQL.

  // For suites that run on PostgreSQL unless BINLOGSYNC_TEST_STORAGE is heap, row or column.
  static TargetKind FromEnvironment();

  [[nodiscard]] bool is_greenplum() const { return !storage.empty(); }
  [[nodiscard]] bool IsAvailable() const;
  [[nodiscard]] std::string Name() const { return is_greenplum() ? "greenplum_" + storage : "postgres"; }
  [[nodiscard]] TargetServer& server() const;

  // Lines for the `target` section of a config.
  [[nodiscard]] std::vector<std::string> Settings() const;
};

void PrintTo(const TargetKind& kind, std::ostream* out);

#define SKIP_UNLESS_AVAILABLE(kind) \
  if (!(kind).IsAvailable()) GTEST_SKIP() << "BINLOGSYNC_TEST_GREENPLUM names no Greenplum"

}  // namespace binlogsync::test
