#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/model/error.h"
#include "common/model/value.h"
#include "common/staging/segment.h"

namespace binlogsync::test {

using Lines = std::vector<std::string>;

// As the source prints it, but bytes in upper-case hex, "?" for a column that is not logged, and patches spelled out.
std::string PrintValue(const Value& value, const LoggedColumn& column);

// Reads segments as the loader does, and fails the test where they break the contract of segment.h.
struct Transcript {
  void Read(const staging::Segment& segment);

  // "begin", "insert t 1|2", "update t 1|2 -> 1|3", "delete t 1|3", "statement DROP TABLE t" and "gap".
  Lines lines;
  std::vector<TransactionStart> starts;
  std::vector<SessionContext> sessions;
  std::vector<TableShape> shapes;
  std::vector<bool> unlogged_cascades;
  std::optional<ResumePoint> end;
  bool is_within_transaction = false;
  std::size_t largest_segment = 0;
};

// What `action` throws.
std::optional<Error> ErrorOf(const std::function<void()>& action);
std::optional<ErrorCode> CodeOf(const std::function<void()>& action);

}  // namespace binlogsync::test
