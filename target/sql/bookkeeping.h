#pragma once

#include "target/sql/bound_table.h"

namespace binlogsync::sql {

// A statement with its rows.
struct Write {
  std::shared_ptr<const Statement> statement;
  std::vector<std::string> rows;

  void QueueIn(Session& session, Sequel sequel = {}) const;
  std::uint64_t RunOn(Driver& driver) const;
};

// One table of the bookkeeping, in whatever types the dialect gives its columns.
class BookTable {
 public:
  using Values = std::vector<std::pair<std::string_view, Value>>;  // By the columns' names.

  // The key is the first `key_size` columns.
  BookTable(const Session& session, std::string name, std::uint32_t key_size, const std::vector<Column>& columns);

  [[nodiscard]] const ActualTable& definition() const { return definition_; }

  // Each row has a value for every column, in order.
  [[nodiscard]] Write Insert(const std::vector<std::vector<Value>>& rows) const;
  [[nodiscard]] Write Update(const Values& set, const Values& by) const;
  [[nodiscard]] Write Delete(const Values& by) const;
  // NULL comes as the empty string, and a number as its digits.
  std::vector<std::vector<std::string>> Select(Driver& driver, const std::vector<std::string_view>& names,
                                               const Values& by) const;

 private:
  [[nodiscard]] std::uint32_t PlaceOf(std::string_view name) const;
  // Puts them in `row`, and returns their fields.
  std::vector<Field> Spread(const Values& values, std::vector<Value>& row) const;
  [[nodiscard]] std::string Encoded(const std::vector<Value>& row) const;

  const Dialect& dialect_;
  Layout layout_;
  ActualTable definition_;
  std::unique_ptr<RowEncoder> encoder_;
};

// The tables in which a target keeps its pipelines' state, and the statements on one pipeline's part of them.
class Bookkeeping {
 public:
  explicit Bookkeeping(Session& session);

  bool Exists();
  // Creates what is missing. Throws kNewerFormat.
  void Prepare();

  [[nodiscard]] Value pipeline() const { return Value::Text(session_.config().name); }
  // A short name that differs for each pipeline and each sequence of parts.
  [[nodiscard]] std::string IdOf(std::initializer_list<std::string_view> parts) const;

  std::map<std::string, std::string> Load(Driver& driver, const std::string& kind) const;
  std::optional<std::string> Find(const std::string& kind, const std::string& name);
  std::optional<std::string> FindInAnyPipeline(const std::string& kind, const std::string& name);
  [[nodiscard]] Write Adding(const std::string& kind, const std::map<std::string, std::string>& records) const;
  [[nodiscard]] Write Erasing(const std::string& kind, const std::string& name) const;
  [[nodiscard]] Write Reclassing(const std::string& from_kind, const std::string& to_kind) const;

  // These join the session's transaction.
  void Put(const std::string& kind, const std::string& name, const std::string& body);
  void Erase(const std::string& kind, const std::string& name) { Erasing(kind, name).QueueIn(session_); }
  void EraseAll(const std::string& kind);
  // Leaves an empty record. Fails with kSuperseded if it exists.
  void Claim(const std::string& kind, const std::string& name);
  void RecordAltered(const TableName& table, std::span<const AlteredValue> altered);
  void ForgetAltered(const TableName& table);

  std::optional<std::string> LoadCheckpoint();
  // Fails with kSuperseded unless the stored one is that which was last loaded or written here.
  void PutCheckpoint(const std::string& body);

  [[nodiscard]] const BookTable& format() const { return format_; }
  [[nodiscard]] const BookTable& rejected_rows() const { return rejected_rows_; }
  [[nodiscard]] const BookTable& locks() const { return locks_; }

 private:
  void Create(Driver& driver);

  Session& session_;
  BookTable format_;
  BookTable checkpoint_;
  BookTable records_;
  BookTable altered_values_;
  BookTable rejected_rows_;
  BookTable locks_;
  std::int64_t revision_ = 0;
};

// For a write of state that must find its row, or add it, unless another loader has been there.
Sequel Conditional();

void RunScript(Driver& driver, const Dialect::Script& script);
void EnsureSchema(Driver& driver, const std::string& name);

// A lock of one pipeline that ends with the process. It is the driver's, or else a row that another connection holds.
class PipelineLock {
 public:
  PipelineLock(const Session& session, const Bookkeeping& books, std::string_view purpose);

  bool Try(Driver& driver);
  void Release(Driver& driver);
  bool IsHeldByOther(Driver& driver);
  [[nodiscard]] bool is_held() const { return is_held_; }

 private:
  bool TryRow();

  const Session& session_;
  const Bookkeeping& books_;
  std::string name_;
  bool is_row_;
  bool is_held_ = false;
  std::unique_ptr<Driver> holder_;
};

}  // namespace binlogsync::sql
