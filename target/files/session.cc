#include "target/files/session.h"

#include <mutex>
#include <set>

#include "common/model/random_name.h"
#include "common/service/log.h"

namespace binlogsync::files {
namespace {

constexpr std::size_t kDraftBufferBytes = std::size_t{64} << 10;
constexpr std::int64_t kNotHeld = 0;

bool IsFirstSubstitutionIn(const TableName& table) {
  static std::mutex mutex;
  static std::set<TableName> seen;
  const std::lock_guard lock(mutex);
  return seen.insert(table).second;
}

}  // namespace

Draft::Draft(State& state, FileOptions::Readers readers, const Style* style)
    : style_(style),
      name_(RandomName()),
      file_(state.staged_folder() / name_, readers,
            style == nullptr ? FileOptions::Compression::kNone : style->options.compression) {}

std::string& Draft::text() {
  if (text_.size() >= kDraftBufferBytes) Flush();
  return text_;
}

void Draft::Flush() {
  file_.Write(style_ == nullptr ? text_ : style_->Encode(text_, encoded_));
  text_.clear();
}

std::string Draft::Finish() {
  Flush();
  file_.Finish();
  return name_;
}

Session::Session(const Config& config, State::IfMissing if_missing)
    : style_(config.target.files), state_(config, if_missing) {}

std::unique_ptr<RowPrinter> Session::NewPrinter(const Layout& shown) const {
  style_.RequireEncodableNames(shown);
  return style_.options.datax ? MakeDataxPrinter(shown, style_) : FormatOf(style_).make_printer(shown, style_);
}

std::string& Session::DraftOf(std::int64_t held_table) {
  if (!changes_.contains(held_table)) {
    changes_.emplace(held_table, NewDraft()).first->second->text() = FormatOf(style_).start_of_changes(style_);
  }
  return changes_.at(held_table)->text();
}

std::string& Session::ChangesOf(const Entry& table) {
  return DraftOf(table.visibility == Entry::Visibility::kHeld ? table.id : kNotHeld);
}

void Session::Tell(const Event& event) {
  if (style_.options.is_job) return;
  style_.RequireEncodableNames(event.table);
  FormatOf(style_).append_event(event, style_, DraftOf(kNotHeld));
}

void Session::Vacate(const Layout& place, const Entry& claimant) {
  std::optional<Entry> holder = state_.FindShownAs(place);
  if (!holder || holder->id == claimant.id) return;
  const Layout before = holder->Shown({});
  holder->shown_name = "binlogsync_renaming_" + RandomName();
  state_.Save(*holder);
  Tell({Event::Kind::kRename, holder->Shown({}), before});
}

void Session::Show(Entry& entry, const Layout& table) {
  Vacate(table, entry);
  entry.visibility = Entry::Visibility::kShown;
  entry.shown_schema = table.schema;
  entry.shown_name = table.name;
  state_.Save(entry);
  Tell({Event::Kind::kCreate, table});
}

std::string Session::FinishChanges(Draft& draft, const std::optional<Position>& position) {
  FormatOf(style_).append_event({.kind = Event::Kind::kCommit, .position = position}, style_, draft.text());
  return draft.Finish();
}

void Session::Release(const Entry& table) {
  if (const auto held = changes_.extract(table.id)) outbox_.Hold(table, FinishChanges(*held.mapped(), {}), false);
  if (!outbox_.Holds(table)) return;
  if (const auto told = changes_.extract(kNotHeld)) outbox_.AddChanges(FinishChanges(*told.mapped(), {}));
  outbox_.Release(table);
  owes_position_ = true;
}

void Session::Discard(const Entry& table) {
  changes_.erase(table.id);
  outbox_.Discard(table);
}

void Session::Note(const std::string& folder, std::string_view json) {
  notes_.try_emplace(folder, state_, style_.options.readers, nullptr).first->second.text().append(json) += '\n';
}

void Session::RecordAltered(const TableName& table, std::span<const AlteredValue> altered) {
  constexpr const char* kFolder = "altered_values";
  if (!altered.empty() && IsFirstSubstitutionIn(table)) {
    log::Warning("some values of {} have substitutes for characters; the originals go to {}", table.ToString(),
                 outbox_.FolderOfNotes(kFolder).string());
  }
  for (const AlteredValue& value : altered) {
    std::string json = R"({"table":)";
    AppendJsonString(table.ToString(), json);
    AppendJsonString(value.key, json += R"(,"key":)");
    AppendJsonString(value.column, json += R"(,"column":)");
    AppendHex(value.original, json += R"(,"original":")");
    Note(kFolder, json + R"("})");
  }
}

void Session::Commit(const std::optional<Position>& position) {
  if (owes_position_ && position) DraftOf(kNotHeld);
  owes_position_ = !position && (owes_position_ || changes_.contains(kNotHeld));
  for (auto& [table, draft] : std::exchange(changes_, {})) {
    table == kNotHeld ? outbox_.AddChanges(FinishChanges(*draft, position))
                      : outbox_.Hold({table}, FinishChanges(*draft, {}), /*has_plain_rows=*/false);
  }
  for (auto& [folder, draft] : std::exchange(notes_, {})) outbox_.AddNotes(draft.Finish(), folder);
  state_.database().Commit();
  outbox_.Publish();
}

}  // namespace binlogsync::files
