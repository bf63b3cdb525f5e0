#include "target/postgres/reject_store.h"

#include <fmt/core.h>

#include <utility>

#include "common/model/cells.h"
#include "target/postgres/bookkeeping.h"
#include "target/postgres/read_back.h"
#include "target/postgres/row_buffers.h"

namespace binlogsync::postgres {
namespace {

// Bad values, constraints, a trigger's RAISE, and limits such as an index entry's size. Bad binary data is no fault of
// a row: its column was given another type while the loader ran.
bool IsFaultOfRow(const std::string& sql_state) {
  return (sql_state.starts_with("22") && sql_state != "22P03") || sql_state.starts_with("23") ||
         sql_state.starts_with("P0") || sql_state == "54000";
}

std::string TypeOfFormat(std::string_view format) {
  constexpr std::string_view kBinary = "binary ";
  return std::string(format.starts_with(kBinary) ? format.substr(kBinary.size()) : format);
}

class PostgresRejectStore final : public RejectStore {
 public:
  PostgresRejectStore(Session& session, std::string pipeline) : session_(session), pipeline_(std::move(pipeline)) {}

  std::optional<Refusal> Attempt(const std::function<void()>& work) override {
    const Session::Savepoint savepoint = session_.Save();
    Connection& connection = session_.Settled();
    try {
      work();
      session_.Release();
      return std::nullopt;
    } catch (const Error& error) {
      std::optional<Refusal> refusal = RefusalOf(error, connection.last_sql_state());
      if (!refusal) throw;
      session_.RollBackTo(savepoint);
      return refusal;
    }
  }

  void Rehearse(const std::function<void()>& work) override {
    const Session::Savepoint savepoint = session_.Save();
    work();
    session_.RollBackTo(savepoint);
  }

  std::optional<Error> Guard(const std::function<void()>& work) override {
    const Session::Savepoint savepoint = session_.Save();
    session_.Settled().Execute("SAVEPOINT guarded");  // A throw may leave inner savepoints open.
    try {
      work();
      session_.Release();
      return std::nullopt;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kTargetRefused) throw;
      session_.Settled().Execute("ROLLBACK TO guarded");
      session_.RollBackTo(savepoint);
      return error;
    }
  }

  std::map<TableName, std::uint64_t> Tables() override {
    const Result rows = session_.Settled().Run(
        "SELECT source_database, source_table, count(*) FROM binlogsync.rejected_rows WHERE pipeline = $1 GROUP BY 1, "
        "2",
        {pipeline_});
    std::map<TableName, std::uint64_t> counts;
    for (int row = 0; row < rows.rows(); ++row) counts[{rows.Text(row, 0), rows.Text(row, 1)}] = rows.Integer(row, 2);
    return counts;
  }

  std::vector<RejectedRow> Load(const TableName& table) override {
    const Result rows = OnRowsOf(table, "SELECT id, key, position, cause, stored", "ORDER BY rejected_at");
    std::vector<RejectedRow> loaded;
    loaded.reserve(rows.rows());
    for (int row = 0; row < rows.rows(); ++row) {
      loaded.push_back({rows.Text(row, 0), rows.Text(row, 1), rows.Text(row, 2), rows.Text(row, 3), rows.Text(row, 4)});
    }
    return loaded;
  }

  std::uint64_t Count() override {
    return session_.Settled()
        .Run("SELECT count(*) FROM binlogsync.rejected_rows WHERE pipeline = $1", {pipeline_})
        .Integer(0, 0);
  }

  void Lock() override {
    session_.InTransaction().Run("SELECT pg_advisory_xact_lock(hashtext('binlogsync rejected ' || $1))", {pipeline_});
  }

