#pragma once

#include <list>
#include <unordered_map>

#include "target/set_aside_rows.h"

namespace binlogsync {

struct RejectPolicy {
  std::uint64_t limit = 0;
  // Whether rejections are expected. If not, a table that has no rows set aside is written with no second thought, and
  // a rejection ends the transaction.
  bool is_careful = false;
};

// A table together with the rows that are set aside from it: each row is in one of the two, and changes and lookups
// reach it in either. It finds the rows that the target rejects by halving, and sets them aside or throws.
class CarefulWriter final : public TableWriter {
 public:
  using Folds = std::function<const CollationFold&(const std::string& collation)>;

  // Borrows the policy. `folds` is needed for lookups by collation.
  CarefulWriter(Target& target, Layout layout, const RejectPolicy& policy, Folds folds = {});

  RowEncoder& encoder() override { return encoder_; }
  [[nodiscard]] std::string CellFormat(std::size_t column) const override { return table_->CellFormat(column); }
  [[nodiscard]] bool HasColumnsOfItsOwn() const override { return table_->HasColumnsOfItsOwn(); }
  bool RequireRows() override { return table_->RequireRows(); }
  void Apply(const TableDelta& delta) override;
  void Lookup(const RowLookup& lookup, const std::function<bool(std::vector<std::string>&)>& visit) override;

  // Apply in two steps. The second locks others out of setting rows aside, so a long transaction takes it last.
  void Write(const TableDelta& delta);
  [[nodiscard]] SetAsideRows& set_aside() { return set_aside_; }

  // Applies the rows that are set aside once more.
  void Retry();

  // Where the changes come from as of now, and which rows they are of, for when one is rejected.
  void MoveTo(std::string position) { position_ = std::move(position); }
  void Note(std::string_view identity);
  static constexpr std::size_t kNoteBytes = 128;  // The memory that one takes until the next delta.

  [[nodiscard]] bool is_idle() const {
    return !policy_.is_careful && set_aside_.all().empty() && !encoder_.has_made_unfit_cells();
  }

 private:
  TableDelta WithoutSetAside(const TableDelta& delta);
  void Search(TableDelta delta);
  template <class Item, class OnRefusal>
  void Halve(std::vector<Item> TableDelta::*list, std::span<const Item> items, const OnRefusal& on_refusal);
  void Delete(std::span<const std::string_view> keys);
  void Evict(const TableDelta::Update& update, const Refusal& refusal, TableDelta& delta);
  void Uproot(const TableDelta::Update& update, TableDelta& delta);
  void Reject(std::string_view row, const std::string& cause);
  void RejectUnfit(std::string_view row);
  std::string_view Keep(std::string bytes) { return kept_.emplace_back(std::move(bytes)); }
  [[nodiscard]] std::string PositionOf(std::string_view identity) const;
  [[nodiscard]] std::string MatchOf(const RowLookup& lookup, const std::vector<std::string_view>& cells) const;

  RejectStore& store_;
  Layout layout_;
  const RejectPolicy& policy_;
  Folds folds_;
  std::unique_ptr<TableWriter> table_;
  LenientEncoder encoder_;
  SetAsideRows set_aside_;

  // Of the delta at hand.
  bool converging_ = false;
  std::list<std::string> kept_;
  std::string position_;
  std::unordered_map<std::size_t, std::string> noted_;  // From an identity's hash to its position.
};

// The row with the cells of `base` for those that are not logged.
std::string OverlaidRow(std::string_view row, std::string_view base);

// Copies as the target's own BulkLoader does, but more slowly and through a CarefulWriter. It is for rows that met
// `refusal`, which it throws if none of them is at fault.
std::unique_ptr<BulkLoader> OpenCarefulBulkLoader(const Config& config, std::string position, Error refusal);

// TableEditor::Replace, minding the rows of `incoming` that the user's constraints on `table` reject.
void ReplaceCarefully(Target& target, const StandingTable& table, const Layout& incoming, const RejectPolicy& policy,
                      std::string position);

}  // namespace binlogsync
