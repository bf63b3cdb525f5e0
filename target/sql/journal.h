#pragma once

#include "target/sql/bookkeeping.h"

namespace binlogsync::sql {

// Something to do to a table. Each is done only if the catalogue shows that it is still to do, so it can be repeated.
struct Chore {
  // Stored: add at the end only.
  enum class Kind {
    kDropTable,
    kRenameTable,  // To `other`.
    kDropColumn,
    kRenameColumn,  // To `other_column`.
    kRestore,       // Gives it `shape` and the rows of `other`.
    kBuildIndexes,  // Those of `shape`.
  };

  Kind kind = Kind::kDropTable;
  Place place;
  Place other;
  std::string column;
  std::string other_column;
  ActualTable shape;
};

// Makes DDL that commits by itself a part of the session's transaction. The DDL runs over a second connection, which
// first stores the chore that undoes it. The transaction erases those chores, and stores others for what had to wait
// for its commit, such as dropping a table. Whoever next has the pipeline's DDL lock does the chores that are stored.
class Journal {
 public:
  Journal(Session& session, Bookkeeping& books) : session_(session), books_(books), lock_(session, books, "ddl") {}
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  // Undoes what was not committed, if it can.
  ~Journal();

  // The second connection, once the session has done what is queued. It sees committed rows.
  Driver& Aside();
  // The same, with the lock until the commit, and nothing left to do from earlier sessions.
  Driver& Locked();

  // Does the chores that an earlier session left.
  void Recover();

  // To be called before the DDL that they undo, which must be such that they do nothing until it has run.
  void UndoBy(std::span<const Chore> chores);
  // The same for chores that concern the backup of a table. They outlast a savepoint, since the transaction may hold
  // locks on the table by then, and are done after the commit unless that drops the backup.
  void UndoWithBackup(const Chore& chore, const Place& table, const Place& backup);
  [[nodiscard]] std::optional<Place> BackupOf(const Place& table) const;

  void AfterCommit(Chore chore) { due_.push_back(std::move(chore)); }
  [[nodiscard]] bool WillDrop(const Place& place) const;

  struct Mark {
    std::size_t undoing = 0;
    std::size_t due = 0;
  };
  [[nodiscard]] Mark mark() const { return {undoing_.size(), due_.size()}; }
  // After the session has rolled back to the same point.
  void RollBackTo(const Mark& mark);

  // Commits the session. If there was DDL, it waits for that and for the chores.
  void Commit();

 private:
  struct Undoing {
    std::string name;  // Of its record.
    Chore chore;
    std::optional<std::pair<Place, Place>> table_and_backup;
  };

  std::string NextName();
  void DoStoredChores();
  void Unlock();

  Session& session_;
  Bookkeeping& books_;
  PipelineLock lock_;
  std::unique_ptr<Driver> aside_;
  std::uint64_t names_given_ = 0;
  std::vector<Undoing> undoing_;
  std::vector<Chore> due_;
};

}  // namespace binlogsync::sql
