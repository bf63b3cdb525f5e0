#pragma once

#include <map>
#include <optional>
#include <utility>

#include "common/config/config.h"
#include "common/model/layout.h"
#include "target/files/disk.h"
#include "target/files/sqlite.h"

namespace binlogsync::files {

// A table that a Layout names.
struct Entry {
  // Stored: add at the end only.
  enum class Visibility : std::uint8_t {
    kShown,    // Readers know it by the shown name.
    kUnshown,  // They have not been told of it yet.
    kHeld,     // Its files, made for the shown name, wait until it replaces that table.
    kSilent,   // It serves only to follow cascades.
  };

  std::int64_t id = 0;
  Visibility visibility = Visibility::kUnshown;
  std::string shown_schema;
  std::string shown_name;
  bool is_kept = false;  // Whether the state has its rows.
  bool has_rows = false;

  [[nodiscard]] Layout Shown(const Layout& table) const {
    return table.At({.schema = shown_schema, .name = shown_name});
  }
};

// What one pipeline or job remembers, in a hidden folder: a database, and the files that readers do not have yet.
// Writes join a transaction that Sqlite::Commit ends.
class State {
 public:
  enum class IfMissing { kCreate, kPretend };

  State(const Config& config, IfMissing if_missing);

  [[nodiscard]] Sqlite& database() { return database_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path staged_folder() const { return folder_ / "staged"; }

  // The lock lasts as long as this object.
  bool TryLock();
  bool IsLockedByAnother();
  [[nodiscard]] bool is_locked() const { return is_locked_; }

  void Write(const std::string& sql, std::initializer_list<Sqlite::Parameter> parameters = {});

  std::map<std::string, std::string> Load(std::string_view kind);
  void Put(std::string_view kind, std::string_view name, std::string_view body);
  // Leaves an empty record. Throws kSuperseded if it exists.
  void Claim(std::string_view kind, std::string_view name);
  void RequireUnclaimed(std::string_view kind, std::string_view name);

  std::optional<Entry> Find(const Layout& table);
  // Throws kSuperseded if there is none. For a job, each name outside the bookkeeping has one from the start.
  Entry Get(const Layout& table);
  std::optional<Entry> FindShownAs(const Layout& place);
  // Gives it an id.
  void Add(const Layout& table, Entry& entry);
  void Save(const Entry& entry);
  void Rename(const Entry& entry, const Layout& to);

 private:
  std::optional<Entry> Select(std::string_view condition, const Layout& place);

  bool is_job_;
  std::filesystem::path folder_;
  Sqlite database_;
  std::optional<Descriptor> lock_;
  bool is_locked_ = false;
};

}  // namespace binlogsync::files
