#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/mysql/connection.h"
#include "tests/support/pipeline.h"
#include "tests/support/servers.h"

namespace binlogsync::test {

inline constexpr std::uint64_t kMegabyte = std::uint64_t{1} << 20;

// What a process holds and has used, by /proc.
struct Usage {
  double cpu_seconds = 0;
  std::uint64_t peak_bytes = 0;
  std::uint64_t resident_bytes = 0;
  std::uint64_t descriptors = 0;
  std::uint64_t threads = 0;
};

Usage UsageOf(pid_t process);

// Zero if the variable is not set.
std::uint64_t NumberInEnvironment(const char* name);

bool IsLongForm();

std::string NameOf(Daemon daemon);

// `pattern` once for each number below `count`.
std::string ForEach(std::uint64_t count, std::string_view pattern);

// SQL that sets @noise to a megabyte that does not compress.
std::string SetNoise();

// A new source database, staging and target, on servers with default limits, and a pipeline between them.
class Rig {
 public:
  explicit Rig(Flavour flavour = Flavour::kMariaDb);
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  std::string Source(std::string_view script) { return source.Run(script, database); }
  [[nodiscard]] mysql::Connection ConnectToSource() const;
  // Unqualified names are in the schema that the tables go to.
  std::string Target(const std::string& script);
  [[nodiscard]] std::uint64_t StagingBytes() const;
  // What the loader serves at `path`.
  [[nodiscard]] Outcome Get(std::string_view path) const;

  // Makes batches small and the bound on memory tight, so that a small input can show growth.
  void Tighten();

  // Until the target holds all that the source has, however long the pipeline works on it.
  void Wait();

  // Waits, and records what the daemons have used since they started or were last measured. Fails the test if one
  // went over the promised memory.
  void Measure(const std::string& step, std::uint64_t largest_row = 0);
  void Measure(const std::string& step, Daemon daemon, std::uint64_t largest_row = 0);

  // Fails the test unless both sides have the same number of rows and the same sum of their hashes. The columns are
  // numbers or text; `bytes` names one more, of a binary type. `source_table` may stand in for the source's table.
  void ExpectEqual(const std::string& table, const std::string& columns, const std::string& bytes = "",
                   const std::string& source_table = "", const std::string& source_setup = "");

  MySqlServer& source;
  PostgresServer& postgres;
  std::string database;
  std::string target;
  std::string staging;
  std::uint16_t http_port;
  PipelineSettings settings;
  Pipeline pipeline;
  std::map<std::string, double> cpu_seconds;  // By step and process.

 private:
  void MeasureTarget(const std::string& step);
  double CpuSince(pid_t process, const Usage& now);

  std::uint64_t most_bytes_ = 128 * kMegabyte;
  std::map<pid_t, double> cpu_measured_;
};

// Runs the scenario at its quick size. With BINLOGSYNC_BOUNDS, a percentage of the full size, it runs at a tenth of
// that size and at that size, and the test fails if CPU time grew faster than the size.
void AtEachSize(std::uint64_t quick, std::uint64_t full, const std::function<void(Rig&, std::uint64_t)>& scenario,
                Flavour flavour = Flavour::kMariaDb);

}  // namespace binlogsync::test
