#include "target/postgres/postgres_target.h"

#include "target/postgres/bookkeeping.h"
#include "target/postgres/planner.h"
#include "target/postgres/table_editor.h"
#include "target/postgres/table_writer.h"

namespace binlogsync::postgres {
namespace {

class PostgresTarget final : public Target {
 public:
  explicit PostgresTarget(const Config& config)
      : pipeline_(config.name),
        batching_{config.target.batch_bytes.value_or(std::uint64_t{16} << 20),
                  config.target.batch_interval.value_or(std::chrono::milliseconds(0))},
        session_(ConnectToTarget(config)),
        editor_(MakeTableEditor(session_, config.target.on_drop)) {
    Connection& connection = session_.Settled();
    PrepareBookkeeping(connection);
    // DDL that waits for a long query holds up every later reader, so it gives up and is tried again.
    connection.Execute("SET lock_timeout = '5s'");
    connection.Execute(kPlanByProbing);
  }

  bool TryLock() override { return session_.Settled().TryLock("binlogsync loader " + pipeline_); }

  [[nodiscard]] Batching batching() const override { return batching_; }

  std::map<std::string, std::string> Load(const std::string& kind) override {
    const Result rows = session_.Settled().Run(
        "SELECT name, body FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2", {pipeline_, kind});
    std::map<std::string, std::string> records;
    for (int row = 0; row < rows.rows(); ++row) records.emplace(rows.Text(row, 0), rows.Text(row, 1));
    return records;
  }

  void Put(const std::string& kind, const std::string& name, std::string body) override {
    Erase(kind, name);
    session_.Queue(InsertRecordStep(pipeline_, kind, name, std::move(body)));
  }

  void Erase(const std::string& kind, const std::string& name) override {
    session_.Queue({.query = {"DELETE FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2 AND name = $3",
                              {pipeline_, kind, name}}});
  }

  void EraseAll(const std::string& kind) override {
    session_.Queue(
        {.query = {"DELETE FROM binlogsync.target_records WHERE pipeline = $1 AND kind = $2", {pipeline_, kind}}});
  }

  std::optional<std::string> LoadCheckpoint() override {
    const Result row =
        session_.Settled().Run("SELECT revision, body FROM binlogsync.checkpoint WHERE pipeline = $1", {pipeline_});
    revision_ = row.rows() == 0 ? 0 : row.Integer(0, 0);
    return row.rows() == 0 ? std::nullopt : std::optional(row.Text(0, 1));
  }

  TableEditor& editor() override { return *editor_; }

  std::unique_ptr<TableWriter> Open(const Layout& table) override { return OpenTableWriter(session_, table); }

  void RecordAltered(const TableName& table, std::span<const AlteredValue> altered) override {
    session_.Queue(AlteredValuesStep(pipeline_, table, altered));
  }

  void ForgetAltered(const TableName& table) override {
    session_.Queue({.query = {"DELETE FROM binlogsync.altered_values WHERE pipeline = $1 AND table_name = $2",
                              {pipeline_, table.ToString()}}});
  }

  void Send() override { session_.Send(); }

  void Commit(std::optional<std::string> checkpoint) override {
    if (checkpoint) {
      Step step{
          .query = {revision_ == 0 ? "INSERT INTO binlogsync.checkpoint SELECT $1::text, $2::bigint + 1, $3::bytea "
                                     "WHERE NOT EXISTS (SELECT FROM binlogsync.checkpoint WHERE pipeline = $1)"
                                   : "UPDATE binlogsync.checkpoint SET revision = revision + 1, body = $3 "
                                     "WHERE pipeline = $1 AND revision = $2",
                    {pipeline_, revision_}},
          .buffers = {std::move(*checkpoint)},
          .expected_rows = 1,
          .shortfall = Step::Shortfall::kSuperseded};
      step.BindBuffers();
      session_.Queue(std::move(step));
      ++revision_;
    }
    session_.Commit();
  }

  void Settle() override { session_.Settled(); }

  void Maintain(bool /*is_last*/) override {}

 private:
  std::string pipeline_;
  Batching batching_;
  Session session_;
  std::unique_ptr<TableEditor> editor_;
  std::int64_t revision_ = 0;
};

}  // namespace

std::unique_ptr<Target> OpenPostgresTarget(const Config& config) { return std::make_unique<PostgresTarget>(config); }

}  // namespace binlogsync::postgres
