#include "target/sql/entry_points.h"
#include "target/sql/reject_store.h"
#include "target/sql/table_writer.h"

namespace binlogsync::sql {
namespace {

constexpr std::uint64_t kDefaultBatchBytes = std::uint64_t{16} << 20;

class SqlTarget final : public Target {
 public:
  SqlTarget(const Config& config, Connect connect) : session_(config, connect) { books_.Prepare(); }

  bool TryLock() override {
    if (!loader_lock_.Try(session_.Settled())) return false;
    editor_.TakeOver();
    return true;
  }

  bool HasLoader() override { return loader_lock_.IsHeldByOther(session_.Settled()); }

  [[nodiscard]] Batching batching() const override {
    const Config::Target& settings = session_.config().target;
    return {settings.batch_bytes.value_or(kDefaultBatchBytes),
            settings.batch_interval.value_or(std::chrono::milliseconds())};
  }

  std::map<std::string, std::string> Load(const std::string& kind) override {
    return books_.Load(session_.Settled(), kind);
  }
  void Put(const std::string& kind, const std::string& name, std::string body) override {
    books_.Put(kind, name, body);
  }
  void Erase(const std::string& kind, const std::string& name) override { books_.Erase(kind, name); }
  void EraseAll(const std::string& kind) override { books_.EraseAll(kind); }
  std::optional<std::string> LoadCheckpoint() override { return books_.LoadCheckpoint(); }

  TableEditor& editor() override { return editor_; }
  RejectStore& rejects() override { return *rejects_; }

  std::unique_ptr<TableWriter> Open(const Layout& table) override {
    editor_.Flush();
    return OpenTableWriter(session_, books_, table);
  }

  void RecordAltered(const TableName& table, std::span<const AlteredValue> altered) override {
    books_.RecordAltered(table, altered);
  }
  void ForgetAltered(const TableName& table) override { books_.ForgetAltered(table); }

  TextRows RunSql(const std::string& statement) override {
    editor_.Flush();
    editor_.NoteUsersSql();
    return session_.InTransaction().Run(statement);
  }

  void Send() override { session_.Send(); }

  void Commit(std::optional<std::string> checkpoint) override {
    if (checkpoint) books_.PutCheckpoint(*checkpoint);
    editor_.Commit();
  }

  void Settle() override { session_.Settled(); }
  void Maintain(bool /*is_last*/) override {}

 private:
  Session session_;
  Bookkeeping books_{session_};
  PipelineLock loader_lock_{session_, books_, "loader"};
  SqlTableEditor editor_{session_, books_};
  std::unique_ptr<RejectStore> rejects_ = MakeRejectStore(session_, books_, editor_);
};

class SqlInspector final : public TargetInspector {
 public:
  SqlInspector(const Config& config, Connect connect) : session_(config, connect), has_books_(books_.Exists()) {
    has_books_ ? books_.Prepare() : editor_.AssumeNothingIsOwned();
  }

  std::map<std::string, std::string> Load(const std::string& kind) override {
    return has_books_ ? books_.Load(session_.Settled(), kind) : std::map<std::string, std::string>();
  }

  std::optional<std::string> LoadCheckpoint() override { return has_books_ ? books_.LoadCheckpoint() : std::nullopt; }

  std::map<TableName, std::uint64_t> CountRejectedRows() override {
    return has_books_ ? MakeRejectStore(session_, books_, editor_)->Tables() : std::map<TableName, std::uint64_t>();
  }

  void Try(const std::function<void(TableEditor&)>& use) override { use(editor_); }

 private:
  Session session_;
  Bookkeeping books_{session_};
  SqlTableEditor editor_{session_, books_};
  bool has_books_;
};

}  // namespace

std::unique_ptr<Target> OpenSqlTarget(const Config& config, Connect connect) {
  return std::make_unique<SqlTarget>(config, connect);
}

std::unique_ptr<TargetInspector> OpenSqlInspector(const Config& config, Connect connect) {
  return std::make_unique<SqlInspector>(config, connect);
}

}  // namespace binlogsync::sql
