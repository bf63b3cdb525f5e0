#pragma once

#include "target/sql/moves.h"

namespace binlogsync::sql {

// The kind of record that holds a CollationFold, under the collation's name.
inline constexpr const char* kFoldRecords = "fold";

// DDL is safe to replay only where the checkpoint stands right before the source's statement, as the loader sees to.
class SqlTableEditor final : public TableEditor {
 public:
  SqlTableEditor(Session& session, Bookkeeping& books)
      : session_(session),
        dialect_(session.dialect()),
        books_(books),
        journal_(session, books),
        moves_(session, journal_) {}

  // Undoes or finishes the DDL of a loader that is gone, and has later claims mind all that the pipeline follows.
  void TakeOver();
  // For a target that may have no bookkeeping.
  void AssumeNothingIsOwned() { has_books_ = false; }

  // Gives every table its name, as is needed before rows are written.
  void Flush() { moves_.Flush(); }
  void Commit();
  // Until the commit, any table may have rows that only the session sees.
  void NoteUsersSql() { has_users_sql_ = true; }

  struct Savepoint {
    Journal::Mark ddl;
    Session::Savepoint rows;
  };
  Savepoint Save();
  void Release(const Savepoint& savepoint) { session_.Release(savepoint.rows); }
  void RollBackTo(const Savepoint& savepoint);

  Occupancy Examine(const Layout& table) override;
  TableFacts FactsOf(const Layout& table) override;
  void Create(const Layout& table, const StandingTable* like) override;
  void BuildIndexes(const Layout& table) override;
  void CheckAdoptable(const Layout& table) override;
  void Adopt(const Layout& table) override;
  void Disown(const Layout& table) override;
  bool IsForeign(const Layout& table) override;
  bool CanAlter(const Layout& before, const Layout& after, std::span<const ColumnChange> changes) override;
  void Alter(const Layout& before, const Layout& after, std::span<const ColumnChange> changes) override;
  void Reset(const Layout& before, const Layout& after) override;
  void Truncate(const Layout& table) override;
  void Drop(const Layout& table) override;
  void Move(const Layout& from, const Layout& to) override;
  void SetAside(const StandingTable& table, const Layout& aside) override;
  void Replace(const StandingTable& table, const Layout& incoming) override;
  void DefineCollation(const std::string& name, const CollationFold& fold) override;

 private:
  ActualTable Describe(const Layout& table) { return moves_.Describe(session_.PlaceOf(table)); }
  std::optional<std::string> OwnerRecord(const Layout& table);
  bool IsPinned(const StandingTable& table, const ActualTable& actual);
  Driver& ReadyFor(const Layout& table);
  void Empty(const Layout& before, const Layout& after, const ActualTable& shape);
  std::optional<Place> EmptyUndoably(const Layout& before, const Layout& after, bool needs_backup);
  Place BackUp(const ActualTable& table, const Layout& layout);
  void Refill(const Layout& before, const Layout& after, const Layout& incoming);

  Session& session_;
  const Dialect& dialect_;
  Bookkeeping& books_;
  Journal journal_;
  Moves moves_;
  bool has_users_sql_ = false;
  bool is_loader_ = false;
  bool has_books_ = true;
  bool has_copied_aside_ = false;  // In this transaction. Undoing that drops the copy, so the original must come back.
};

// Throws kTargetConflict if rows and the checkpoint could not commit together.
void RequireTransactional(const ActualTable& table);

}  // namespace binlogsync::sql
