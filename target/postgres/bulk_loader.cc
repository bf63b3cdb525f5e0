#include "target/postgres/bulk_loader.h"

#include <utility>

#include "target/postgres/bookkeeping.h"
#include "target/postgres/errors.h"
#include "target/postgres/indexes.h"
#include "target/postgres/merge.h"
#include "target/postgres/reject_store.h"
#include "target/postgres/row_buffers.h"

namespace binlogsync::postgres {
namespace {

class PostgresBulkLoader final : public BulkLoader {
 public:
  PostgresBulkLoader(const Config& config, WriteMode mode)
      : pipeline_(config.name), mode_(mode), connection_(ConnectToTarget(config)) {
    connection_.Assist(LoaderLock(pipeline_));
    // Rows and their receipt are lost together or not at all, and the commit that publishes them flushes both.
    // Not so on Greenplum, where that commit may flush other segments.
    if (DialectOf(connection_).is_greenplum) return;
    connection_.Execute("SET synchronous_commit = off");
    if (mode != WriteMode::kInsert) connection_.Execute(DialectOf(connection_).plan_by_probing);
  }

  RowEncoder& Begin(const Layout& into, const std::string& kind, const std::string& receipt) override {
    source_ = into.source;
    table_ = Bind(connection_, into);
    encoder_ = MakeRowEncoder(into, table_.wires());
    if (mode_ != WriteMode::kInsert) merge_.emplace(connection_, table_, mode_);
    connection_.Execute("BEGIN");
    Run(RecordStep(DialectOf(connection_).insert_record, pipeline_, kind, receipt, ""));
    return *encoder_;
  }

  void Write(std::span<const std::string_view> rows) override {
    Explaining([&] {
      if (merge_) return merge_->Write(rows);
      CanCopyInto(table_) ? Copy(rows) : Insert(rows);
    });
  }

  std::optional<Refusal> TryWrite(std::span<const std::string_view> rows) override {
    Explaining([&] { EndCopy(); });
    connection_.Execute("SAVEPOINT trial");
    try {
      Write(rows);
      Explaining([&] { EndCopy(); });
    } catch (const Error& error) {
      // To a job, a key that is there already is one more rejected row.
      const bool collides = error.code() == ErrorCode::kKeyCollision;
      std::optional<Refusal> refusal =
          RefusalOf(collides ? Error(ErrorCode::kTargetRefused, error.what()) : error, connection_.last_sql_state());
      if (!refusal) throw;
      copying_ = false;
      connection_.Execute("ROLLBACK TO trial; RELEASE trial");
      return refusal;
    }
    connection_.Execute("RELEASE trial");
    return std::nullopt;
  }

  void RecordAltered(std::span<const AlteredValue> altered) override {
    Explaining([&] { Run(AlteredValuesStep(pipeline_, source_, altered)); });
  }

  void Commit() override {
    Explaining([&] {
      EndCopy();
      connection_.Execute("COMMIT");
    });
  }

  void BuildIndexes(const Layout& table) override {
    source_ = table.source;
    Explaining([&] { FinishFilling(connection_, table); });
  }

  void Interrupt() override { connection_.Interrupt(); }

 private:
  template <class Work>
  void Explaining(Work work) {
    try {
      work();
    } catch (const ServerError& error) {
      throw Explained(error, source_.ToString());
    }
  }

  void Copy(std::span<const std::string_view> rows) {
    buffer_.clear();
    if (!std::exchange(copying_, true)) {
      connection_.StartCopy(CopySql(table_));
      buffer_ = kCopyHeader;
    }
    AppendCopyRows(table_, rows, buffer_);
    connection_.PutCopyData(buffer_);
  }

  void EndCopy() {
    if (!std::exchange(copying_, false)) return;
    buffer_ = std::string();
    connection_.PutCopyData(kCopyTrailer);
    connection_.EndCopy();
  }

  void Insert(std::span<const std::string_view> rows) {
    ColumnArrays arrays(table_, AllPlaces(table_));
    for (const std::string_view row : rows) arrays.Add(row);
    Step step{.query = {InsertSql(table_)}, .buffers = arrays.Take()};
    step.BindBuffers();
    Run(std::move(step));
  }

  void Run(Step step) {
    EndCopy();
    RunSteps(connection_, {&step, 1});
  }

  std::string pipeline_;
  WriteMode mode_;
  Connection connection_;
  TableName source_;
  BoundTable table_;
  std::unique_ptr<RowEncoder> encoder_;
  std::optional<Merge> merge_;
  bool copying_ = false;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<BulkLoader> OpenPostgresBulkLoader(const Config& config, WriteMode mode) {
  return std::make_unique<PostgresBulkLoader>(config, mode);
}

}  // namespace binlogsync::postgres
