#pragma once

#include "target/files/outbox.h"
#include "target/row_encoder.h"

namespace binlogsync::files {

// A file in the staged folder, written in lines of UTF-8.
class Draft {
 public:
  // With no style it stays UTF-8 and is not compressed.
  Draft(State& state, FileOptions::Readers readers, const Style* style);

  // To append whole lines to.
  std::string& text();

  // Syncs it, and returns its name.
  std::string Finish();

 private:
  void Flush();

  const Style* style_;
  std::string name_;
  NewFile file_;
  std::string text_;
  std::string encoded_;
};

// One transaction after another on the state and the files. What is not committed never reaches a reader.
class Session {
 public:
  Session(const Config& config, State::IfMissing if_missing);

  [[nodiscard]] const Style& style() const { return style_; }
  [[nodiscard]] State& state() { return state_; }
  [[nodiscard]] Outbox& outbox() { return outbox_; }

  [[nodiscard]] std::unique_ptr<Draft> NewDraft() {
    return std::make_unique<Draft>(state_, style_.options.readers, &style_);
  }
  // For a table under the name that readers know.
  [[nodiscard]] std::unique_ptr<RowPrinter> NewPrinter(const Layout& shown) const;

  // Where the table's next changes are appended.
  std::string& ChangesOf(const Entry& table);
  void Tell(const Event& event);
  // Tells readers of a new, empty table. It takes the place of any that they know by its name.
  void Show(Entry& entry, const Layout& table);
  // Frees a name that readers still know as that of a table which has been moved aside.
  void Vacate(const Layout& place, const Entry& claimant);

  // Gives readers the table's files that were held, after all that they have been told so far.
  void Release(const Entry& table);
  void Discard(const Entry& table);

  // Appends a line of JSON to this transaction's file in that folder.
  void Note(const std::string& folder, std::string_view json);
  void RecordAltered(const TableName& table, std::span<const AlteredValue> altered);

  void Commit(const std::optional<Position>& position = std::nullopt);

 private:
  std::string& DraftOf(std::int64_t held_table);
  std::string FinishChanges(Draft& draft, const std::optional<Position>& position);

  Style style_;
  State state_;
  Outbox outbox_{state_, style_};
  std::map<std::int64_t, std::unique_ptr<Draft>> changes_;  // Those of held tables by id, and all others under zero.
  std::map<std::string, Draft> notes_;
  bool owes_position_ = false;  // Readers got files that tell none.
};

}  // namespace binlogsync::files
