#include "target/inspector.h"

#include "target/postgres/bookkeeping.h"
#include "target/postgres/table_editor.h"

namespace binlogsync {
namespace postgres {
namespace {

class PostgresInspector final : public TargetInspector {
 public:
  explicit PostgresInspector(const Config& config) : config_(config) {
    const Result found =
        Open().Settled().Run("SELECT 1 FROM pg_tables WHERE schemaname = 'binlogsync' AND tablename = 'target_format'");
    if (found.rows() > 0) target_ = OpenTarget(config);
  }

  std::map<std::string, std::string> Load(const std::string& kind) override {
    return target_ ? target_->Load(kind) : std::map<std::string, std::string>();
  }

  std::optional<std::string> LoadCheckpoint() override { return target_ ? target_->LoadCheckpoint() : std::nullopt; }

  std::map<TableName, std::uint64_t> CountRejectedRows() override {
    return target_ ? target_->rejects().Tables() : std::map<TableName, std::uint64_t>();
  }

  void Try(const std::function<void(TableEditor&)>& use) override {
    try {
      Open().Settled().Execute("BEGIN");
      use(*MakeTableEditor(*session_, config_.target.on_drop));
      session_->Settled().Execute("ROLLBACK");
    } catch (const Error&) {
      session_.reset();
      throw;
    }
  }

 private:
  Session& Open() {
    if (!session_) session_.emplace(ConnectToTarget(config_)).Settled().Execute("SET lock_timeout = '5s'");
    return *session_;
  }

  const Config& config_;
  std::optional<Session> session_;
  std::unique_ptr<Target> target_;
};

}  // namespace
}  // namespace postgres

std::unique_ptr<TargetInspector> OpenInspector(const Config& config) {
  return std::make_unique<postgres::PostgresInspector>(config);
}

}  // namespace binlogsync
