#include <algorithm>

#include "common/config/mapping.h"
#include "common/model/cells.h"
#include "target/files/kept_rows.h"
#include "target/files/parts.h"
#include "target/files/sql_text.h"

namespace binlogsync::files {
namespace {

using enum Entry::Visibility;

bool IsAside(const Layout& table) { return table.schema == kBookkeepingSchema; }

// Readers are spared the loader's tables in between: they hear of a move only when a table reaches a name of theirs.
class FilesTableEditor final : public TableEditor {
 public:
  explicit FilesTableEditor(Session& session) : session_(session), state_(session.state()) {}

  Occupancy Examine(const Layout& table) override {
    const std::optional<Entry> entry = state_.Find(table);
    if (!entry) return options_.is_job && !IsAside(table) ? Occupancy::kEmpty : Occupancy::kAbsent;
    return entry->has_rows ? Occupancy::kHasRows : Occupancy::kEmpty;
  }

  TableFacts FactsOf(const Layout& table) override {
    return {.sql_name = SqlName(table), .can_roll_back = !options_.directory.empty()};
  }

  void Create(const Layout& table, const StandingTable* like) override {
    Entry entry;
    if (IsAside(table)) {
      const Layout& heir_of = like == nullptr ? table : like->layout;
      entry = {0, IsAside(heir_of) ? kSilent : kHeld, heir_of.schema, heir_of.name};
    }
    if (options_.is_job) session_.outbox().RequireNoConflict(entry);
    state_.Add(table, entry);
    Start(entry, table);
  }

  void BuildIndexes(const Layout& table) override {
    if (const Entry entry = state_.Get(table); entry.visibility == kShown) session_.Release(entry);
  }

  // No table is the user's, and no job's is a pipeline's.
  void CheckAdoptable(const Layout& /*table*/) override {}
  void Adopt(const Layout& /*table*/) override {}
  bool IsForeign(const Layout& /*table*/) override { return options_.is_job; }
  void Disown(const Layout& /*table*/) override {}

  bool CanAlter(const Layout& before, const Layout& after, std::span<const ColumnChange> changes) override {
    const Entry entry = state_.Get(before);
    if (!entry.has_rows) return true;
    for (std::size_t place = 0; place < changes.size(); ++place) {
      const std::optional<std::uint32_t> was = changes[place].place_before;
      if (was && !PrintsAlike(before.columns[*was], after.columns[place])) return false;
    }
    return entry.is_kept || after.lookups.empty();
  }

  void Alter(const Layout& before, const Layout& after, std::span<const ColumnChange> changes) override {
    Entry entry = state_.Get(before);
    Event event{Event::Kind::kAlter, after, before};
    std::vector<AlteredValue> altered;
    bool is_noticeable = before.key != after.key || before.columns.size() != after.columns.size();
    for (std::uint32_t place = 0; place < changes.size(); ++place) {
      const auto& [was, fill] = changes[place];
      event.origins.push_back({was, was ? "" : EncodeFill(after, place, fill, session_.style(), altered)});
      is_noticeable = is_noticeable || was != place || before.columns[place] != after.columns[place];
    }
    session_.RecordAltered(after.source, altered);
    if (is_noticeable && entry.visibility == kShown) session_.Tell(event);
    if (!entry.has_rows) {
      StartKeeping(entry, after);
    } else if (entry.is_kept && (is_noticeable || before.lookups != after.lookups)) {
      std::vector<std::string_view> cells;
      KeptRows(state_, entry, after).Rebuild([&](std::string_view row) {
        SplitCells(row, cells);
        std::string converted;
        for (const Event::Origin& origin : event.origins)
          converted += origin.place ? cells[*origin.place] : origin.fill;
        return converted;
      });
    }
  }

  void Reset(const Layout& before, const Layout& after) override {
    Entry entry = Emptied(before);
    Start(entry, after);
  }

  void Truncate(const Layout& table) override {
    Entry entry = Emptied(table);
    if (entry.visibility == kShown) session_.Tell({Event::Kind::kTruncate, table});
    StartKeeping(entry, table);
  }

  void Drop(const Layout& table) override {
    if (const std::optional<Entry> entry = Remove(table); entry && entry->visibility == kShown) {
      session_.Tell({Event::Kind::kDrop, entry->Shown(table)});
    }
  }

  void Move(const Layout& from, const Layout& to) override {
    Entry entry = state_.Get(from);
    state_.Rename(entry, to);
    if (IsAside(to) || entry.visibility == kUnshown) return;
    if (entry.visibility != kShown) {
      session_.Show(entry, to);
      return session_.Release(entry);
    }
    const Layout before = entry.Shown(from);
    if (before.schema == to.schema && before.name == to.name) return;
    session_.Vacate(to, entry);
    entry.shown_schema = to.schema;
    entry.shown_name = to.name;
    state_.Save(entry);
    session_.Tell({Event::Kind::kRename, to, before});
  }

  void SetAside(const StandingTable& table, const Layout& aside) override {
    Move(table.layout, aside);
    Entry stand_in;
    state_.Add(table.layout, stand_in);
  }

  void Replace(const StandingTable& table, const Layout& incoming) override {
    // A table that was held comes with a `create`, which replaces.
    if (state_.Get(incoming).visibility == kHeld) {
      Remove(table.layout);
    } else {
      Drop(table.layout);
    }
    Move(incoming, incoming.At(table.layout));
  }

  void DefineCollation(const std::string& name, const CollationFold& fold) override {
    KeptRows::DefineCollation(state_, name, fold);
  }

 private:
  // Of an empty table.
  void Start(Entry& entry, const Layout& table) {
    if (entry.visibility == kShown || entry.visibility == kUnshown) session_.Show(entry, table);
    StartKeeping(entry, table);
  }

  void StartKeeping(Entry& entry, const Layout& table) {
    if (entry.is_kept) KeptRows::Drop(state_, entry);
    entry.is_kept = !options_.is_job && (entry.is_kept || !table.lookups.empty() || entry.visibility == kSilent ||
                                         state_.Load(kKeepRecords).contains(table.source.ToString()));
    if (entry.is_kept) KeptRows(state_, entry, table).Create();
    state_.Save(entry);
  }

  Entry Emptied(const Layout& table) {
    Entry entry = state_.Get(table);
    session_.Discard(entry);
    if (options_.is_job && entry.visibility == kShown) session_.outbox().Withdraw(entry);
    entry.has_rows = false;
    return entry;
  }

  std::optional<Entry> Remove(const Layout& table) {
    if (Examine(table) == Occupancy::kAbsent) return std::nullopt;
    const Entry entry = Emptied(table);
    if (entry.is_kept) KeptRows::Drop(state_, entry);
    state_.Write("DELETE FROM tables WHERE id = ?", {entry.id});
    return entry;
  }

  Session& session_;
  State& state_;
  const FileOptions& options_ = session_.style().options;
};

}  // namespace

std::unique_ptr<TableEditor> MakeTableEditor(Session& session) { return std::make_unique<FilesTableEditor>(session); }

}  // namespace binlogsync::files
