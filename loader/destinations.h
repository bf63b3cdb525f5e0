#pragma once

#include <array>
#include <list>
#include <memory>

#include "common/model/change.h"
#include "loader/batch/links.h"
#include "loader/batch/net_effect.h"
#include "loader/routes.h"
#include "loader/tables.h"

namespace binlogsync::loader {

// One table, opened for a stream's changes.
struct Destination {
  Destination(const Route& to, std::unique_ptr<TableWriter> opened, batch::Arena& arena)
      : route(to), writer(std::move(opened)), net(to.layout->key, arena, writer->HasColumnsOfItsOwn()) {}

  Route route;
  std::unique_ptr<TableWriter> writer;
  CarefulWriter* careful = nullptr;  // `writer`, if it is one.
  batch::NetEffect net;
  std::vector<AlteredValue> altered;
  std::optional<batch::LinkedTable> linked;  // If foreign key actions reach it, or start from it.
  std::vector<LoggedColumn> checked_shape;
  std::uint64_t written_in = 0;  // The number of the last target transaction that it took part in.
  bool is_abandoned = false;     // Its rows are in doubt and it will be copied again, so changes are dropped.
  std::array<std::uint64_t, 3> rows_counted{};  // By RowOperation, since they were last tallied.

  // NetEffect::Add, with the table named in errors.
  void Add(std::string_view key, std::string_view row);

  // Tells the careful writer of a change. `before` is a whole row if the table is linked, and otherwise a key.
  void Note(std::string_view before, std::string_view after, batch::Arena& arena) const;
};

// Opens the tables of some routes as they are needed, each with all that foreign key actions link it to.
class Destinations {
 public:
  Destinations(Tables& tables, Routes routes);

  // Null if the table has no route.
  Destination* Open(const TableName& name);

  // Tells the careful writers that a change of this table can reach which transaction it is of.
  void MoveTo(const Destination& changed, const TransactionId& transaction, std::string_view binlog);
  [[nodiscard]] bool has_careful_writers() const { return !careful_.empty(); }

  // The tables in which foreign key actions could not be followed, and why.
  [[nodiscard]] const std::map<TableName, std::string>& outdated() const { return outdated_; }

  [[nodiscard]] bool is_crowded() const;

  [[nodiscard]] batch::Arena& arena() { return arena_; }
  [[nodiscard]] std::map<TableName, Destination>& opened() { return opened_; }

 private:
  using Edge = std::pair<TableName, const ForeignKey*>;  // The child, and its key.

  Destination& OpenAlone(const TableName& name);
  void Connect(Destination& parent, Destination& child, const ForeignKey& key);

  Tables& tables_;
  Routes routes_;
  std::map<TableName, std::vector<Edge>> edges_;  // By both their tables.
  std::optional<std::map<TableName, std::uint64_t>> with_rejected_rows_;
  std::vector<const Destination*> careful_;
  batch::Arena arena_;
  std::map<TableName, Destination> opened_;
  std::size_t opened_bytes_ = 0;  // Roughly what they hold when idle.
  std::list<batch::Link> links_;
  std::map<TableName, std::string> outdated_;
};

}  // namespace binlogsync::loader
