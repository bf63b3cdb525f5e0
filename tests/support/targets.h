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

// An empty place for one pipeline's tables, in a target that does not speak PostgreSQL's protocol.
class Site {
 public:
  virtual ~Site() = default;

  // For the `target` section of a config: its url, and further lines.
  [[nodiscard]] virtual std::string Url() const = 0;
  [[nodiscard]] virtual std::vector<std::string> Settings() const { return {}; }

  // Runs statements in which unqualified names are those of the pipeline's tables. Returns rows as TargetServer::Run.
  virtual std::string Run(const std::string& script) = 0;

  // The first difference from a source database. Empty if there is none.
  virtual std::string DifferenceFrom(MySqlServer& source, const std::string& database) = 0;
};

void PrintTo(const TargetKind& kind, std::ostream* out);

#define SKIP_UNLESS_AVAILABLE(kind) \
  if (!(kind).IsAvailable()) GTEST_SKIP() << "BINLOGSYNC_TEST_GREENPLUM names no Greenplum"

}  // namespace binlogsync::test
