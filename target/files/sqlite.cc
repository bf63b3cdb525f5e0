#include "target/files/sqlite.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <thread>

#include "common/model/error.h"

namespace binlogsync::files {
namespace {

int WaitForTurn(void* is_interrupted, int tries) {
  constexpr int kTriesInAMinute = 60'000;
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return static_cast<int>(tries < kTriesInAMinute && !*static_cast<std::atomic<bool>*>(is_interrupted));
}

}  // namespace

std::int64_t Sqlite::Row::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Sqlite::Row::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Sqlite::Sqlite(std::filesystem::path path) : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(path_.c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  Check(result);
  sqlite3_busy_handler(opened, WaitForTurn, &is_interrupted_);
}

void Sqlite::Check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  const std::string cause = fmt::format("{}: {}", path_.string(), sqlite3_errmsg(connection_.get()));
  switch (result) {
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL: throw Error(ErrorCode::kTargetUnavailable, cause);
    case SQLITE_FULL:
    case SQLITE_IOERR: throw Error(ErrorCode::kTargetUnavailable, cause, "check the disk, and that it has free space");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: throw Error(ErrorCode::kTargetConflict, cause, "start again with an empty directory");
    default: throw Error(ErrorCode::kTargetConflict, cause, "check that this user may write there");
  }
}

void Sqlite::Run(const std::string& sql, std::span<const Parameter> parameters, const Visitor& visit) {
  auto found = prepared_.find(sql);
  if (found == prepared_.end()) {
    sqlite3_stmt* made = nullptr;
    Check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &made, nullptr));
    found = prepared_.try_emplace(sql, made, sqlite3_finalize).first;
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> running(found->second.get(), sqlite3_reset);
  int place = 0;
  for (const Parameter& parameter : parameters) {
    if (const auto* bytes = std::get_if<std::string_view>(&parameter)) {
      // A null pointer would stand for NULL.
      Check(sqlite3_bind_blob64(running.get(), ++place, bytes->empty() ? "" : bytes->data(), bytes->size(), nullptr));
    } else {
      Check(sqlite3_bind_int64(running.get(), ++place, std::get<std::int64_t>(parameter)));
    }
  }
  int result = SQLITE_OK;
  while ((result = sqlite3_step(running.get())) == SQLITE_ROW) {
    if (visit) visit(Row(running.get()));
  }
  Check(result);
}

std::int64_t Sqlite::Number(const std::string& sql, std::initializer_list<Parameter> parameters) {
  std::int64_t number = 0;
  Run(sql, parameters, [&number](const Row& row) { number = row.Integer(0); });
  return number;
}

void Sqlite::Define(const std::string& script) {
  prepared_.clear();
  Check(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Sqlite::Begin(bool is_durable) {
  if (in_transaction()) return;
  // The pragma acts when it is prepared.
  Check(sqlite3_exec(connection_.get(), is_durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL",
                     nullptr, nullptr, nullptr));
  Run("BEGIN IMMEDIATE");
}

void Sqlite::Commit() {
  if (in_transaction()) Run("COMMIT");
}

bool Sqlite::in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

}  // namespace binlogsync::files
