#include "target/postgres/bulk_loader.h"

#include <utility>

#include "target/postgres/bookkeeping.h"
#include "target/postgres/errors.h"
#include "target/postgres/indexes.h"
#include "target/postgres/reject_store.h"
#include "target/postgres/row_buffers.h"

namespace binlogsync::postgres {
namespace {

class PostgresBulkLoader final : public BulkLoader {
 public:
  explicit PostgresBulkLoader(const Config& config) : pipeline_(config.name), connection_(ConnectToTarget(config)) {
    connection_.Assist(LoaderLock(pipeline_));
    // Rows and their receipt are lost together or not at all, and the commit that publishes them flushes both.
    // Not so on Greenplum, where that commit may flush other segments.
    if (!DialectOf(connection_).is_greenplum) connection_.Execute("SET synchronous_commit = off");
  }

  RowEncoder& Begin(const Layout& into, const std::string& kind, const std::string& receipt) override {
    source_ = into.source;
    table_ = Bind(connection_, into);
    encoder_ = MakeRowEncoder(into, table_.wires());
    connection_.Execute("BEGIN");
    Run(RecordStep(DialectOf(connection_).insert_record, pipeline_, kind, receipt, ""));
    return *encoder_;
  }

  void Write(std::span<const std::string_view> rows) override {
    Explaining([&] { CanCopyInto(table_) ? Copy(rows) : Insert(rows); });
  }

  std::optional<Refusal> TryWrite(std::span<const std::string_view> rows) override {
    Explaining([&] { EndCopy(); });
    connection_.Execute("SAVEPOINT trial");
    try {
      Write(rows);
      Explaining([&] { EndCopy(); });
    } catch (const Error& error) {
      const std::optional<Refusal> refusal = RefusalOf(error, connection_.last_sql_state());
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
  Connection connection_;
  TableName source_;
  BoundTable table_;
  std::unique_ptr<RowEncoder> encoder_;
  bool copying_ = false;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<BulkLoader> OpenPostgresBulkLoader(const Config& config) {
  return std::make_unique<PostgresBulkLoader>(config);
}

}  // namespace binlogsync::postgres
