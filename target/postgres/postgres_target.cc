#include "target/postgres/postgres_target.h"

#include <utility>

#include "common/config/setting.h"
#include "target/postgres/bookkeeping.h"
#include "target/postgres/reject_store.h"
#include "target/postgres/table_editor.h"
#include "target/postgres/table_writer.h"

namespace binlogsync::postgres {
namespace {

constexpr const char* kUpkeepRecords = "upkeep";
constexpr const char* kOutsideTransactions =
    "[[:space:]]*(vacuum|(create|drop|reindex)([[:space:]]+(unique|index|table))+[[:space:]]+concurrently)([[:space:](;"
    "].*)?";

// All sessions share one table of locks, which is sized by these two settings and has some room beyond.
std::uint64_t LocksToSpare(Connection& connection) {
  return connection
      .Run(
          "SELECT current_setting('max_locks_per_transaction')::bigint * current_setting('max_connections')::bigint * "
          "2 / 3")
      .Integer(0, 0);
}

class PostgresTarget final : public Target {
 public:
  explicit PostgresTarget(const Config& config)
      : pipeline_(config.name),
        session_(ConnectToTarget(config)),
        dialect_(session_.dialect()),
        batching_{config.target.batch_bytes.value_or(dialect_.batching.bytes),
                  config.target.batch_interval.value_or(dialect_.batching.interval)},
        editor_(MakeTableEditor(session_, config.target.on_drop)),
        upkeep_(pipeline_) {
    PrepareBookkeeping(session_.Settled());
    SetUpForBatches();
    if (!dialect_.is_greenplum) batching_.locks = LocksToSpare(session_.Settled());
  }

  bool TryLock() override { return session_.Settled().TryLock(LoaderLock(pipeline_)); }
  bool HasLoader() override { return session_.Settled().IsLocked(LoaderLock(pipeline_)); }

  [[nodiscard]] Batching batching() const override { return batching_; }

  std::map<std::string, std::string> Load(const std::string& kind) override {
    const Result rows = session_.Settled().Run(dialect_.load_records, {pipeline_, kind});
    std::map<std::string, std::string> records;
    for (int row = 0; row < rows.rows(); ++row) records.emplace(rows.Text(row, 0), rows.Text(row, 1));
    return records;
  }

  void Put(const std::string& kind, const std::string& name, std::string body) override {
    const bool overwrites = dialect_.overwrite_record != nullptr;
    if (!overwrites) Erase(kind, name);
    session_.Queue(RecordStep(overwrites ? dialect_.overwrite_record : dialect_.insert_record, pipeline_, kind, name,
                              std::move(body)));
  }

  void Erase(const std::string& kind, const std::string& name) override {
    session_.Queue({.query = {dialect_.erase_record, {pipeline_, kind, name}}});
  }

  void EraseAll(const std::string& kind) override {
    session_.Queue({.query = {dialect_.erase_records, {pipeline_, kind}}});
  }

  std::optional<std::string> LoadCheckpoint() override {
    const Result row = session_.Settled().Run(dialect_.load_checkpoint, {pipeline_});
    revision_ = row.rows() == 0 ? 0 : row.Integer(0, 0);
    return row.rows() == 0 ? std::nullopt : std::optional(row.Text(0, 1));
  }

  TableEditor& editor() override { return *editor_; }
  RejectStore& rejects() override { return *rejects_; }

  std::unique_ptr<TableWriter> Open(const Layout& table) override { return OpenTableWriter(session_, upkeep_, table); }

  void RecordAltered(const TableName& table, std::span<const AlteredValue> altered) override {
    session_.Queue(AlteredValuesStep(pipeline_, table, altered));
  }

  void ForgetAltered(const TableName& table) override {
    session_.Queue({.query = {dialect_.forget_altered, {pipeline_, table.ToString()}}});
    upkeep_.Hasten();
  }

  TextRows RunSql(const std::string& statement) override {
    const bool stands_alone = HasForm(statement, kOutsideTransactions);
    if (stands_alone) session_.Commit();
    Connection& connection = stands_alone ? session_.Settled() : session_.InTransaction();
    connection.Execute(std::string("RESET lock_timeout; ") + dialect_.plan_freely);
    const Result result = connection.Execute(statement);
    SetUpForBatches();
    TextRows rows(result.rows());
    for (int row = 0; row < result.rows(); ++row) {
      for (int column = 0; column < result.columns(); ++column) {
        rows[row].push_back(result.IsNull(row, column) ? std::nullopt : std::optional(result.Text(row, column)));
      }
    }
    return rows;
  }

  void Send() override { session_.Send(); }

  void Commit(std::optional<std::string> checkpoint) override {
    if (checkpoint) {
      Step step{
          .query = {revision_ == 0 ? dialect_.first_checkpoint : dialect_.next_checkpoint, {pipeline_, revision_}},
          .buffers = {std::move(*checkpoint)},
          .expected_rows = 1,
          .shortfall = Step::Shortfall::kSuperseded};
      step.BindBuffers();
      session_.Queue(std::move(step));
      ++revision_;
      upkeep_.NoteCommit();
    }
    session_.Commit();
  }

  void Settle() override { session_.Settled(); }

  void Maintain(bool is_last) override {
    if (is_last) upkeep_.Hasten();
    if (!dialect_.is_greenplum || !upkeep_.IsDue() || session_.in_transaction()) return;
    if (!stored_wear_) upkeep_.AddStored(stored_wear_.emplace(Load(kUpkeepRecords)["wear"]));
    upkeep_.Perform(session_.Settled());
    SetUpForBatches();
    if (const std::string wear = upkeep_.Serialize(); wear != std::exchange(*stored_wear_, wear)) {
      Put(kUpkeepRecords, "wear", wear);
      Commit(std::nullopt);
      Settle();
    }
  }

 private:
  void SetUpForBatches() {
    Connection& connection = session_.Settled();
    // DDL that waits for a long query holds up every later reader, so it gives up and is tried again.
    connection.Execute("SET lock_timeout = '5s'");
    connection.Execute(dialect_.plan_by_probing);
  }

  std::string pipeline_;
  Session session_;
  const Dialect& dialect_;
  Batching batching_;
  std::unique_ptr<TableEditor> editor_;
  Upkeep upkeep_;
  std::optional<std::string> stored_wear_;
  std::unique_ptr<RejectStore> rejects_ = MakeRejectStore(session_, pipeline_);
  std::int64_t revision_ = 0;
};

}  // namespace

std::unique_ptr<Target> OpenPostgresTarget(const Config& config) { return std::make_unique<PostgresTarget>(config); }

}  // namespace binlogsync::postgres
