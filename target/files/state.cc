#include "target/files/state.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "common/config/mapping.h"
#include "common/model/error.h"

namespace binlogsync::files {
namespace {

constexpr std::int64_t kStateFormat = 1;

// `earlier_checkpoint` is the one that readers have while the outbox is not empty.
constexpr const char* kStateTables = R"(
  CREATE TABLE progress (revision INTEGER, checkpoint BLOB, earlier_checkpoint BLOB, last_number INTEGER);
  INSERT INTO progress VALUES (0, x'', x'', 0);
  CREATE TABLE records (kind BLOB, name BLOB, body BLOB, PRIMARY KEY (kind, name));
  CREATE TABLE tables (id INTEGER PRIMARY KEY AUTOINCREMENT, schema BLOB, name BLOB, visibility INTEGER,
                       shown_schema BLOB, shown_name BLOB, is_kept INTEGER, has_rows INTEGER, UNIQUE (schema, name));
  CREATE INDEX tables_as_shown ON tables (shown_schema, shown_name);
  CREATE TABLE parts (id INTEGER PRIMARY KEY, table_id INTEGER, staged BLOB, has_plain_rows INTEGER);
  CREATE TABLE outbox (id INTEGER PRIMARY KEY, action INTEGER, staged BLOB, name BLOB, number INTEGER);
  CREATE TABLE published (table_id INTEGER, name BLOB);)";

std::filesystem::path StateFolder(const Config& config) {
  const FileOptions& options = config.target.files;
  const std::filesystem::path home =
      options.directory.empty() ? config.state_directory / "stdout" : options.directory / ".binlogsync";
  return home / (options.is_job ? "job-" + config.name : "stream");
}

std::filesystem::path PrepareDatabase(const Config& config, State::IfMissing if_missing) {
  std::filesystem::path path = StateFolder(config) / "state.db";
  if (Exists(path)) return path;
  if (if_missing == State::IfMissing::kPretend) return ":memory:";
  const FileOptions& options = config.target.files;
  if (!options.directory.empty()) MakeDirectory(options.directory, options.readers);
  MakeDirectory(StateFolder(config) / "staged", FileOptions::Readers::kOwner);
  return path;
}

struct flock WholeFileLock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

}  // namespace

State::State(const Config& config, IfMissing if_missing)
    : is_job_(config.target.files.is_job),
      folder_(StateFolder(config)),
      database_(PrepareDatabase(config, if_missing)) {
  if (database_.Number("PRAGMA user_version") == 0) {
    database_.Define("PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
    database_.Begin();
    if (database_.Number("PRAGMA user_version") == 0) {
      database_.Define(fmt::format("{} PRAGMA user_version = {}", kStateTables, kStateFormat));
    }
    database_.Commit();
  }
  if (const std::int64_t format = database_.Number("PRAGMA user_version"); format != kStateFormat) {
    throw Error(
        ErrorCode::kNewerFormat,
        fmt::format("{} has format {}, and this release knows format {}", folder_.string(), format, kStateFormat),
        "use the release that wrote it");
  }
  database_.Define("PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = OFF");
}

bool State::TryLock() {
  if (!lock_) lock_.emplace(folder_ / "lock", O_RDWR | O_CREAT);
  struct flock lock = WholeFileLock();
  is_locked_ = fcntl(lock_->number(), F_OFD_SETLK, &lock) == 0;
  if (!is_locked_ && errno != EAGAIN && errno != EACCES) ThrowDiskError("lock", folder_);
  return is_locked_;
}

bool State::IsLockedByAnother() {
  if (!lock_) lock_.emplace(folder_ / "lock", O_RDWR | O_CREAT);
  struct flock lock = WholeFileLock();
  if (fcntl(lock_->number(), F_OFD_GETLK, &lock) != 0) ThrowDiskError("lock", folder_);
  return lock.l_type != F_UNLCK;
}

void State::Write(const std::string& sql, std::initializer_list<Sqlite::Parameter> parameters) {
  database_.Begin();
  database_.Run(sql, parameters);
}

std::map<std::string, std::string> State::Load(std::string_view kind) {
  std::map<std::string, std::string> records;
  database_.Run("SELECT name, body FROM records WHERE kind = ?", {kind},
                [&](const Sqlite::Row& row) { records.emplace(row.Bytes(0), row.Bytes(1)); });
  return records;
}

void State::Put(std::string_view kind, std::string_view name, std::string_view body) {
  Write("REPLACE INTO records VALUES (?, ?, ?)", {kind, name, body});
}

void State::Claim(std::string_view kind, std::string_view name) {
  database_.Begin();
  RequireUnclaimed(kind, name);
  Put(kind, name, "");
}

void State::RequireUnclaimed(std::string_view kind, std::string_view name) {
  if (database_.Number("SELECT 1 FROM records WHERE kind = ? AND name = ?", {kind, name}) == 0) return;
  throw Error(ErrorCode::kSuperseded, "these rows have been written already");
}

std::optional<Entry> State::Select(std::string_view condition, const Layout& place) {
  std::optional<Entry> entry;
  database_.Run(
      fmt::format("SELECT id, visibility, shown_schema, shown_name, is_kept, has_rows FROM tables WHERE {}", condition),
      {place.schema, place.name}, [&entry](const Sqlite::Row& row) {
        entry = {row.Integer(0),
                 static_cast<Entry::Visibility>(row.Integer(1)),
                 std::string(row.Bytes(2)),
                 std::string(row.Bytes(3)),
                 row.Integer(4) != 0,
                 row.Integer(5) != 0};
      });
  return entry;
}

std::optional<Entry> State::Find(const Layout& table) { return Select("schema = ? AND name = ?", table); }

std::optional<Entry> State::FindShownAs(const Layout& place) {
  static_assert(static_cast<int>(Entry::Visibility::kShown) == 0);
  return Select("shown_schema = ? AND shown_name = ? AND visibility = 0", place);
}

Entry State::Get(const Layout& table) {
  if (std::optional<Entry> entry = Find(table)) return *entry;
  if (is_job_ && table.schema != kBookkeepingSchema) {
    database_.Begin();
    Entry entry{0, Entry::Visibility::kShown, table.schema, table.name};
    if (!Find(table)) Add(table, entry);
    return *Find(table);
  }
  throw Error(ErrorCode::kSuperseded, fmt::format("{}.{} is no longer written", table.schema, table.name));
}

void State::Add(const Layout& table, Entry& entry) {
  Write("INSERT INTO tables (schema, name) VALUES (?, ?)", {table.schema, table.name});
  entry.id = database_.Number("SELECT last_insert_rowid()");
  Save(entry);
}

void State::Save(const Entry& entry) {
  Write("UPDATE tables SET visibility = ?, shown_schema = ?, shown_name = ?, is_kept = ?, has_rows = ? WHERE id = ?",
        {static_cast<std::int64_t>(entry.visibility), entry.shown_schema, entry.shown_name,
         static_cast<std::int64_t>(entry.is_kept), static_cast<std::int64_t>(entry.has_rows), entry.id});
}

void State::Rename(const Entry& entry, const Layout& to) {
  Write("UPDATE tables SET schema = ?, name = ? WHERE id = ?", {to.schema, to.name, entry.id});
}

}  // namespace binlogsync::files
