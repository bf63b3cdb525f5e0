#include "target/sql/journal.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "common/model/json.h"
#include "common/service/failpoint.h"
#include "common/service/log.h"
#include "common/service/vitals.h"
#include "target/sql/shapes.h"

namespace binlogsync::sql {

BOOST_DESCRIBE_STRUCT(Place, (), (schema, name))
BOOST_DESCRIBE_STRUCT(ActualColumn, (),
                      (name, type, not_null, is_generated, form, size, driver_type, collation, is_comparable, scale,
                       charset))
BOOST_DESCRIBE_STRUCT(ActualIndex, (), (name, columns, is_unique, is_primary, prefixes))
BOOST_DESCRIBE_STRUCT(ActualTable, (), (place, columns, indexes))
BOOST_DESCRIBE_STRUCT(Chore, (), (kind, place, other, column, other_column, shape))

namespace {

constexpr const char* kUndoRecords = "chore unless committed";
constexpr const char* kDueRecords = "chore";

// The journals of this process that have their lock. The sessions of a job wait for each other however long it takes.
std::atomic<int> locks_held_here = 0;

void DoChore(Driver& driver, const Chore& chore) {
  const Dialect& dialect = driver.dialect();
  const ActualTable table = driver.Describe(chore.place);
  if (!table.exists()) return;
  const auto has = [&](const std::string& name) {
    return std::ranges::count(table.columns, name, &ActualColumn::name) != 0;
  };
  switch (chore.kind) {
    case Chore::Kind::kDropTable: return RunScript(driver, dialect.DropTable(chore.place));
    case Chore::Kind::kRenameTable:
      if (driver.Describe(chore.other).exists()) return;
      return RunScript(driver, dialect.RenameTables({{{chore.place, chore.other}}}));
    case Chore::Kind::kDropColumn:
      if (has(chore.column)) RunEdits(driver, table, DropEdits(table, {chore.column}));
      return;
    case Chore::Kind::kRenameColumn:
      if (has(chore.column) && !has(chore.other_column)) {
        Edit rename{Edit::Kind::kRenameColumn, *table.Find(chore.column), *table.Find(chore.column)};
        rename.now.name = chore.other_column;
        RunEdits(driver, table, {rename});
      }
      return;
    case Chore::Kind::kRestore:
      if (!driver.Describe(chore.other).exists()) return;
      RunScript(driver, dialect.Truncate(chore.place));
      Reshape(driver, chore.shape);
      driver.Run(CopyRowsSql(dialect, chore.shape, chore.other));
      return;
    case Chore::Kind::kBuildIndexes: BuildPlannedIndexes(driver, table, chore.shape.indexes);
  }
}

// No row depends on tidying up, so a refusal of that must not stop the pipeline for good.
void DoOrWarn(Driver& driver, const Chore& chore) {
  try {
    DoChore(driver, chore);
  } catch (const DriverError& error) {
    const bool drops = chore.kind == Chore::Kind::kDropTable;
    if (IsTransient(error.code()) || (!drops && chore.kind != Chore::Kind::kBuildIndexes)) throw;
    log::Warning("{} in the target {}: {}", chore.place.ToString(),
                 drops ? "is no longer needed, and has to be dropped by hand" : "lacks an index", error.what());
  }
}

}  // namespace

Journal::~Journal() {
  if (lock_.is_held()) --locks_held_here;
  if (undoing_.empty()) return;
  try {
    session_.Rollback();
    DoStoredChores();
  } catch (const Error& error) {
    log::Debug("schema changes are left for the next session to undo: {}", error.what());
  }
}

Driver& Journal::Aside() {
  session_.Settled();
  if (!aside_) aside_ = session_.ConnectAgain();
  return *aside_;
}

Driver& Journal::Locked() {
  using namespace std::chrono_literals;
  Driver& driver = Aside();
  if (lock_.is_held()) return driver;
  const vitals::Waiting waiting("the target");
  // The server goes on with the DDL of a loader that was killed.
  for (auto waited = 0ms; !lock_.Try(driver); waited += locks_held_here == 0 ? 20ms : 0ms) {
    if (waited == 10s) {
      throw Error(ErrorCode::kTargetUnavailable, "target: another session is still changing this pipeline's tables");
    }
    std::this_thread::sleep_for(20ms);
  }
  ++locks_held_here;
  DoStoredChores();
  return driver;
}

void Journal::Recover() {
  Driver& driver = session_.Settled();
  if (lock_.is_held() || (books_.Load(driver, kUndoRecords).empty() && books_.Load(driver, kDueRecords).empty()))
    return;
  log::Info("tidying up after a schema change that was cut short");
  Locked();
  Unlock();
}

void Journal::Unlock() {
  --locks_held_here;
  lock_.Release(*aside_);
}

void Journal::DoStoredChores() {
  // This waits for a commit that is under way, and makes a later one fail.
  books_.Reclassing(kUndoRecords, kDueRecords).RunOn(*aside_);
  for (std::map<std::string, std::string> chores = books_.Load(*aside_, kDueRecords); !chores.empty();) {
    const auto latest = chores.extract(std::prev(chores.end()));
    DoOrWarn(*aside_, FromJson<Chore>(latest.mapped()));
    books_.Erasing(kDueRecords, latest.key()).RunOn(*aside_);
  }
}

std::string Journal::NextName() { return fmt::format("{:012} {}", ++names_given_, OwnName(session_.dialect())); }

void Journal::UndoBy(std::span<const Chore> chores) {
  Driver& driver = Locked();
  std::map<std::string, std::string> records;
  for (const Chore& chore : chores) records[undoing_.emplace_back(Undoing{NextName(), chore}).name] = ToJson(chore);
  if (records.empty()) return;
  books_.Adding(kUndoRecords, records).RunOn(driver);
  failpoint::Pass("loader.after_statement");
}

void Journal::UndoWithBackup(const Chore& chore, const Place& table, const Place& backup) {
  UndoBy({&chore, 1});
  undoing_.back().table_and_backup = {table, backup};
}

std::optional<Place> Journal::BackupOf(const Place& table) const {
  for (const Undoing& each : undoing_) {
    if (each.table_and_backup && each.table_and_backup->first == table) return each.table_and_backup->second;
  }
  return std::nullopt;
}

bool Journal::WillDrop(const Place& place) const {
  return std::ranges::any_of(
      due_, [&](const Chore& chore) { return chore.kind == Chore::Kind::kDropTable && chore.place == place; });
}

void Journal::RollBackTo(const Mark& mark) {
  due_.resize(mark.due);
  for (std::size_t at = undoing_.size(); at-- > mark.undoing;) {
    if (undoing_[at].table_and_backup) continue;
    DoOrWarn(*aside_, undoing_[at].chore);
    books_.Erasing(kUndoRecords, undoing_[at].name).RunOn(*aside_);
    undoing_.erase(undoing_.begin() + static_cast<std::ptrdiff_t>(at));
  }
}

void Journal::Commit() {
  if (!lock_.is_held()) return session_.Commit();
  for (const Undoing& each : undoing_) {
    if (each.table_and_backup && !WillDrop(each.table_and_backup->second)) continue;
    books_.Erasing(kUndoRecords, each.name).QueueIn(session_, Conditional());
  }
  std::map<std::string, std::string> records;
  for (const Chore& chore : due_) records[NextName()] = ToJson(chore);
  books_.Adding(kDueRecords, records).QueueIn(session_);
  session_.Commit();
  session_.Settled();
  const bool has_chores = !undoing_.empty() || !due_.empty();
  undoing_.clear();
  due_.clear();
  if (has_chores) DoStoredChores();
  Unlock();
}

}  // namespace binlogsync::sql
