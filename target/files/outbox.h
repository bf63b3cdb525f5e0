#pragma once

#include "target/files/format.h"
#include "target/files/state.h"

namespace binlogsync::files {

// The files that a transaction gives to readers. Each is synced under a hidden name, listed by the commit, and only
// then renamed or printed. So after a crash a file that is listed is published, and any other is removed.
class Outbox {
 public:
  Outbox(State& state, const Style& style) : state_(state), style_(style) {}

  // These take the names of finished files in the staged folder.
  void AddChanges(const std::string& staged);
  // A file that no reader's result depends on, for a folder of its own.
  void AddNotes(const std::string& staged, std::string_view folder);
  [[nodiscard]] std::filesystem::path FolderOfNotes(std::string_view folder) const;
  // A file of the table's that waits for Release.
  void Hold(const Entry& table, const std::string& staged, bool has_plain_rows);

  [[nodiscard]] bool Holds(const Entry& table);
  void Release(const Entry& table);
  void Discard(const Entry& table);

  // Takes back the files that a job gave the table.
  void Withdraw(const Entry& table);
  // Throws kTargetConflict if DataX's write mode forbids that there are any.
  void RequireNoConflict(const Entry& table);

  // After each commit.
  void Publish();
  // Also what an earlier session failed to.
  void PublishAll();

  // For the holder of the lock, before it writes.
  void Recover();

 private:
  // Stored: add at the end only.
  enum class Action : std::uint8_t { kRename, kPrint, kAppend, kDiscard, kWithdraw };

  void Add(Action action, std::string_view staged, std::string_view name, std::int64_t number = 0);
  std::vector<std::string> PublishedOf(const Entry& table);
  void AddNumbered(const std::string& staged, const std::string& subject);
  void AddOfJob(const Entry& table, const std::string& staged);
  void Perform(Action action, const std::filesystem::path& staged, const std::filesystem::path& to,
               std::int64_t number);
  // Where published files go.
  [[nodiscard]] std::filesystem::path root() const;

  State& state_;
  const Style& style_;
  bool has_added_ = false;
};

// Whether a stream could have written a file of this name.
bool IsNumberedName(const std::string& name);

}  // namespace binlogsync::files
