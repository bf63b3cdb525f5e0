#include "loader/batch/net_effect.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

#include "common/model/cells.h"
#include "common/model/error.h"

namespace binlogsync::batch {
namespace {

constexpr std::uint32_t kNoOrigin = UINT32_MAX;
constexpr std::size_t kSlotOverhead = 128;  // The slot, its entry in the map, and its place in the delta.

// Orders most keys as the target's index does, which is all that locality needs.
std::uint64_t LeadingBytes(std::string_view key) {
  const std::string_view bytes = CellBytes(TakeCell(key)).substr(0, 8);
  return bytes.empty() ? 0 : Cursor(bytes).BigEndian(bytes.size()) << (64 - 8 * bytes.size());
}

}  // namespace

// One key, from before the batch to its end.
struct NetEffect::Slot {
  std::string_view key;
  std::string_view row;              // Empty while no row has the key.
  std::int64_t copies = 0;           // In a multiset: added less removed.
  std::uint32_t origin = kNoOrigin;  // The slot whose row in the target `row` continues, if that matters.
  bool exists_in_target = false;
};

struct NetEffect::Slots {
  std::vector<Slot> all;
  boost::unordered_flat_map<std::string_view, std::uint32_t, std::hash<std::string_view>> by_key;
};

NetEffect::NetEffect(std::vector<std::uint32_t> key, Arena& arena, bool rows_keep_identity)
    : key_(std::move(key)), arena_(arena), rows_keep_identity_(rows_keep_identity), slots_(std::make_unique<Slots>()) {}

NetEffect::~NetEffect() = default;

bool NetEffect::empty() const { return slots_->all.empty(); }

std::uint32_t NetEffect::SlotOf(std::string_view key, bool exists_in_target) {
  if (const auto found = slots_->by_key.find(key); found != slots_->by_key.end()) return found->second;
  const auto place = static_cast<std::uint32_t>(slots_->all.size());
  slots_->all.push_back({.key = arena_.Keep(key), .exists_in_target = exists_in_target});
  slots_->by_key.emplace(slots_->all.back().key, place);
  arena_.Charge(kSlotOverhead);
  return place;
}

void NetEffect::Count(std::string_view row, std::int64_t copies) {
  if (row.empty()) return;
  slots_->all[SlotOf(row, /*exists_in_target=*/false)].copies += copies;
  arena_.Charge(row.size());  // Each copy is sent on its own.
}

void NetEffect::Add(std::string_view key, std::string_view row) {
  was_converging_ = was_converging_ || converging_;
  if (key_.empty()) {
    Count(key, -1);
    Count(row, 1);
    return;
  }
  std::uint32_t origin = kNoOrigin;
  if (!key.empty()) {
    const std::size_t known = slots_->all.size();
    const std::uint32_t place = SlotOf(key, /*exists_in_target=*/true);
    Slot& slot = slots_->all[place];
    const std::string_view was = std::exchange(slot.row, {});
    const std::uint32_t was_from = std::exchange(slot.origin, kNoOrigin);
    const bool is_untouched = place == known;
    if (rows_keep_identity_ && !converging_) origin = is_untouched ? place : was_from;
    if (HasUnloggedCell(row)) {
      if (!is_untouched && was.empty()) return;  // There is no row to take the missing cells from.
      if (!is_untouched) row = Overlaid(row, was);
      if (HasUnloggedCell(row)) origin = is_untouched ? place : was_from;
    }
  }
  if (!row.empty()) Place(row, origin);
}

void NetEffect::Place(std::string_view row, std::uint32_t origin) {
  std::string_view key;
  if (key_.size() == 1 && key_[0] == 0) {
    std::string_view rest = row;
    key = TakeCell(rest);
  } else {
    SplitCells(row, cells_);
    new_key_.clear();
    for (const std::uint32_t place : key_) new_key_ += cells_[place];
    key = new_key_;
  }
  Slot& slot = slots_->all[SlotOf(key, /*exists_in_target=*/converging_)];
  if (!slot.row.empty() && !converging_) throw Error(ErrorCode::kKeyCollision, "two rows would have one key");
  slot.row = arena_.Keep(row);
  slot.origin = origin;
}

std::string_view NetEffect::Overlaid(std::string_view row, std::string_view base) {
  overlaid_.clear();
  while (!row.empty()) {
    const std::string_view cell = TakeCell(row);
    const std::string_view under = TakeCell(base);
    overlaid_ += cell == kNotLoggedCell ? under : cell;
  }
  return overlaid_;
}

std::optional<std::string_view> NetEffect::Find(std::string_view key) const {
  const auto found = slots_->by_key.find(key);
  return found == slots_->by_key.end() ? std::nullopt : std::optional(slots_->all[found->second].row);
}

std::vector<std::uint32_t> NetEffect::InKeyOrder() const {
  const std::vector<Slot>& slots = slots_->all;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> ranked;
  ranked.reserve(slots.size());
  for (std::uint32_t place = 0; place < slots.size(); ++place)
    ranked.emplace_back(LeadingBytes(slots[place].key), place);
  const auto before = [&slots](const auto& one, const auto& other) {
    return one.first != other.first ? one.first < other.first : slots[one.second].key < slots[other.second].key;
  };
  if (!key_.empty() && !std::ranges::is_sorted(ranked, before)) std::ranges::sort(ranked, before);
  std::vector<std::uint32_t> order;
  order.reserve(ranked.size());
  for (const auto& [leading, place] : ranked) order.push_back(place);
  return order;
}

TableDelta NetEffect::Take() {
  std::vector<Slot>& slots = slots_->all;
  TableDelta delta{.converging = std::exchange(was_converging_, false)};
  // A row that moves to another key leaves its own free.
  for (std::uint32_t place = 0; place < slots.size(); ++place) {
    const std::uint32_t origin = slots[place].origin;
    if (origin == kNoOrigin || origin == place) continue;
    slots[origin].exists_in_target = false;
    delta.patches_move_rows = true;
  }
  for (const std::uint32_t place : InKeyOrder()) {
    const Slot& slot = slots[place];
    if (slot.copies < 0) delta.surplus.push_back({slot.key, -slot.copies});
    for (std::int64_t copy = 0; copy < slot.copies; ++copy) delta.inserted.push_back(slot.key);

    const bool is_moved = slot.origin != kNoOrigin && slot.origin != place;
    const bool is_new = slot.origin == kNoOrigin && rows_keep_identity_ && !delta.converging;
    const bool stays = slot.exists_in_target && !slot.row.empty() && !is_moved && !is_new;
    if (slot.exists_in_target && !stays) delta.deleted.push_back(slot.key);
    if (is_moved || (slot.origin == place && HasUnloggedCell(slot.row))) {
      delta.patched.push_back({slots[slot.origin].key, slot.row});
    } else if (!slot.row.empty()) {
      (stays ? delta.updated : delta.inserted).push_back(slot.row);
    }
  }
  *slots_ = Slots();
  return delta;
}

}  // namespace binlogsync::batch
