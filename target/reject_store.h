#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/model/error.h"
#include "common/model/table.h"

namespace binlogsync {

// Why the target did not take some rows.
struct Refusal {
  std::string cause;
  bool is_conflict = false;  // With another row, which may yet make way.
};

// A row that was set aside in place of being in its table.
struct RejectedRow {
  std::string id;
  std::string key;       // As people read it. Empty for a table with no key.
  std::string position;  // Of its last change.
  std::string cause;
  std::string stored;  // The whole row, for binlogsync.
  // The whole row, for people: each column's name and value. It is not loaded back.
  std::vector<std::pair<std::string, std::optional<std::string>>> printed;
};

// What it takes to find the rows that a target rejects, and to keep them. It works in its Target's transaction.
class RejectStore {
 public:
  virtual ~RejectStore() = default;

  // Waits for the writes of `work`. If the target rejects a row, undoes them all and says why.
  virtual std::optional<Refusal> Attempt(const std::function<void()>& work) = 0;
  // Undoes the writes of `work` in any case.
  virtual void Rehearse(const std::function<void()>& work) = 0;
  // If `work` throws kTargetRefused, even from within the two above, undoes its writes and returns the error.
  virtual std::optional<Error> Guard(const std::function<void()>& work) = 0;

  // The tables that have rows set aside, and how many.
  virtual std::map<TableName, std::uint64_t> Tables() = 0;
  virtual std::vector<RejectedRow> Load(const TableName& table) = 0;
  virtual std::uint64_t Count() = 0;
  // Keeps others from adding rows until the transaction ends.
  virtual void Lock() = 0;
  virtual void Add(const TableName& table, const RejectedRow& row) = 0;
  // Counts rows as newly set aside in the metrics, once the transaction commits.
  virtual void Report(const TableName& table, std::uint64_t rows) = 0;
  virtual void Remove(std::span<const std::string> ids) = 0;
  // Returns whether the table had any.
  virtual bool Forget(const TableName& table) = 0;

  // Leaves an empty record. Throws kSuperseded if it exists.
  virtual void Claim(const std::string& kind, const std::string& name) = 0;

  // Formats are those of TableWriter::CellFormat. Neither takes NULL.
  virtual std::string Print(const std::string& format, std::string_view cell) = 0;
  virtual std::string Recast(const std::string& from, const std::string& to, std::string_view cell) = 0;
};

}  // namespace binlogsync
