#include "cli/jobs/rejections.h"

#include <fmt/core.h>

#include <algorithm>

namespace binlogsync::jobs {

void Rejections::Add(std::uint64_t rows) {
  count_ += rows;
  if (whole_ != nullptr) whole_->Add(rows);
}

void Rejections::Remove(std::uint64_t rows) {
  count_ -= rows;
  if (whole_ != nullptr) whole_->Remove(rows);
}

void Rejections::RequireRoom(const std::string& latest) const {
  if (limit_.rows && count_ > *limit_.rows) {
    throw LimitExceeded(
        fmt::format("more rows are rejected than the error limit of {} allows; {}", *limit_.rows, latest));
  }
  if (whole_ != nullptr) whole_->RequireRoom(latest);
}

std::uint64_t Rejections::MostByShare(std::uint64_t rows_read) const {
  constexpr double kRoundingError = 1e-6;  // 0.29 times 100 falls short of 29.
  return static_cast<std::uint64_t>(limit_.fraction.value_or(1) * static_cast<double>(rows_read) + kRoundingError);
}

void Rejections::RequireShare(std::uint64_t rows_read) const {
  if (!limit_.fraction || count_ <= MostByShare(rows_read)) return;
  throw LimitExceeded(fmt::format("{} of {} rows are rejected, which is more than the error limit of {:g}%", count(),
                                  rows_read, *limit_.fraction * 100));
}

std::uint64_t Rejections::RoomByCount() const {
  const std::uint64_t most = limit_.rows.value_or(UINT64_MAX);
  return std::min(most - std::min(most, count()), whole_ == nullptr ? UINT64_MAX : whole_->RoomByCount());
}

std::uint64_t Rejections::Room(std::uint64_t rows_read) const {
  const std::uint64_t most = MostByShare(rows_read);
  return std::min(RoomByCount(), most - std::min(most, count()));
}

}  // namespace binlogsync::jobs
