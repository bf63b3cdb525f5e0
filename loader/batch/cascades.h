#pragma once

#include <span>

#include "loader/batch/links.h"
#include "loader/batch/simulation.h"

namespace binlogsync::batch {

// Performs the foreign key actions that the binlog leaves out, by turning them into changes of the child rows.
//
// From the first change that may set one off, changes are held back in order. Resolve then simulates them, looks up in
// one go all the rows that the simulation lacked, and repeats, so the lookups grow with the depth of the cascades and
// not with their number.
class Cascades {
 public:
  // `flush` makes lookups see all that was emitted. About `most_rows` of the target's rows are in memory at a time.
  Cascades(std::function<void()> flush, std::size_t most_rows) : flush_(std::move(flush)), most_rows_(most_rows) {}

  // Whether the change may set off an action. Rows are whole; either is empty where there is none.
  bool MayCascade(const LinkedTable& table, std::string_view before, std::string_view after);

  void Add(const LinkedTable& table, std::string_view before, std::string_view after, bool may_cascade);

  // Emits the changes that are held, with their effects.
  void Resolve();

  [[nodiscard]] bool holds_changes() const { return !held_.empty(); }

  // Whether it is time to resolve.
  [[nodiscard]] bool full() const;

 private:
  struct Held {
    const LinkedTable* table = nullptr;
    std::string before;
    std::string after;
    bool cascades = false;
  };

  void Resolve(std::span<const Held> changes);
  bool ResolveInMemory(std::span<const Held> changes);
  void ResolveInPages(const Held& change);
  bool Learn(const Question& question, const std::set<std::string>& values, Facts& facts, std::size_t& weight) const;

  std::function<void()> flush_;
  std::size_t most_rows_;
  std::vector<Held> held_;
  std::size_t held_weight_ = 0;
  Cells before_;
  Cells after_;
};

}  // namespace binlogsync::batch
