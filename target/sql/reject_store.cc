#include "target/sql/reject_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>

#include "common/model/cells.h"
#include "target/sql/table_writer.h"
#include "target/sql/values.h"

namespace binlogsync::sql {
namespace {

class SqlRejectStore final : public RejectStore {
 public:
  SqlRejectStore(Session& session, Bookkeeping& books, SqlTableEditor& editor)
      : session_(session), books_(books), rows_(books.rejected_rows()), editor_(editor) {}

  std::optional<Refusal> Attempt(const std::function<void()>& work) override {
    const SqlTableEditor::Savepoint savepoint = editor_.Save();
    try {
      work();
      editor_.Release(savepoint);
      return std::nullopt;
    } catch (const Error& error) {
      std::optional<Refusal> refusal = AsRefusal(error);
      if (!refusal) throw;
      editor_.RollBackTo(savepoint);
      return refusal;
    }
  }

  void Rehearse(const std::function<void()>& work) override {
    const SqlTableEditor::Savepoint savepoint = editor_.Save();
    work();
    session_.Settled();
    editor_.RollBackTo(savepoint);
  }

  std::optional<Error> Guard(const std::function<void()>& work) override {
    const SqlTableEditor::Savepoint savepoint = editor_.Save();
    try {
      work();
      editor_.Flush();
      editor_.Release(savepoint);
      return std::nullopt;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kTargetRefused) throw;
      editor_.RollBackTo(savepoint);
      return error;
    }
  }

  std::map<TableName, std::uint64_t> Tables() override {
    std::map<TableName, std::uint64_t> counts;
    for (const auto& row : rows_.Select(session_.Settled(), {"source_database", "source_table"}, {OfPipeline()})) {
      ++counts[{row[0], row[1]}];
    }
    return counts;
  }

  std::vector<RejectedRow> Load(const TableName& table) override {
    auto rows = rows_.Select(session_.Settled(), {"rejected_at", "id", "key", "position", "cause", "stored"},
                             {OfPipeline(), {"table_id", Value::Text(IdOf(table))}});
    std::ranges::sort(rows);
    std::vector<RejectedRow> loaded;
    loaded.reserve(rows.size());
    for (const std::vector<std::string>& row : rows) loaded.push_back({row[1], row[2], row[3], row[4], row[5]});
    return loaded;
  }

  std::uint64_t Count() override { return rows_.Select(session_.Settled(), {"id"}, {OfPipeline()}).size(); }

  // On the one row that always exists.
  void Lock() override {
    const Dialect& dialect = session_.dialect();
    const ActualTable& format = books_.format().definition();
    session_.InTransaction().Run(fmt::format("UPDATE {0} SET {1} = {1}", dialect.Qualified(format.place),
                                             dialect.Quote(format.columns[0].name)));
  }

  void Add(const TableName& table, const RejectedRow& row) override {
    boost::json::object contents;
    for (const auto& [name, value] : row.printed)
      contents[name] = value ? boost::json::value(*value) : boost::json::value();
    const auto now =
        std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch());
    rows_
        .Insert({{books_.pipeline(), Value::Text(row.id), Value::Text(IdOf(table)), Value::Text(table.database),
                  Value::Text(table.table), Value::Text(row.key), Value::Text(row.position), Value::Text(row.cause),
                  Value::Text(boost::json::serialize(contents)), Value::Bytes(row.stored),
                  Value::Moment(DateTime::FromUnixMicroseconds(now.count()))}})
        .QueueIn(session_);
  }

  void Report(const TableName& table, std::uint64_t rows) override {
    session_.SettledTally().Add(metrics::kRejectedRows, {{"table", table.ToString()}}, rows);
  }

  void Remove(std::span<const std::string> ids) override {
    for (const std::string& id : ids) rows_.Delete({OfPipeline(), {"id", Value::Text(id)}}).QueueIn(session_);
  }

  bool Forget(const TableName& table) override {
    return rows_.Delete({OfPipeline(), {"table_id", Value::Text(IdOf(table))}}).RunOn(session_.InTransaction()) > 0;
  }

  void Claim(const std::string& kind, const std::string& name) override { books_.Claim(kind, name); }

  std::string Print(const std::string& format, std::string_view cell) override {
    return Printed(FormOf(format), CellBytes(cell));
  }

  std::string Recast(const std::string& from, const std::string& to, std::string_view cell) override {
    std::string recast;
    AppendRead({.form = FormOf(to)}, FormOf(from) < Form::kDecimal ? Print(from, cell) : std::string(CellBytes(cell)),
               recast);
    return recast;
  }

 private:
  [[nodiscard]] BookTable::Values::value_type OfPipeline() const { return {"pipeline", books_.pipeline()}; }
  [[nodiscard]] std::string IdOf(const TableName& table) const { return books_.IdOf({table.database, table.table}); }

  Session& session_;
  Bookkeeping& books_;
  const BookTable& rows_;
  SqlTableEditor& editor_;
};

}  // namespace

std::unique_ptr<RejectStore> MakeRejectStore(Session& session, Bookkeeping& books, SqlTableEditor& editor) {
  return std::make_unique<SqlRejectStore>(session, books, editor);
}

}  // namespace binlogsync::sql
