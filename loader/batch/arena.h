#pragma once

#include <algorithm>
#include <cstring>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace binlogsync::batch {

// Holds the rows of one batch, of all its tables, and frees them at once.
class Arena {
 public:
  // The copy lives until Clear.
  std::string_view Keep(std::string_view bytes) {
    if (bytes.size() > room_) {
      if (IsAdopted(bytes)) return bytes;
      room_ = std::max(bytes.size(), kBlockBytes);
      next_ = blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(room_)).get();  // NOLINT(*-avoid-c-arrays)
    }
    const std::string_view kept(next_, bytes.size());
    next_ = std::ranges::copy(bytes, next_).out;
    room_ -= bytes.size();
    bytes_ += bytes.size();
    return kept;
  }

  // Takes a large row over, so that Keep need not copy it.
  std::string_view Adopt(std::string row) {
    bytes_ += row.size();
    return adopted_.emplace_back(std::move(row));
  }

  // Counts memory that is held elsewhere for as long.
  void Charge(std::size_t bytes) { bytes_ += bytes; }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  void Clear() { *this = Arena(); }

 private:
  static constexpr std::size_t kBlockBytes = std::size_t{64} << 10;

  [[nodiscard]] bool IsAdopted(std::string_view bytes) const {
    return std::ranges::any_of(adopted_, [&](const std::string& row) { return row.data() == bytes.data(); });
  }

  std::list<std::string> adopted_;
  std::vector<std::unique_ptr<char[]>> blocks_;  // NOLINT(*-avoid-c-arrays)
  char* next_ = nullptr;
  std::size_t room_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace binlogsync::batch
