#pragma once

#include <map>

#include "common/model/error.h"
#include "target/lenient_encoder.h"
#include "target/reject_store.h"
#include "target/target.h"

namespace binlogsync {

// The key and the contents of a row that is rejected as the source has it. `values` are indexed by source_place.
RejectedRow RejectedSourceRow(const Layout& layout, std::span<const Value> values);

// The rows of one table that are set aside, as cells in the table's present types. It borrows all its arguments.
class SetAsideRows {
 public:
  struct Row {
    std::string id;
    std::string position;
    std::string cells;
  };
  using Rows = std::multimap<std::string, Row, std::less<>>;  // By identity.

  // Loads them.
  SetAsideRows(RejectStore& store, const Layout& layout, const TableWriter& table, LenientEncoder& encoder,
               std::uint64_t limit);

  [[nodiscard]] const Rows& all() const { return rows_; }

  // A row's key; with no key, the row.
  [[nodiscard]] std::string IdentityOf(std::string_view row) const;

  // Removes a row with this identity and returns its cells, if there is one.
  std::optional<std::string> Take(std::string_view identity);

  // Throws kTargetRefused, naming the row, if it is one more than the limit allows.
  void Add(std::string_view row, const std::string& position, const std::string& cause);

  // The error that stops the pipeline at this row.
  Error Stop(std::string_view identity, const std::string& position, const std::string& cause, std::string remedy);

  // Queues in the target what was taken and added. Throws as Add does.
  void Store();

 private:
  std::string Decode(std::string_view stored);
  CellPrinter Printer();
  void RequireRoom();

  RejectStore& store_;
  const Layout& layout_;
  LenientEncoder& encoder_;
  std::vector<std::string> formats_;
  std::uint64_t limit_;
  Rows rows_;

  // Since the last Store.
  std::vector<RejectedRow> added_;
  std::vector<std::string> taken_;
  std::optional<std::uint64_t> stored_count_;
};

}  // namespace binlogsync
