#include "target/careful_writer.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "common/model/cells.h"
#include "common/model/error.h"

namespace binlogsync {
namespace {

constexpr const char* kRemedyForDeletion = "remove what keeps the row from being deleted in the target";

}  // namespace

std::string OverlaidRow(std::string_view row, std::string_view base) {
  std::string whole;
  while (!row.empty()) {
    const std::string_view cell = TakeCell(row);
    const std::string_view under = TakeCell(base);
    whole += cell == kNotLoggedCell ? under : cell;
  }
  return whole;
}

CarefulWriter::CarefulWriter(Target& target, Layout layout, const RejectPolicy& policy, Folds folds)
    : store_(target.rejects()),
      layout_(std::move(layout)),
      policy_(policy),
      folds_(std::move(folds)),
      table_(target.Open(layout_)),
      encoder_(table_->encoder(), layout_),
      set_aside_(store_, layout_, *table_, encoder_, policy.limit) {}

void CarefulWriter::Note(std::string_view identity) { noted_[std::hash<std::string_view>()(identity)] = position_; }

// The rows of a copy or of a foreign key action are not noted one by one.
std::string CarefulWriter::PositionOf(std::string_view identity) const {
  const auto found = noted_.find(std::hash<std::string_view>()(identity));
  return found == noted_.end() ? position_ : found->second;
}

void CarefulWriter::Apply(const TableDelta& delta) {
  if (is_idle()) return table_->Apply(delta);
  Write(delta);
  set_aside_.Store();
}

void CarefulWriter::Write(const TableDelta& delta) {
  converging_ = delta.converging;
  TableDelta rest = WithoutSetAside(delta);
  for (const std::string_view row : rest.inserted) {
    if (HasUnfitCell(row)) RejectUnfit(row);
  }
  std::erase_if(rest.inserted, HasUnfitCell);
  if (store_.Attempt([&] { table_->Apply(rest); })) Search(std::move(rest));
  kept_.clear();
  noted_.clear();
}

void CarefulWriter::Retry() {
  TableDelta delta;
  while (!set_aside_.all().empty()) {
    const std::string identity = set_aside_.all().begin()->first;
    MoveTo(set_aside_.all().begin()->second.position);
    Note(identity);
    delta.inserted.push_back(Keep(*set_aside_.Take(identity)));
  }
  if (delta.inserted.empty()) return;
  Write(delta);
  set_aside_.Store();
}

// Takes out of those set aside each row that changes, which makes it a new row for the table. Only new rows are left
// with unfit cells.
TableDelta CarefulWriter::WithoutSetAside(const TableDelta& delta) {
  TableDelta rest{.patches_move_rows = delta.patches_move_rows, .converging = delta.converging};
  for (const std::string_view key : delta.deleted) {
    if (!set_aside_.Take(key) && !HasUnfitCell(key)) rest.deleted.push_back(key);
  }
  for (TableDelta::Surplus surplus : delta.surplus) {
    while (surplus.copies > 0 && set_aside_.Take(surplus.row)) --surplus.copies;
    if (surplus.copies > 0 && !HasUnfitCell(surplus.row)) rest.surplus.push_back(surplus);
  }
  for (const TableDelta::Update& patch : delta.patched) {
    if (const std::optional<std::string> base = set_aside_.Take(patch.key)) {
      rest.inserted.push_back(Keep(OverlaidRow(patch.row, *base)));
    } else if (!HasUnfitCell(patch.key)) {
      HasUnfitCell(patch.row) ? Uproot(patch, rest) : rest.patched.push_back(patch);
    }
  }
  for (const std::string_view row : delta.updated) {
    const std::string key = set_aside_.IdentityOf(row);
    if (set_aside_.Take(key) || HasUnfitCell(key)) {
      rest.inserted.push_back(row);
    } else {
      HasUnfitCell(row) ? Uproot({Keep(key), row}, rest) : rest.updated.push_back(row);
    }
  }
  rest.inserted.insert(rest.inserted.end(), delta.inserted.begin(), delta.inserted.end());
  return rest;
}

// Turns an update, which is not yet applied, into a deletion and a whole new row.
void CarefulWriter::Uproot(const TableDelta::Update& update, TableDelta& delta) {
  delta.deleted.push_back(update.key);
  if (!HasUnloggedCell(update.row)) return delta.inserted.push_back(update.row);
  RowLookup lookup{.by = layout_.key, .values = {update.key}};
  lookup.wanted.resize(layout_.columns.size());
  std::iota(lookup.wanted.begin(), lookup.wanted.end(), 0);
  table_->Lookup(lookup, [&](std::vector<std::string>& page) {
    if (!page.empty()) delta.inserted.push_back(Keep(OverlaidRow(update.row, page[0])));
    return false;
  });
}

template <class Item, class OnRefusal>
void CarefulWriter::Halve(std::vector<Item> TableDelta::*list, std::span<const Item> items,
                          const OnRefusal& on_refusal) {
  if (items.empty()) return;
  TableDelta part{.converging = converging_};
  (part.*list).assign(items.begin(), items.end());
  const std::optional<Refusal> refusal = store_.Attempt([&] { table_->Apply(part); });
  if (!refusal) return;
  if (items.size() == 1) return on_refusal(items[0], *refusal);
  Halve(list, items.first(items.size() / 2), on_refusal);
  Halve(list, items.subspan(items.size() / 2), on_refusal);
}

// Applies all of a delta that was refused, bar the rows at fault.
void CarefulWriter::Search(TableDelta delta) {
  using Update = TableDelta::Update;
  Delete(std::exchange(delta.deleted, {}));
  Halve<TableDelta::Surplus>(&TableDelta::surplus, delta.surplus, [&](const auto& surplus, const Refusal& refusal) {
    throw set_aside_.Stop(surplus.row, PositionOf(surplus.row), refusal.cause, kRemedyForDeletion);
  });
  if (delta.patches_move_rows) {
    // Rows that trade keys cannot go one by one.
    TableDelta moves{.patches_move_rows = true, .converging = converging_};
    const auto moves_row = [&](const Update& patch) { return set_aside_.IdentityOf(patch.row) != patch.key; };
    std::ranges::copy_if(delta.patched, std::back_inserter(moves.patched), moves_row);
    std::erase_if(delta.patched, moves_row);
    if (store_.Attempt([&] { table_->Apply(moves); })) {
      for (const Update& move : moves.patched) Uproot(move, delta);
      Delete(std::exchange(delta.deleted, {}));
    }
  }
  Halve<Update>(&TableDelta::patched, delta.patched,
                [&](const Update& patch, const Refusal& refusal) { Evict(patch, refusal, delta); });
  Halve<std::string_view>(&TableDelta::updated, delta.updated, [&](std::string_view row, const Refusal& refusal) {
    Evict({Keep(set_aside_.IdentityOf(row)), row}, refusal, delta);
  });
  Halve<std::string_view>(&TableDelta::inserted, delta.inserted,
                          [&](std::string_view row, const Refusal& refusal) { Reject(row, refusal.cause); });
}

void CarefulWriter::Delete(std::span<const std::string_view> keys) {
  Halve(&TableDelta::deleted, keys, [&](std::string_view key, const Refusal& refusal) {
    throw set_aside_.Stop(key, PositionOf(key), refusal.cause, kRemedyForDeletion);
  });
}

// The table keeps no outdated version of a row whose update it refused. Rows that trade unique values are refused one
// by one, so they come back last, as new rows.
void CarefulWriter::Evict(const TableDelta::Update& update, const Refusal& refusal, TableDelta& delta) {
  TableDelta uprooted;
  Uproot(update, uprooted);
  for (const std::string_view row : uprooted.inserted) {
    refusal.is_conflict ? delta.inserted.push_back(row) : Reject(row, refusal.cause);
  }
  Delete(uprooted.deleted);
}

void CarefulWriter::Reject(std::string_view row, const std::string& cause) {
  set_aside_.Add(row, PositionOf(set_aside_.IdentityOf(row)), cause);
}

void CarefulWriter::RejectUnfit(std::string_view row) {
  std::string cause;
  std::string_view rest = row;
  try {
    for (std::uint32_t column = 0; !rest.empty(); ++column) {
      if (const auto unfit = UnfitContents(TakeCell(rest))) encoder_.Refit(column, *unfit);
    }
  } catch (const Error& error) {
    cause = error.what();
  }
  Reject(row, cause);
}

std::string CarefulWriter::MatchOf(const RowLookup& lookup, const std::vector<std::string_view>& cells) const {
  std::string match;
  for (const std::uint32_t place : lookup.by) {
    if (lookup.by_collation && CellFormat(place) == "text" && cells[place] != kNullCell) {
      AppendCell(match, folds_(layout_.columns[place].source.collation).Apply(CellBytes(cells[place])));
    } else {
      match += cells[place];
    }
  }
  return match;
}

void CarefulWriter::Lookup(const RowLookup& lookup, const std::function<bool(std::vector<std::string>&)>& visit) {
  const std::unordered_set<std::string_view> values(lookup.values.begin(), lookup.values.end());
  std::vector<std::string> aside;
  std::vector<std::string_view> cells;
  for (const auto& [identity, row] : set_aside_.all()) {
    SplitCells(row.cells, cells);
    if (!values.contains(MatchOf(lookup, cells))) continue;
    std::string& found = aside.emplace_back();
    for (std::uint32_t place = 0; place < cells.size(); ++place) {
      found += std::ranges::binary_search(lookup.wanted, place) ? cells[place] : kNotLoggedCell;
    }
  }
  RowLookup fitting = lookup;
  std::erase_if(fitting.values, HasUnfitCell);
  // There is always a first page.
  table_->Lookup(fitting, [&](std::vector<std::string>& page) {
    std::ranges::move(std::exchange(aside, {}), std::back_inserter(page));
    return visit(page);
  });
}

}  // namespace binlogsync
