#pragma once

#include <atomic>
#include <string>

#include "cli/jobs/job.h"
#include "common/model/error.h"

namespace binlogsync::jobs {

// A failure that trying again would only repeat.
class LimitExceeded : public Error {
 public:
  explicit LimitExceeded(const std::string& cause)
      : Error(
            ErrorCode::kTargetRefused, cause,
            "see rejected_rows in the target's bookkeeping; correct the rows or the table, or raise the error limit") {}
};

// Counts rejected rows against a limit, and against that of a `whole` which they are part of. For any thread.
class Rejections {
 public:
  explicit Rejections(const ErrorLimit& limit, Rejections* whole = nullptr) : limit_(limit), whole_(whole) {}

  void Add(std::uint64_t rows);
  void Remove(std::uint64_t rows);
  [[nodiscard]] std::uint64_t count() const { return count_; }

  // Throws LimitExceeded if there are too many by count. `latest` describes the last.
  void RequireRoom(const std::string& latest) const;

  // The same by fraction, of this part alone.
  void RequireShare(std::uint64_t rows_read) const;
  [[nodiscard]] bool limits_share() const { return limit_.fraction.has_value(); }

  // How many more would pass both checks.
  [[nodiscard]] std::uint64_t Room(std::uint64_t rows_read) const;

 private:
  [[nodiscard]] std::uint64_t RoomByCount() const;
  [[nodiscard]] std::uint64_t MostByShare(std::uint64_t rows_read) const;

  ErrorLimit limit_;
  Rejections* whole_;
  std::atomic<std::uint64_t> count_ = 0;
};

}  // namespace binlogsync::jobs
