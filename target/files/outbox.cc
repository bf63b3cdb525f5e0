#include "target/files/outbox.h"

#include <fmt/chrono.h>
#include <zlib.h>

#include <set>

#include "common/model/bytes.h"
#include "common/model/error.h"
#include "common/model/random_name.h"
#include "common/service/log.h"

namespace binlogsync::files {
namespace {

constexpr std::size_t kNumberDigits = 12;

// With no dot, slash or other mark that a path or a shell would mind, and short enough for two in one file name.
std::string NameInFileName(std::string_view name) {
  constexpr std::size_t kLongest = 96;
  std::string safe;
  for (const unsigned char byte : name) {
    const bool is_plain = byte >= 0x80 || std::isalnum(byte) != 0 || byte == '_' || (byte == '-' && !safe.empty());
    safe += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  if (safe.size() <= kLongest) return safe;
  std::size_t cut = kLongest - 9;
  while ((safe[cut] & 0xC0) == 0x80) --cut;
  return fmt::format("{}_{:08x}", safe.substr(0, cut),
                     crc32(0, reinterpret_cast<const Bytef*>(name.data()), name.size()));
}

std::string SubjectOf(const Entry& table) {
  return NameInFileName(table.shown_schema) + "." + NameInFileName(table.shown_name);
}

std::string UniqueStamp() { return fmt::format("{:%Y%m%dT%H%M%SZ}-{}", fmt::gmtime(std::time(nullptr)), RandomName()); }

// With underscores for its dashes.
std::string RandomUuid() {
  std::string digits = RandomName() + RandomName();
  for (const std::size_t place : {20, 16, 12, 8}) digits.insert(place, "_");
  return digits;
}

}  // namespace

bool IsNumberedName(const std::string& name) {
  return name.find_first_not_of("0123456789") == kNumberDigits && name[kNumberDigits] == '.';
}

std::filesystem::path Outbox::root() const {
  return style_.options.directory.empty() ? state_.folder() : style_.options.directory;
}

void Outbox::Add(Action action, std::string_view staged, std::string_view name, std::int64_t number) {
  state_.Write("INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?)",
               {static_cast<std::int64_t>(action), staged, name, number});
  has_added_ = true;
}

void Outbox::AddNumbered(const std::string& staged, const std::string& subject) {
  state_.Write("UPDATE progress SET last_number = last_number + 1");
  const std::int64_t number = state_.database().Number("SELECT last_number FROM progress");
  Add(style_.options.directory.empty() ? Action::kPrint : Action::kRename, staged,
      fmt::format("{:0{}}.{}{}", number, kNumberDigits, subject, style_.Extension()), number);
}

void Outbox::AddOfJob(const Entry& table, const std::string& staged) {
  const std::optional<FileOptions::Datax>& datax = style_.options.datax;
  if (datax && datax->one_file) return Add(Action::kAppend, staged, datax->file_name);
  const std::string name =
      datax ? datax->file_name + "__" + RandomUuid() : SubjectOf(table) + "." + UniqueStamp() + style_.Extension();
  Add(Action::kRename, staged, name);
  if (!datax) state_.Write("INSERT INTO published VALUES (?, ?)", {table.id, name});
}

void Outbox::AddChanges(const std::string& staged) { AddNumbered(staged, "changes"); }

void Outbox::AddNotes(const std::string& staged, std::string_view folder) {
  Add(Action::kRename, staged,
      (FolderOfNotes(folder) / (UniqueStamp() + ".jsonl")).lexically_relative(root()).string());
}

// Whatever reads a directory of DataX's expects rows alone in it.
std::filesystem::path Outbox::FolderOfNotes(std::string_view folder) const {
  return (style_.options.datax ? state_.folder() : root()) / folder;
}

void Outbox::Hold(const Entry& table, const std::string& staged, bool has_plain_rows) {
  state_.Write("INSERT INTO parts VALUES (NULL, ?, ?, ?)",
               {table.id, staged, static_cast<std::int64_t>(has_plain_rows)});
}

bool Outbox::Holds(const Entry& table) {
  return state_.database().Number("SELECT 1 FROM parts WHERE table_id = ? LIMIT 1", {table.id}) != 0;
}

void Outbox::Release(const Entry& table) {
  state_.database().Begin();
  state_.database().Run("SELECT staged, has_plain_rows FROM parts WHERE table_id = ? ORDER BY id", {table.id},
                        [&](const Sqlite::Row& row) {
                          const std::string staged(row.Bytes(0));
                          if (style_.options.is_job) return AddOfJob(table, staged);
                          row.Integer(1) == 0 ? AddChanges(staged) : AddNumbered(staged, SubjectOf(table));
                        });
  state_.Write("DELETE FROM parts WHERE table_id = ?", {table.id});
}

void Outbox::Discard(const Entry& table) {
  state_.database().Begin();
  state_.database().Run("SELECT staged FROM parts WHERE table_id = ?", {table.id},
                        [&](const Sqlite::Row& row) { Add(Action::kDiscard, row.Bytes(0), ""); });
  state_.Write("DELETE FROM parts WHERE table_id = ?", {table.id});
}

std::vector<std::string> Outbox::PublishedOf(const Entry& table) {
  const FileOptions& options = style_.options;
  std::vector<std::string> names;
  if (options.datax && !options.directory.empty()) {
    names = ListDirectory(options.directory);
    std::erase_if(names, [&](const std::string& name) {
      std::error_code unknown;
      const bool matches =
          options.datax->one_file ? name == options.datax->file_name : name.starts_with(options.datax->file_name);
      return !matches || std::filesystem::is_directory(options.directory / name, unknown);
    });
  }
  state_.database().Run("SELECT name FROM published WHERE table_id = ?", {table.id},
                        [&names](const Sqlite::Row& row) { names.emplace_back(row.Bytes(0)); });
  return names;
}

void Outbox::RequireNoConflict(const Entry& table) {
  const std::optional<FileOptions::Datax>& datax = style_.options.datax;
  if (!datax || datax->existing != FileOptions::Datax::Existing::kNonConflict || PublishedOf(table).empty()) return;
  throw Error(
      ErrorCode::kTargetConflict,
      fmt::format("{} has files that start with {}, and writeMode is nonConflict", root().string(), datax->file_name),
      "move them elsewhere, or use truncate or append");
}

void Outbox::Withdraw(const Entry& table) {
  RequireNoConflict(table);
  for (const std::string& name : PublishedOf(table)) Add(Action::kWithdraw, "", name);
  state_.Write("DELETE FROM published WHERE table_id = ?", {table.id});
}

// Each action may be done twice. A staged file that is gone has been dealt with.
void Outbox::Perform(Action action, const std::filesystem::path& staged, const std::filesystem::path& to,
                     std::int64_t number) {
  if (action == Action::kWithdraw) return RemoveIfPresent(to);
  if (!Exists(staged)) return;
  if (action == Action::kRename) {
    MakeDirectory(to.parent_path(), style_.options.readers);
    return MoveIntoPlace(staged, to);
  }
  if (action == Action::kPrint) {
    std::string begin;
    FormatOf(style_).append_event({.kind = Event::Kind::kBegin, .number = number}, style_, begin);
    PrintOut(begin);
    PrintFile(staged);
  }
  if (action == Action::kAppend) AppendFile(staged, to, style_.options.readers);
  RemoveIfPresent(staged);
}

void Outbox::Publish() {
  if (std::exchange(has_added_, false)) PublishAll();
}

void Outbox::PublishAll() {
  Sqlite& database = state_.database();
  // The transaction keeps two threads from publishing at once, and so out of order.
  database.Begin(/*is_durable=*/false);
  std::set<std::filesystem::path> folders;
  database.Run("SELECT action, staged, name, number FROM outbox ORDER BY id", {}, [&](const Sqlite::Row& row) {
    const auto action = static_cast<Action>(row.Integer(0));
    const std::filesystem::path to = root() / row.Bytes(2);
    Perform(action, state_.staged_folder() / row.Bytes(1), to, row.Integer(3));
    if (action != Action::kDiscard && action != Action::kPrint) folders.insert(to.parent_path());
  });
  for (const std::filesystem::path& folder : folders) {
    if (Exists(folder)) SyncDirectory(folder);
  }
  database.Run("DELETE FROM outbox");
  database.Commit();
}

void Outbox::Recover() {
  Sqlite& database = state_.database();
  const bool is_behind = database.Number("SELECT count(*) FROM outbox") != 0;
  if (is_behind && style_.options.directory.empty() && !style_.options.is_job) {
    log::Info("printing again what may have been cut short");
    PrintOut("\n");
  }
  if (is_behind) PublishAll();
  std::set<std::string, std::less<>> held;
  database.Run("SELECT staged FROM parts", {}, [&held](const Sqlite::Row& row) { held.emplace(row.Bytes(0)); });
  for (const std::string& name : ListDirectory(state_.staged_folder())) {
    if (!held.contains(name)) RemoveIfPresent(state_.staged_folder() / name);
  }
}

}  // namespace binlogsync::files
