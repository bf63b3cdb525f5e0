#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "common/model/delta.h"
#include "loader/batch/arena.h"

namespace binlogsync::batch {

// Reduces one table's changes, in source order, to their net effect. Rows and keys are cells (see cells.h), and are
// copied. A table with no key is a multiset, and the "key" of a row is the whole row.
class NetEffect {
 public:
  // With `rows_keep_identity`, for a table that has columns of the user's, a row whose key changes is moved, and a new
  // row never takes over an old one.
  NetEffect(std::vector<std::uint32_t> key, Arena& arena, bool rows_keep_identity = false);
  NetEffect(const NetEffect&) = delete;
  NetEffect& operator=(const NetEffect&) = delete;
  ~NetEffect();

  // While set, the target may already hold the effects of the changes, or of later ones.
  void set_converging(bool converging) { converging_ = converging; }

  // An empty `key` inserts and an empty `row` deletes. An updated row may have cells that are not logged, outside its
  // key. Throws kKeyCollision if a row takes a key that another has.
  void Add(std::string_view key, std::string_view row);

  // What the batch knows of the row that now has this key: nothing if it has not touched it, empty if there is none.
  [[nodiscard]] std::optional<std::string_view> Find(std::string_view key) const;

  [[nodiscard]] bool empty() const;

  // Borrows from the arena, and starts the next batch.
  TableDelta Take();

 private:
  struct Slot;
  struct Slots;

  std::uint32_t SlotOf(std::string_view key, bool exists_in_target);
  void Count(std::string_view row, std::int64_t copies);
  void Place(std::string_view row, std::uint32_t origin);
  std::string_view Overlaid(std::string_view row, std::string_view base);
  [[nodiscard]] std::vector<std::uint32_t> InKeyOrder() const;

  std::vector<std::uint32_t> key_;
  Arena& arena_;
  bool rows_keep_identity_;
  std::unique_ptr<Slots> slots_;
  bool converging_ = false;
  bool was_converging_ = false;
  std::vector<std::string_view> cells_;
  std::string new_key_;
  std::string overlaid_;
};

}  // namespace binlogsync::batch
