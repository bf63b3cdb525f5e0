#include <fmt/core.h>

#include "common/model/cells.h"
#include "common/model/error.h"
#include "target/careful_writer.h"
#include "target/files/kept_rows.h"
#include "target/files/parts.h"

namespace binlogsync::files {
namespace {

class FilesTableWriter final : public TableWriter {
 public:
  FilesTableWriter(Session& session, const Layout& layout)
      : session_(session),
        layout_(layout),
        entry_(session.state().Get(layout)),
        encoder_(MakeEncoder(layout, session.style())) {
    if (entry_.visibility == Entry::Visibility::kUnshown) session_.Show(entry_, layout);
    if (entry_.visibility == Entry::Visibility::kShown) session_.Release(entry_);
    if (entry_.visibility != Entry::Visibility::kSilent) printer_ = session.NewPrinter(entry_.Shown(layout));
    if (entry_.is_kept) kept_.emplace(session.state(), entry_, layout);
  }

  RowEncoder& encoder() override { return *encoder_; }
  [[nodiscard]] bool HasColumnsOfItsOwn() const override { return false; }
  [[nodiscard]] std::string CellFormat(std::size_t column) const override {
    return CellFormatOf(layout_.columns[column]);
  }

  bool RequireRows() override {
    if (kept_) return true;
    session_.state().Put(kKeepRecords, layout_.source.ToString(), "");
    if (entry_.has_rows) return false;
    entry_.is_kept = true;
    session_.state().Save(entry_);
    kept_.emplace(session_.state(), entry_, layout_).Create();
    return true;
  }

  void Apply(const TableDelta& delta) override {
    if (kept_) session_.state().database().Begin();
    if (!std::exchange(entry_.has_rows, true)) session_.state().Save(entry_);
    const Change update = delta.converging ? Change::kUpsert : Change::kUpdate;
    const Change insert = delta.converging && !layout_.key.empty() ? Change::kUpsert : Change::kInsert;
    for (const std::string_view key : delta.deleted) Delete(key);
    for (const TableDelta::Surplus& surplus : delta.surplus) {
      if (kept_) kept_->RemoveCopies(surplus.row, surplus.copies);
      for (std::int64_t copy = 0; copy < surplus.copies; ++copy) Print(Change::kDelete, {&surplus.row, 1});
    }
    if (!delta.patched.empty()) Patch(delta.patched, update, insert);
    Put(update, delta.updated);
    Put(insert, delta.inserted);
  }

  void Lookup(const RowLookup& lookup, const PageVisitor& visit) override { Kept().Lookup(lookup, visit); }

 private:
  KeptRows& Kept() {
    if (RequireRows()) return *kept_;
    const std::string name = layout_.source.ToString();
    throw Error(ErrorCode::kTargetConflict, name + ": a change needs rows that the files do not give back",
                "run binlogsync resync " + name);
  }

  // In pieces, so that the text of a large batch is never all in memory.
  void Print(Change change, std::span<const std::string_view> rows) {
    constexpr std::size_t kPieceBytes = std::size_t{128} << 10;
    while (printer_ && !rows.empty()) {
      std::size_t count = 0;
      for (std::size_t bytes = 0; count < rows.size() && bytes < kPieceBytes;) bytes += rows[count++].size();
      printer_->AppendChanges(change, rows.first(count), session_.ChangesOf(entry_));
      rows = rows.subspan(count);
    }
  }

  void Put(Change change, std::span<const std::string_view> rows) {
    for (std::size_t row = 0; kept_ && row < rows.size(); ++row) kept_->Put(rows[row]);
    Print(change, rows);
  }

  void Delete(std::string_view key) {
    if (kept_) kept_->Remove(key);
    cells_.assign(layout_.columns.size(), kNotLoggedCell);
    for (const std::uint32_t place : layout_.key) cells_[place] = TakeCell(key);
    row_.clear();
    for (const std::string_view cell : cells_) row_ += cell;
    const std::string_view row = row_;
    Print(Change::kDelete, {&row, 1});
  }

  // Readers get whole rows. All those that move leave their keys before any takes its new one.
  void Patch(std::span<const TableDelta::Update> patches, Change update, Change insert) {
    KeptRows& kept = Kept();
    Stash moved(session_.state().database());
    for (const TableDelta::Update& patch : patches) {
      const std::string base = kept.Find(patch.key);
      if (base.empty() && HasUnloggedCell(patch.row)) continue;  // The copy was read after its deletion.
      const std::string whole = base.empty() ? std::string(patch.row) : OverlaidRow(patch.row, base);
      const std::string_view row = whole;
      if (kept.KeyOf(row) == patch.key) {
        Put(update, {&row, 1});
      } else {
        Delete(patch.key);
        moved.Add(row);
      }
    }
    moved.Drain([&](std::vector<std::string>& page) {
      Put(insert, std::vector<std::string_view>(page.begin(), page.end()));
      return true;
    });
  }

  Session& session_;
  Layout layout_;
  Entry entry_;
  std::unique_ptr<RowEncoder> encoder_;
  std::unique_ptr<RowPrinter> printer_;
  std::optional<KeptRows> kept_;
  std::vector<std::string_view> cells_;
  std::string row_;
};

}  // namespace

std::unique_ptr<TableWriter> OpenTableWriter(Session& session, const Layout& table) {
  return std::make_unique<FilesTableWriter>(session, table);
}

}  // namespace binlogsync::files