  void Add(const TableName& table, const RejectedRow& row) override {
    ColumnArrays arrays({kTextWire, kTextWire});
    for (const auto& [name, value] : row.printed) {
      std::string cells;
      AppendCell(cells, name);
      value ? AppendCell(cells, *value) : static_cast<void>(cells += kNullCell);
      arrays.Add(cells);
    }
    Step step{.query = {"INSERT INTO binlogsync.rejected_rows VALUES ($1, $2, $3, $4, $5, $6, $7, "
                        "json_object($8::text[], $9::text[]), $10, clock_timestamp())",
                        {row.id, pipeline_, table.database, table.table, row.key, row.position, row.cause}},
              .buffers = arrays.Take()};
    step.buffers.push_back(row.stored);
    step.BindBuffers();
    session_.Queue(std::move(step));
  }

  void Report(const TableName& table, std::uint64_t rows) override {
    session_.SettledTally().Add(metrics::kRejectedRows, {{"table", table.ToString()}}, rows);
  }

  void Remove(std::span<const std::string> ids) override {
    std::string list;
    for (const std::string& id : ids) list += id + ",";
    session_.Queue(
        {.query = {"DELETE FROM binlogsync.rejected_rows WHERE id IN (SELECT unnest(string_to_array($1, ',')))",
                   {list}}});
  }

  bool Forget(const TableName& table) override {
    // On Greenplum even a DELETE of nothing would lock the others out.
    if (OnRowsOf(table, "SELECT", "LIMIT 1").rows() == 0) return false;
    session_.InTransaction();
    OnRowsOf(table, "DELETE", "");
    return true;
  }

  void Claim(const std::string& kind, const std::string& name) override {
    session_.Queue(RecordStep(session_.dialect().insert_record, pipeline_, kind, name, ""));
  }

  std::string Print(const std::string& format, std::string_view cell) override {
    return PrintWireCell(session_.Settled(), TypeOfFormat(format), cell);
  }

  std::string Recast(const std::string& from, const std::string& to, std::string_view cell) override {
    const Result recast = session_.Settled().Run(
        fmt::format("SELECT $1::{}::{}", UnsizedType(TypeOfFormat(from)), UnsizedType(TypeOfFormat(to))),
        {Param::Binary(CellBytes(cell))});
    std::string out;
    AppendCell(out, recast.Bytes(0, 0));
    return out;
  }

 private:
  Result OnRowsOf(const TableName& table, std::string_view head, std::string_view tail) {
    return session_.Settled().Run(fmt::format("{} FROM binlogsync.rejected_rows WHERE pipeline = $1 AND "
                                              "source_database = $2 AND source_table = $3 {}",
                                              head, tail),
                                  {pipeline_, table.database, table.table});
  }

  Session& session_;
  std::string pipeline_;
};

}  // namespace

std::optional<Refusal> RefusalOf(const Error& error, const std::string& sql_state) {
  if (error.code() != ErrorCode::kTargetRefused || !IsFaultOfRow(sql_state)) return std::nullopt;
  constexpr std::string_view kLead = "target: ";
  const std::string cause = error.what();
  const std::size_t lead = cause.find(kLead);
  return Refusal{cause.substr(lead == std::string::npos ? 0 : lead + kLead.size()),
                 sql_state == "23505" || sql_state == "23P01"};
}

void CreateRejectedRows(Connection& connection) {
  connection.Execute(fmt::format(
      "CREATE TABLE binlogsync.rejected_rows (id text NOT NULL, pipeline text NOT NULL, source_database text NOT NULL, "
      "source_table text NOT NULL, key text NOT NULL, position text NOT NULL, cause text NOT NULL, "
      "contents json NOT NULL, stored bytea NOT NULL, rejected_at timestamptz NOT NULL) {}",
      DialectOf(connection).is_greenplum ? "WITH (appendonly = false) DISTRIBUTED BY (id)" : ""));
}

std::unique_ptr<RejectStore> MakeRejectStore(Session& session, const std::string& pipeline) {
  return std::make_unique<PostgresRejectStore>(session, pipeline);
}

}  // namespace binlogsync::postgres
