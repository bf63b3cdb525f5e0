#pragma once

#include "target/sql/journal.h"

namespace binlogsync::sql {

// Creates, renames and drops whole tables so that it can be undone. Renames are gathered and run together, so readers
// never find a name free, or its table empty, between the steps of a swap.
class Moves {
 public:
  Moves(Session& session, Journal& journal) : session_(session), journal_(journal) {}

  // The table that is to be at `place`, with the place where it is for now.
  ActualTable Describe(const Place& place);

  // A free place for a table of binlogsync's own.
  [[nodiscard]] Place Spare(const std::string& schema, std::string_view purpose) const;

  // Returns where it is for now.
  Place Create(ActualTable table);
  // The same, with the rows of `table`, and binlogsync's indexes on it.
  void Copy(const ActualTable& table, const Place& to);
  void Move(const Place& from, const Place& to);
  void Drop(const Place& place);

  // Puts every table in its place.
  void Flush();
  // After a rollback to a point where it was flushed.
  void Forget() { pending_.clear(); }

  // Throws if DDL on the table would wait for the session's own transaction.
  void RequireUntouched(const Place& place) const;

 private:
  [[nodiscard]] std::optional<Place> WhereIs(const Place& place) const;
  void Rename(const std::vector<std::pair<Place, Place>>& moves);

  Session& session_;
  Journal& journal_;
  std::map<Place, Place> pending_;  // From where a table is to be, to where it is.
};

// `table` as a plain one at another place, with binlogsync's indexes under new names and no others.
ActualTable CloneOf(const Dialect& dialect, ActualTable table, Place place);

}  // namespace binlogsync::sql
